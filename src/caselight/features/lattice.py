"""Where in an extractor's square each of its places lies."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Lattice:
    cells: int
    """Each way."""
    used: NDArray[np.intp]
    """Each place's cell, counted row by row."""
    shift: tuple[float, float] = (0, 0)
    """How far it lies to the right of the square's own lattice, and below it, in cells."""

    @classmethod
    def whole(cls, cells: int) -> Self:
        return cls(cells, np.arange(cells * cells))

    @property
    def centres(self) -> NDArray[np.float64]:
        """Returns each place's x and y, in fractions of the square."""
        rows, columns = np.divmod(self.used, self.cells)
        return np.asarray((np.column_stack([columns, rows]) + 0.5 + self.shift) / self.cells)

    def mirrored(self) -> "Lattice":
        """Returns the same places for a network that was shown the mirror image."""
        columns = self.used % self.cells
        return Lattice(self.cells, self.used + self.cells - 1 - 2 * columns, self.shift)

    def laid_out(self, values: NDArray[np.floating]) -> NDArray[np.float32]:
        """Returns (places, …) values as (rows, columns, …), with 0 in the unused cells."""
        laid = np.zeros((self.cells**2, *values.shape[1:]), np.float32)
        laid[self.used] = values
        return laid.reshape(self.cells, self.cells, *values.shape[1:])
