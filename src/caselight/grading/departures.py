"""How far a picture's regions depart from what is usual at their place in this library.

Over a whole picture, a feature's extreme is often that of anatomy which every picture has, such as
the optic disc. Taking away each region's usual extreme leaves what is new in this one.
"""

from dataclasses import dataclass
from math import isqrt
from typing import Self

import numpy as np

from caselight.grading.base import Matrix
from caselight.grading.methods.ridge import Ridge

_COUNTED, _COUNTED_AT_CENTRE = 8, 2  # regions; the mean of a few is steadier than the greatest


@dataclass(frozen=True)
class Departures:
    usual: Matrix
    """The mean of the cases' (regions, channels) extremes, for a square grid of regions."""

    @classmethod
    def fit(cls, extremes: Matrix) -> Self:
        return cls(extremes.mean(axis=0, dtype=np.float32))

    def of(self, extremes: Matrix) -> dict[str, Matrix]:
        """Returns each channel's greatest departures anywhere, and away from the rim."""
        side, departures = isqrt(len(self.usual)), extremes - self.usual
        inner = np.arange(side**2).reshape(side, side)[1:-1, 1:-1].ravel()
        return {
            "regions": np.sort(departures, axis=1)[:, -_COUNTED:].mean(axis=1),
            "centre": np.sort(departures[:, inner], axis=1)[:, -_COUNTED_AT_CENTRE:].mean(axis=1),
        }


class DepartureGrader(Ridge):
    """Ridge regression with a lighter penalty, since departures hold less of the camera."""

    penalty = 0.7
