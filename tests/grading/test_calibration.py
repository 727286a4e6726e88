import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

from caselight.grading.calibration import Calibration
from caselight.grading.standardised import scores_of

SHARES = np.array([0.6, 0.2, 0.15, 0.05])


def noisy_ranks(count, seed):
    """Scores that are far too sure of themselves, and the true probabilities behind them."""
    rng = np.random.default_rng(seed)
    labels = rng.choice(4, count, p=SHARES)
    logs = -((labels[:, None] + rng.normal(0, 0.8, (count, 1)) - np.arange(4)) ** 2) / (2 * 0.64)
    return 7 * logs, labels, softmax(logs + np.log(SHARES), axis=1)


@pytest.fixture(params=[True, False], ids=["ordered", "unordered"])
def calibration(request):
    scores, labels, _ = noisy_ranks(3000, 0)
    return Calibration.fit(scores, labels, ordered=request.param, follows_scores=False)


def test_probabilities_are_the_true_ones(calibration):
    scores, _, truth = noisy_ranks(2000, 1)
    assert np.abs(calibration.probabilities(scores) - truth).mean() < 0.015


def test_plausible_holds_the_truth_for_every_grade_and_is_no_longer_than_need_be(calibration):
    scores, labels, _ = noisy_ranks(10_000, 1)
    plausible = calibration.plausible(scores)
    held = plausible[np.arange(len(labels)), labels]
    assert 0.89 < held.mean() < 0.94
    assert all(held[labels == grade].mean() > 0.78 for grade in range(4))
    assert plausible.sum(axis=1).mean() < 2.3


def test_a_grade_with_a_quarter_of_the_probability_is_plausible():
    labels = np.arange(600) % 3
    sure = Calibration.fit(5 * np.eye(3)[labels], labels, ordered=False, follows_scores=False)
    scores = np.random.default_rng(0).normal(size=(200, 3))
    assert sure.plausible(scores)[sure.probabilities(scores) >= 0.25].all()


def test_rare_grades_are_given(calibration):
    scores, labels, truth = noisy_ranks(5000, 1)
    rare = labels == 3
    assert (calibration.grades(scores)[rare] == 3).mean() > (truth.argmax(axis=1)[rare] == 3).mean()


@given(st.integers(0, 1000), st.integers(2, 40), st.integers(2, 6))
def test_on_an_ordered_scale_plausible_is_a_run_that_holds_the_grade(seed, count, grades):
    rng = np.random.default_rng(seed)
    scores, new = rng.normal(size=(2, count, grades))
    fitted = Calibration.fit(scores, rng.integers(grades, size=count), True, False)
    np.testing.assert_allclose(fitted.probabilities(new).sum(axis=1), 1)
    for inside, grade in zip(fitted.plausible(new), fitted.grades(new), strict=True):
        assert inside[grade]
        assert np.ptp(np.flatnonzero(inside)) + 1 == inside.sum()


def test_grades_beyond_those_that_were_seen_are_given_in_turn():
    random = np.random.default_rng(0)
    labels, ranks = random.integers(0, 3, 90), np.arange(5)
    scores = scores_of((labels + random.normal(0, 0.4, 90))[:, None], ranks)
    calibration = Calibration.fit(scores, labels, ordered=True, follows_scores=False)
    given = calibration.grades(scores_of(np.linspace(0, 8, 200)[:, None], ranks))
    assert list(dict.fromkeys(given)) == [0, 1, 2, 3, 4]
