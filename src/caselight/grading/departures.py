"""How far a picture's regions depart from what is usual at their place in this library.

Over a whole picture, a feature's extreme is often that of anatomy which every picture has, such as
the optic disc. Taking away each region's usual extreme leaves what is new in this one.
"""

from dataclasses import dataclass
from math import isqrt
from typing import Self

import numpy as np

from caselight.grading.base import Matrix
from caselight.grading.ridge import RidgeGrader


@dataclass(frozen=True)
class Departures:
    usual: Matrix
    """The mean of the cases' (regions, channels) extremes, for a square grid of regions."""

    @classmethod
    def fit(cls, extremes: Matrix) -> Self:
        return cls(extremes.mean(axis=0, dtype=np.float32))

    def of(self, extremes: Matrix) -> dict[str, Matrix]:
        """Returns each channel's greatest departure anywhere, and at the centre, for each case."""
        side = isqrt(len(self.usual))
        grid = (extremes - self.usual).reshape(len(extremes), side, side, -1)
        middle = slice(side // 3, side - side // 3)
        return {
            "regions": grid.max(axis=(1, 2)),
            "centre": grid[:, middle, middle].max(axis=(1, 2)),
        }


class DepartureGrader(RidgeGrader):
    """Ridge regression with a lighter penalty, since departures hold less of the camera."""

    penalty = 0.7
