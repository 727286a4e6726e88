"""Fitting weighted sums that tell poor pictures from good ones, and setting their limit."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import ceil

import numpy as np
from numpy.typing import NDArray

from caselight.domain.quality import Fault
from caselight.grading.base import Matrix
from caselight.images.clarity import IS_DETAIL, LARGE_DETAIL, MEASURES, NARROWNESS
from caselight.models.quality import EMPTY, NARROW

_FOLDS = 4
_RUINED_SHARE = 0.01
_EMPTY_BELOW, _EMPTY_SHARE = 1.5, 0.02
"""In grey levels, unless more than this share of the library's own pictures lies below."""
_NARROWEST, _NARROWER = 1.8, 1.15
"""A field's length over its width, which is 1.78 for an HD frame and 2 for half a circle, and how
far that must also exceed the library's own."""
_FIRMNESS = 0.3
"""Sharper weights fit one camera better, and refuse other cameras."""

Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Examples:
    """A row for each picture. One may be neither good nor poor."""

    measures: Matrix
    patients: NDArray[np.intp]
    is_good: Flags
    is_own: Flags
    """The good ones that are real cases, and no copies."""


@dataclass(frozen=True)
class Checks:
    names: tuple[str, ...]
    weights: Matrix
    offsets: Matrix
    found_poor: Flags
    """For each example, with its patient held out."""


def fit_checks(
    examples: Examples, is_poor: Mapping[str, Flags], share: float, surely_found: float = 0
) -> Checks:
    """Returns checks that together find no more than this share of new own cases poor.

    Up to 1% more are given up to find `surely_found` of the poor examples, or one ruined
    case could blunt the checks. With a share of 0 none is, and they find no more than that.
    """
    scores = np.empty((len(examples.patients), len(is_poor)))
    folds = np.unique(examples.patients, return_inverse=True)[1] % _FOLDS
    for fold in range(_FOLDS):
        weights, offsets = _log_odds(examples, is_poor, folds != fold)
        scores[folds == fold] = examples.measures[folds == fold] @ weights.T + offsets
    own, worst = scores[examples.is_own], scores.max(axis=1)
    ranked = np.sort(worst[examples.is_own])
    rank = min(ceil((len(own) + 1) * (1 - share)), len(own)) - 1
    wanted = np.quantile(worst[np.any([*is_poor.values()], axis=0)], 1 - surely_found)
    if share:
        cut = max(np.clip(wanted, ranked[rank - ceil(_RUINED_SHARE * len(own))], ranked[rank]), 0)
    else:
        cut = max(wanted, ranked[rank], 0)
    weights, offsets = _log_odds(examples, is_poor, np.ones(len(folds), bool))
    reach = np.maximum(cut - np.median(own, axis=0), 1)
    return Checks(tuple(is_poor), weights / reach[:, None], (offsets - cut) / reach, worst > cut)


def emptiness_check(measures: Matrix, is_own: Flags) -> Checks:
    """Returns the check for a picture with hardly any detail, which no one fault may explain."""
    detail = measures[:, LARGE_DETAIL]
    least = min(np.log(_EMPTY_BELOW), np.quantile(detail[is_own], _EMPTY_SHARE))
    weights = -np.eye(MEASURES)[[LARGE_DETAIL]]
    return Checks((EMPTY,), weights, np.array([least]), detail < least)


def narrowness_check(measures: Matrix, is_own: Flags) -> Checks:
    """Returns the check for a field that a lid has cut. Few cases' copies may not teach that."""
    narrowness = measures[:, NARROWNESS]
    own = narrowness[is_own]
    unruined = np.quantile(own, 1 - _RUINED_SHARE, method="lower")  # never the narrowest one
    most = max(np.log(_NARROWEST), unruined + np.log(_NARROWER))
    usual = most - np.median(own)
    weights = np.eye(MEASURES)[[NARROWNESS]] / usual
    return Checks((NARROW,), weights, np.array([-most / usual]), narrowness > most)


def _log_odds(
    examples: Examples, is_poor: Mapping[str, Flags], usable: Flags
) -> tuple[Matrix, Matrix]:
    from sklearn.linear_model import LogisticRegression

    mean, spread = examples.measures.mean(axis=0), examples.measures.std(axis=0) + 1e-3
    standard = (examples.measures - mean) / spread
    weights, offsets = np.zeros((len(is_poor), len(mean))), np.full(len(is_poor), -1.0)
    for check, (name, poor) in enumerate(is_poor.items()):
        rows = usable & (examples.is_good | poor)
        if 0 < poor[rows].mean() < 1:
            # Detail differs most between cameras, and a shadow shows without it.
            used = ~IS_DETAIL if name == Fault.SHADOW else np.ones(len(mean), bool)
            # Balanced, so that even odds mean the same however many examples there are.
            fitted = LogisticRegression(
                C=_FIRMNESS, class_weight="balanced", solver="newton-cholesky"
            ).fit(standard[rows] * used, poor[rows])
            weights[check] = fitted.coef_[0] / spread
            offsets[check] = fitted.intercept_[0] - weights[check] @ mean
    return weights, offsets
