import numpy as np
import pytest
from scipy import stats

from caselight.metrics.paired import paired


def accuracy(first, second, groups, resamples=1000):
    hits = np.concatenate([first, second])
    return paired(lambda rows: {"hits": hits[rows].mean()}, groups, 0, resamples)["hits"]


@pytest.mark.parametrize(("wins", "losses"), [(4, 0), (9, 2), (5, 8), (0, 0)])
def test_p_is_mcnemars_and_a_second_eye_is_no_second_witness(wins, losses):
    first = np.repeat([1, 0, 1], [wins, losses, 20])
    second = np.repeat([0, 1, 1], [wins, losses, 20])
    found = accuracy(first, second, np.arange(len(first)))
    exact = stats.binomtest(wins, wins + losses).pvalue if wins else 1
    assert found.p == pytest.approx(exact, abs=0.04)
    assert found.difference.value == pytest.approx((wins - losses) / len(first))
    assert accuracy(first.repeat(2), second.repeat(2), np.arange(len(first)).repeat(2)) == found


def test_the_interval_is_that_of_the_pairs_however_much_the_patients_differ():
    random = np.random.default_rng(0)
    second = random.normal(0, 10, 200)
    first = second + random.normal(0.3, 1, 200)
    found = accuracy(first, second, np.arange(200)).difference
    expected = stats.ttest_rel(first, second).confidence_interval()
    assert (found.low, found.high) == pytest.approx(expected, abs=0.02)
