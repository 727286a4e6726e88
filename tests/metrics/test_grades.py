import numpy as np
import pytest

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
