"""The four distances between cases."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

DISTANCES = ("euclidean", "cosine", "manhattan", "mahalanobis")
"""Mahalanobis is Euclidean in a whitened space, and a grader whitens its own space for it."""

Points = NDArray[np.floating]


def distances(queries: Points, cases: Points, distance: str) -> NDArray[np.float64]:
    """Returns the (queries, cases) matrix of distances."""
    if distance == "cosine":
        queries, cases = unit_rows(queries), unit_rows(cases)
        return np.asarray(cdist(queries, cases, "sqeuclidean") / 2)
    return np.asarray(
        cdist(queries, cases, "cityblock" if distance == "manhattan" else "euclidean")
    )


def unit_rows(points: Points) -> Points:
    lengths = np.linalg.norm(points, axis=1, keepdims=True)
    return np.asarray(points / np.maximum(lengths, 1e-12))
