import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from caselight.metrics.intervals import Figure, bootstrap, mean_of_splits, share

HITS = np.arange(40) % 4 == 0


def test_with_one_image_a_patient_a_share_has_the_exact_binomial_interval():
    figure = share(HITS, np.arange(40))
    assert (figure.low, figure.high) == pytest.approx(tuple(binomtest(10, 40).proportion_ci()))


def test_more_images_of_the_same_patients_do_not_narrow_an_interval():
    def both(copies):
        hits, groups = HITS.repeat(copies), np.arange(40).repeat(copies)
        resampled = bootstrap(lambda rows: {"mean": hits[rows].mean()}, groups, seed=0)["mean"]
        return [resampled.low, resampled.high, share(hits, groups).low, share(hits, groups).high]

    assert both(5) == pytest.approx(both(1))


def test_no_errors_in_few_patients_is_no_certainty():
    assert share([False] * 10, np.arange(10) // 2).high > 0.5


def test_a_share_of_nothing_is_undefined():
    assert share([], []) == Figure(None)
    assert bootstrap(lambda rows: {"ratio": None}, [0, 1], seed=0) == {"ratio": Figure(None)}


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 5)), min_size=1))
def test_a_share_lies_inside_its_interval(cases):
    figure = share(*zip(*cases, strict=True))
    assert 0 <= figure.low <= figure.value <= figure.high <= 1


def test_repeating_splits_cannot_shrink_an_interval_to_nothing():
    figure = mean_of_splits([0.4, 0.6] * 500, test_share=0.3)
    assert figure.high - figure.value == pytest.approx(1.96 * 0.1 * (3 / 7) ** 0.5, rel=0.01)
    assert mean_of_splits([0.4], test_share=0.3) == Figure(0.4)
