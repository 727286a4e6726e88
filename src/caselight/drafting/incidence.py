"""Sparse tables of ones, such as which reports have which phrases.

SciPy's would serve, but take longer to import than a draft takes to write.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from caselight.domain.state import State

Numbers = NDArray[np.intp]


@dataclass(frozen=True)
class Incidence:
    starts: NDArray[np.int64]
    """Where each row's columns begin, and where the last row's end."""
    columns: NDArray[np.int32]
    width: int

    @classmethod
    def of(cls, rows: Iterable[Iterable[int]], width: int) -> Self:
        """Returns a table with a one in each of the columns that are listed for a row."""
        listed = [sorted(set(row)) for row in rows]
        starts = np.cumsum([0, *map(len, listed)], dtype=np.int64)
        return cls(starts, np.fromiter(chain.from_iterable(listed), np.int32), width)

    @property
    def sizes(self) -> NDArray[np.int64]:
        return np.diff(self.starts)

    def row(self, number: int) -> Numbers:
        return self.columns[self.starts[number] : self.starts[number + 1]].astype(np.intp)

    def among(self, columns: Numbers) -> NDArray[np.int64]:
        """Returns for each row how many of these columns it has."""
        is_asked = np.zeros(self.width, bool)
        is_asked[columns] = True
        return np.diff(np.searchsorted(np.flatnonzero(is_asked.take(self.columns)), self.starts))

    def total(self, rows: ArrayLike, weights: ArrayLike = 1.0) -> NDArray[np.float64]:
        """Returns the sum of these rows, each times its weight."""
        rows = np.asarray(rows, np.intp)
        sizes = self.starts[rows + 1] - self.starts[rows]
        shifts = np.repeat(self.starts[rows + 1] - np.cumsum(sizes), sizes)
        columns = self.columns[shifts + np.arange(len(shifts))]
        each = np.repeat(np.broadcast_to(weights, len(rows)), sizes)
        return np.bincount(columns, each, self.width).astype(np.float64)

    def weighted(self, weights: NDArray[np.floating]) -> NDArray[np.float64]:
        """Returns the sum of all rows, each times its weight. Most weights may be 0."""
        return self.total(rows := np.flatnonzero(weights), weights[rows])

    def transposed(self) -> "Incidence":
        rows = np.repeat(np.arange(len(self.sizes), dtype=np.int32), self.sizes)
        starts = np.cumsum([0, *np.bincount(self.columns, minlength=self.width)], dtype=np.int64)
        return Incidence(starts, rows[np.argsort(self.columns, kind="stable")], len(self.sizes))

    def state(self, **metadata: object) -> State:
        return State(metadata, {"starts": self.starts, "columns": self.columns})

    @classmethod
    def from_state(cls, state: State, width: int) -> Self:
        return cls(state.arrays["starts"], state.arrays["columns"], width)
