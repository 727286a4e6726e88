from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from caselight.grading import standardised
from caselight.grading.base import TrainingPart
from caselight.grading.doubt import doubts
from caselight.grading.folds import patient_folds
from caselight.grading.registry import GRADERS, make_head
from caselight.grading.ridge import RidgeGrader
from caselight.grading.selection import GradedCases, choose_grader, cross_validate
from caselight.grading.usefulness import most_useful_first


def graded(vectors, labels, groups=None):
    everyone = np.ones(len(labels), bool)
    groups = np.arange(len(labels)) if groups is None else groups
    return GradedCases([vectors], labels, groups, everyone, everyone, ("a", "b"), ordered=False)


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 12)), min_size=1), st.integers(2, 5))
def test_folds_check_every_case_once_and_never_split_a_patient(cases, count):
    labels, groups = np.array(cases).T
    folds = patient_folds(labels, groups, count, seed=0)
    assert len(folds) == (min(count, len(set(groups))) if len(set(groups)) > 1 else 0)
    assert all(set(groups[learn]).isdisjoint(groups[check]) for learn, check in folds)
    if folds:
        assert sorted(np.concatenate([check for _, check in folds])) == list(range(len(cases)))


def test_knowing_the_patient_does_not_pass_for_knowing_the_grade():
    rng = np.random.default_rng(0)
    groups = np.arange(300) // 2
    vectors = rng.normal(size=(150, 30))[groups] + rng.normal(0, 0.01, (300, 30))
    labels = rng.integers(2, size=150)[groups]
    assert cross_validate(make_head("pca"), graded(vectors, labels), 0).score > 0.85
    assert cross_validate(make_head("pca"), graded(vectors, labels, groups), 0).score < 0.6


def test_auto_takes_the_grader_that_suits_the_cases_and_says_why():
    vectors = np.random.default_rng(0).uniform(-1, 1, (300, 2))
    labels = (vectors[:, 0] * vectors[:, 1] > 0).astype(int)  # no line divides these
    candidates = [make_head("ridge"), make_head("pca")]
    grader, _, summary = choose_grader(candidates, graded(vectors, labels), 0)
    assert grader.head.name == summary["chosen"] == "pca"
    assert "best balanced accuracy" in summary["why"]


@pytest.fixture
def noisy():
    labels = np.arange(120) % 2
    return graded(np.random.default_rng(0).normal(size=(120, 20)) + labels[:, None] / 3, labels)


def test_graders_score_together_as_they_do_alone(noisy):
    shared = TrainingPart(noisy.inputs[0], noisy.labels, for_search=False)
    for kind in GRADERS.values():
        alone = kind().learn(TrainingPart(noisy.inputs[0], noisy.labels))
        assert np.array_equal(kind().learn(shared).scores(shared.cases), alone.scores(shared.cases))


def test_principal_axes_are_found_once_for_a_fold_and_only_if_needed(noisy, monkeypatch):
    finding = Mock(wraps=standardised.principal_axes)
    monkeypatch.setattr(standardised, "principal_axes", finding)
    cross_validate(make_head("ridge"), noisy, 0)
    assert finding.call_count == 0
    choose_grader([*map(make_head, ("average", "vote", "logistic"))], noisy, 0)
    assert finding.call_count == 3 * 5 + 1


def test_only_a_grader_that_can_still_be_chosen_is_tried_again():
    vectors = np.random.default_rng(0).uniform(-1, 1, (200, 2))
    cases = graded(vectors, (vectors[:, 0] * vectors[:, 1] > 0).astype(int))
    heads = [make_head("ridge"), make_head("pca")]
    for head in heads:
        head.fit = Mock(wraps=head.fit)
    choose_grader(heads, cases, 0)
    assert [head.fit.call_count for head in heads] == [5, 3 * 5 + 1]


def test_retired_cases_are_checked_but_not_learnt_from():
    labels = np.arange(200) % 2
    in_use = np.arange(200) < 40
    vectors = np.random.default_rng(0).normal(size=(200, 3)) + 5 * labels[:, None]
    cases = replace(graded(vectors, labels), in_use=in_use)
    grader, _, summary = choose_grader([make_head("pca")], cases, 0)
    assert len(grader.head.grader.cases_) == 40
    assert summary["validation"]["cases"] == 200


def test_ridge_solves_the_same_problem_with_more_cases_than_features_or_fewer():
    from sklearn.linear_model import Ridge

    for shape in (30, 80), (2100, 10):
        cases = np.random.default_rng(0).normal(size=shape)
        labels = np.arange(len(cases)) % 3
        ours = RidgeGrader(ordered=True).fit(cases, labels)
        theirs = Ridge(2.0).fit((cases - ours.mean_) / ours.spread_, labels)
        np.testing.assert_allclose(ours.coef_[:, 0], theirs.coef_, atol=1e-8)


def test_the_most_useful_cases_stand_for_their_grade_and_keep_the_rare_one():
    rng = np.random.default_rng(0)
    vectors, labels = rng.normal(size=(416, 10)), np.repeat([0, 1], [400, 16])
    order = most_useful_first(vectors, labels)
    assert sorted(order) == list(range(416))
    kept = order[:48]
    assert labels[kept].sum() == 8

    def drift(rows):
        return np.linalg.norm(vectors[rows].mean(axis=0) - vectors[:400].mean(axis=0))

    assert drift(kept[labels[kept] == 0]) < drift(np.arange(40)) / 3


def test_a_grade_far_from_the_fellow_eyes_is_more_doubtful():
    labels = np.repeat(np.arange(200) % 5, 2)
    labels[0] = 2
    chances, rivals = doubts(np.full((400, 5), 0.2), labels, np.arange(400) // 2, ordered=True)
    assert set(np.argsort(-chances)[:2]) == {0, 1}
    assert rivals[0] == 0
