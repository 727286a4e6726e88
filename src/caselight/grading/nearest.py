"""Finding the nearest cases: exactly among thousands, and by an 8-bit sieve among more."""

import numpy as np
from numpy.typing import NDArray

from caselight.grading.base import Matrix
from caselight.grading.distances import distances, unit_rows

_WORTH_A_SIEVE = 20_000
_SPARE_BUNDLES = 3  # for each case wanted, to make up for rounding


class NearestIndex:
    def __init__(self, points: Matrix, distance: str = "euclidean") -> None:
        self.points, self.distance = points, distance
        self._sieve = None
        if len(points) >= _WORTH_A_SIEVE and distance != "manhattan":
            from caselight.grading.sieve import Sieve

            self._sieve = Sieve(self._euclidean(points))

    def search(
        self, queries: Matrix, count: int, allowed: NDArray[np.bool_]
    ) -> list[tuple[NDArray[np.intp], Matrix]]:
        """Returns, for each query, the nearest allowed rows and their exact distances."""
        if self._sieve:
            bundles = count * _SPARE_BUNDLES + 1
            shortlists = self._sieve.shortlists(self._euclidean(queries), bundles, allowed)
        else:
            shortlists = [np.flatnonzero(allowed)] * len(queries)
        found = []
        for query, rows in zip(queries, shortlists, strict=True):
            gaps = distances(query[None], self.points[rows], self.distance)[0]
            order = np.argsort(gaps, kind="stable")[:count]
            found.append((rows[order], gaps[order]))
        return found

    def _euclidean(self, points: Matrix) -> Matrix:
        return unit_rows(points) if self.distance == "cosine" else points
