"""Finding the nearest cases."""

import numpy as np
from numpy.typing import NDArray

from caselight.grading.base import Matrix
from caselight.grading.distances import distances


class NearestIndex:
    def __init__(self, points: Matrix, distance: str = "euclidean") -> None:
        self.points, self.distance = points, distance

    def search(
        self, query: Matrix, count: int, allowed: NDArray[np.bool_]
    ) -> tuple[NDArray[np.intp], Matrix]:
        """The rows of the nearest `count` allowed points, nearest first, and their distances."""
        rows = np.flatnonzero(allowed)
        gaps = distances(query[None], self.points[rows], self.distance)[0]
        order = np.argsort(gaps, kind="stable")[:count]
        return rows[order], gaps[order]
