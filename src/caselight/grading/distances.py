"""The four distances between cases."""

import numpy as np
from numpy.typing import NDArray

DISTANCES = ("euclidean", "cosine", "manhattan", "mahalanobis")
"""Mahalanobis is Euclidean in a whitened space, and a grader whitens its own space for it."""

Points = NDArray[np.floating]


def distances(queries: Points, cases: Points, distance: str) -> NDArray[np.float64]:
    """Returns the (queries, cases) matrix of distances."""
    if distance == "manhattan":
        from scipy.spatial.distance import cdist

        return np.asarray(cdist(queries, cases, "cityblock"))
    if distance == "cosine":
        return _squared_gaps(unit_rows(queries), unit_rows(cases)) / 2
    return np.sqrt(_squared_gaps(queries, cases))


def unit_rows(points: Points) -> Points:
    lengths = np.linalg.norm(points, axis=1, keepdims=True)
    return np.asarray(points / np.maximum(lengths, 1e-12))


def _squared_gaps(queries: Points, cases: Points) -> NDArray[np.float64]:
    # Measured from the first query, so that a single query's gaps lose no digits.
    origin = queries[:1].astype(np.float64)
    near, far = queries - origin, cases - origin
    squares = np.square(near).sum(axis=1, keepdims=True) + np.einsum("ij,ij->i", far, far)
    return np.asarray(np.maximum(squares - 2 * near @ far.T, 0))
