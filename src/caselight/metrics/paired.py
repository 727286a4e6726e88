"""Two models' figures on the same cases, and whether their difference is more than chance."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from caselight.metrics.intervals import RESAMPLES, Figure, Rows, Scores, bootstrap


@dataclass(frozen=True)
class Difference:
    model: float | None
    against: float | None
    difference: Figure
    """The first less the second, with an interval from drawing the same patients for both."""
    p: float | None
    """How often a difference as large arises when the two trade answers for random patients."""


def paired(
    score: Callable[[Rows], Scores], groups: ArrayLike, seed: int, resamples: int = RESAMPLES
) -> dict[str, Difference]:
    """`score` takes rows of one model's answers followed by the other's, in the same order.

    `groups` has each case's patient. With few patients on whom the two differ, the interval is too
    narrow, but `p` still holds.
    """
    patients, patient_of = np.unique(groups, return_inverse=True)
    cases = np.arange(count := len(patient_of))

    def gaps(first: Rows, second: Rows) -> Scores:
        ours, theirs = score(first), score(second)
        both = ((name, ours[name], theirs[name]) for name in ours)
        return {name: None if a is None or b is None else a - b for name, a, b in both}

    found = bootstrap(lambda rows: gaps(rows, rows + count), groups, seed, resamples)
    trades = np.random.default_rng(seed).integers(2, size=(resamples, len(patients))) * count
    by_chance = [
        gaps(cases + each[patient_of], cases + count - each[patient_of]) for each in trades
    ]

    def p(name: str) -> float | None:
        if (seen := found[name].value) is None:
            return None
        sizes = [abs(gap) for each in by_chance if (gap := each[name]) is not None]
        return (1 + sum(size >= abs(seen) - 1e-12 for size in sizes)) / (1 + len(sizes))

    ours, theirs = score(cases), score(cases + count)
    return {name: Difference(ours[name], theirs[name], found[name], p(name)) for name in found}
