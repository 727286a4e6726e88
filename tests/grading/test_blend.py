import numpy as np
import pytest
from scipy.special import expit

from caselight.grading.blend import OWN, Blend, Limits
from caselight.grading.departures import Departures
from caselight.grading.threshold import Threshold


def opinion(labels, strength, rng):
    """The true probabilities of two equally common grades, given one noisy look."""
    chance = expit(strength * (strength * (labels - 0.5) + rng.normal(size=len(labels))))
    return np.column_stack([1 - chance, chance])


def test_a_source_gets_a_place_only_if_it_adds_something():
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=600)
    own, second = opinion(labels, 1.5, rng), opinion(labels, 1.5, rng)
    second[::3] = np.nan
    hints, groups = {"noise": np.eye(8)[rng.integers(8, size=600)]}, np.arange(600)
    assert Blend.fit({OWN: own}, hints, labels, groups, True, Limits(0, 3)).helpers == []
    weights = Blend.fit(
        {OWN: own, "second": second}, hints, labels, groups, True, Limits(0, 3)
    ).weights
    assert [weights[OWN], weights["second"]] == pytest.approx([1, 1], abs=0.25)


def test_a_hint_that_never_failed_does_not_overrule_a_clear_image():
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=600)
    own, hints = {OWN: opinion(labels, 2, rng)}, {"fellow": np.eye(2)[labels]}
    blend = Blend.fit(own, hints, labels, np.arange(600), True, Limits(1, 1))
    new = {OWN: np.array([[0.01, 0.99], [0.45, 0.55]]), "fellow": np.eye(2)[[0, 0]]}
    assert blend.calibration.grades(blend.scores(new)).tolist() == [1, 0]


@pytest.mark.parametrize("wanted", [0.8, 0.95])
def test_a_threshold_reaches_its_sensitivity_on_new_cases_on_average(wanted):
    rng, labels = np.random.default_rng(0), np.arange(80) % 2
    new, found = opinion(np.ones(2000), 2, rng)[:, 1], []
    for _ in range(60):
        threshold = Threshold.fit(opinion(labels, 2, rng)[:, 1], labels == 1, wanted)
        found.append((threshold.probabilities(new) >= threshold.cut).mean())
    assert np.mean(found) == pytest.approx(wanted, abs=0.025)


def test_a_departure_shows_beside_brighter_anatomy_and_at_the_centre_only_if_there():
    usual = np.zeros((3, 36, 1))
    usual[:, 7] = 10
    lesions = usual.copy()
    lesions[1, 14], lesions[2, 30] = 8, 8
    found = Departures.fit(usual).of(lesions)
    assert found["regions"].ravel().tolist() == [0, 1, 1]
    assert found["centre"].ravel().tolist() == [0, 4, 0]
