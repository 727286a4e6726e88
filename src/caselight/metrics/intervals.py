"""95% intervals in which the patient, not the image, is the unit of chance."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

RESAMPLES = 1000
_TAILS = (0.025, 0.975)

Rows = NDArray[np.int64]
Scores = Mapping[str, float | None]


@dataclass(frozen=True, slots=True)
class Figure:
    """None stands for undefined, as for a ratio of nothing."""

    value: float | None
    low: float | None = None
    high: float | None = None


def bootstrap(
    score: Callable[[Rows], Scores], groups: ArrayLike, seed: int, resamples: int = RESAMPLES
) -> dict[str, Figure]:
    """Returns percentile intervals of `score(rows)`, drawing whole patients with replacement."""
    patients, patient_of = np.unique(groups, return_inverse=True)
    everyone = np.arange(len(patient_of))
    random = np.random.default_rng(seed)
    draws = []
    for _ in range(resamples if len(patients) > 1 else 0):
        drawn = random.integers(len(patients), size=len(patients))
        times = np.bincount(drawn, minlength=len(patients))
        draws.append(score(everyone.repeat(times[patient_of])))

    def figure(name: str, value: float | None) -> Figure:
        defined = [drawn for scores in draws if (drawn := scores[name]) is not None]
        if value is None or not defined:
            return Figure(value)
        return Figure(value, *map(float, np.quantile(defined, _TAILS)))

    return {name: figure(name, value) for name, value in score(everyone).items()}


def share(hits: ArrayLike, groups: ArrayLike) -> Figure:
    """Returns the share of hits, with an exact binomial interval on the effective number of cases.

    This is Korn and Graubard's interval for clustered data. A bootstrap would claim certainty
    wherever no case, or every case, is a hit.
    """
    from scipy.special import betaincinv

    hits = np.asarray(hits, dtype=float)
    if not hits.size:
        return Figure(None)
    patients, patient_of = np.unique(groups, return_inverse=True)
    value = float(hits.mean())
    variance = (np.bincount(patient_of, hits - value) ** 2).sum() / hits.size**2
    effective = len(patients)
    if variance > 1e-15:
        effective = min(hits.size, value * (1 - value) / variance)
    right, wrong = value * effective, (1 - value) * effective
    low = betaincinv(right, wrong + 1, _TAILS[0]) if right else 0
    high = betaincinv(right + 1, wrong, _TAILS[1]) if wrong else 1
    return Figure(value, float(low), float(high))


def mean_of_splits(values: Sequence[float], test_share: float, lowest: float = 0) -> Figure:
    """Returns the mean over repeated splits of one set, with Nadeau and Bengio's corrected t
    interval.

    The splits overlap, so a plain t interval would shrink to nothing as they are repeated.
    The values can range from `lowest` to 1.
    """
    from scipy.special import stdtrit

    mean = float(np.mean(values))
    if len(values) < 2:
        return Figure(mean)
    variance = np.var(values, ddof=1) * (1 / len(values) + test_share / (1 - test_share))
    reach = float(stdtrit(len(values) - 1, _TAILS[1]) * np.sqrt(variance))
    return Figure(mean, max(mean - reach, lowest), min(mean + reach, 1))
