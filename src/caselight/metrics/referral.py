"""How well referrals agree with the need for them, in the terms of a screening test."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import roc_curve

from caselight.metrics.grades import auc
from caselight.metrics.intervals import Figure, Rows, bootstrap, share

_RESAMPLES = 400


@dataclass(frozen=True)
class Decision:
    needed: bool
    referred: bool | None
    """None where the model could not grade, so that nobody was sent home as healthy."""
    probability: float | None
    group: int


@dataclass(frozen=True)
class ReferralFigures:
    """The counts add up to all. All figures but `ungradable` are of those that were graded."""

    counts: dict[str, int]
    overall: dict[str, Figure]
    roc: list[tuple[float, float]]
    """Points of (1 − specificity, sensitivity), as the threshold falls."""

    @classmethod
    def of(cls, decisions: list[Decision], sensitivity: float, seed: int) -> Self:
        """`sensitivity` says where on the curve `specificity_at_wanted` is read."""
        graded = [each for each in decisions if each.referred is not None]
        needed = np.array([each.needed for each in graded], bool)
        referred = np.array([each.referred for each in graded], bool)
        groups = np.array([each.group for each in graded], int)
        chances = np.array([float(each.probability or 0) for each in graded])
        refused = [each.needed for each in decisions if each.referred is None]
        counts = {
            "found": needed & referred,
            "missed": needed & ~referred,
            "needless": ~needed & referred,
            "cleared": ~needed & ~referred,
            "ungradable_in_need": np.array(refused, bool),
            "ungradable_not_in_need": ~np.array(refused, bool),
        }
        among = {
            "sensitivity": needed,
            "specificity": ~needed,
            "positive_predictive_value": referred,
            "negative_predictive_value": ~referred,
        }

        def of_curve(rows: Rows) -> dict[str, float | None]:
            return {
                "auc": auc(needed[rows], chances[rows]),
                "specificity_at_wanted": _specificity_at(sensitivity, needed[rows], chances[rows]),
            }

        overall = {
            **{name: share((needed == referred)[its], groups[its]) for name, its in among.items()},
            **bootstrap(of_curve, groups, seed, _RESAMPLES),
            "ungradable": share(
                [each.referred is None for each in decisions], [each.group for each in decisions]
            ),
        }
        curve = ((), ()) if overall["auc"].value is None else roc_curve(needed, chances)[:2]
        roc = [(round(float(x), 4), round(float(y), 4)) for x, y in zip(*curve, strict=True)]
        return cls({name: int(its.sum()) for name, its in counts.items()}, overall, roc)


def _specificity_at(
    sensitivity: float, needed: NDArray[np.bool_], chances: NDArray[np.float64]
) -> float | None:
    if needed.all() or not needed.any():
        return None
    cut = np.sort(chances[needed])[int((1 - sensitivity) * needed.sum() + 1e-9)]
    return float((chances[~needed] < cut).mean())
