"""Folds that keep each patient whole and each grade spread evenly."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.intp]


def patient_folds(
    labels: NDArray[Any], groups: NDArray[Any], count: int, seed: int
) -> list[tuple[Rows, Rows]]:
    """Returns the rows to learn from and to check in each fold. One patient gives no folds.

    Patients are sorted by their rarest grade and dealt out in turn. scikit-learn's
    StratifiedGroupKFold refuses small libraries, and takes minutes on large ones.
    """
    _, labels, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    patients, patient_of = np.unique(groups, return_inverse=True)
    count = min(count, len(patients))
    if count < 2:
        return []
    rarity = np.argsort(np.argsort(sizes, kind="stable"))
    rarest = np.full(len(patients), len(sizes))
    np.minimum.at(rarest, patient_of, rarity[labels])
    order = np.lexsort((np.random.default_rng(seed).random(len(patients)), rarest))
    fold_of = (np.argsort(order) % count)[patient_of]
    return [(np.flatnonzero(fold_of != f), np.flatnonzero(fold_of == f)) for f in range(count)]
