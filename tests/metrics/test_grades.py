import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from caselight.metrics.grades import NO_GRADE, Graded


def graded(truth, given, grades=3):
    return Graded(np.array(truth), np.array(given), grades)


def test_each_grades_figures_follow_the_papers_definitions():
    result = graded([0, 0, 0, 1, 1], [0, 0, 1, 1, NO_GRADE])
    assert result.confusion() == [[2, 1, 0, 0], [0, 1, 0, 1], [0, 0, 0, 0]]
    assert result.per_grade() == {
        "precision": [1, 1 / 2, None],
        "sensitivity": [2 / 3, 1 / 2, None],
        "specificity": [1, 2 / 3, 1],
    }
    assert result.accuracy() == 3 / 5
    assert result.balanced_accuracy() == pytest.approx(7 / 12)


def test_with_one_grade_only_agreement_is_undefined_rather_than_zero():
    result = graded([1, 1], [1, 1])
    assert result.weighted_kappa() is result.mcc() is result.auc(np.ones((2, 3))) is None
    assert result.per_grade()["specificity"] == [1, None, 1]


def test_kappa_counts_a_grade_that_no_case_has_as_a_step():
    adjacent = graded([0, 1, 2, 2], [0, 1, 2, 1], grades=5)
    apart = graded([0, 1, 4, 4], [0, 1, 4, 1], grades=5)
    assert adjacent.weighted_kappa() == pytest.approx(0.8)
    assert apart.weighted_kappa() == pytest.approx(1 - 2.25 / 6)


def test_auc_averages_the_grades_that_occur():
    probabilities = np.array([[0.9, 0, 0.1], [0.4, 0, 0.6], [0.5, 0, 0.5], [0.1, 0, 0.9]])
    assert graded([0, 0, 2, 2], [0, 2, 0, 2]).auc(probabilities) == 0.75


@pytest.mark.filterwarnings("ignore")
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1), st.integers(0, 99))
def test_every_figure_that_is_defined_is_scikit_learns(pairs, seed):
    truth, said = np.array(pairs).T
    chances, present = (
        np.random.default_rng(seed).random((len(truth), 4)).round(1),
        np.unique(truth),
    )
    graded = Graded(truth, said, 4)
    assert graded.balanced_accuracy() == pytest.approx(metrics.balanced_accuracy_score(truth, said))
    assert (graded.mcc() or 0) == pytest.approx(metrics.matthews_corrcoef(truth, said))
    if (kappa := graded.weighted_kappa()) is not None:
        theirs = metrics.cohen_kappa_score(truth, said, labels=range(4), weights="quadratic")
        assert kappa == pytest.approx(theirs)
    if len(present) > 1:
        theirs = metrics.roc_auc_score(truth[:, None] == present, chances[:, present])
        assert graded.auc(chances) == pytest.approx(theirs)
