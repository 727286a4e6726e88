"""What can be asked of features whose making caselight does not know."""

from abc import abstractmethod

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from caselight.domain.errors import CaselightError, UnreadableError
from caselight.features.base import GRID_SIDE, Extractor, Features, regions_of
from caselight.images.exposure import why_ungradable

MOST_FEATURES = 65_536
_GRID_CHANNELS = 256
_LARGEST = float(np.finfo(np.float16).max)

Floats = NDArray[np.float32]


class UnknownExtractor(Extractor):
    """An extractor that can only be shown whole pictures."""

    length: int
    """Of every vector."""

    @abstractmethod
    def run(self, square: Image.Image) -> tuple[Floats, Floats | None]:
        """Returns the vector and, if there is one, a (y, x, channels) map."""

    def extract(self, picture: Image.Image) -> Features:
        try:
            vector, cells = self.run(self.square(picture))
            checked(vector, self.name)
        except CaselightError as error:
            # Dividing by a black picture's spread must not stop the reading of all the others.
            if reason := why_ungradable(picture):
                raise UnreadableError(f"{reason} {error}") from error
            raise
        if len(vector) != self.length:
            raise CaselightError(
                f"{self.name} gave {len(vector)} numbers for one picture and {self.length} for "
                "another. It must give as many for each."
            )
        grid = vector[None, None] if cells is None else cells
        channels = min(_GRID_CHANNELS, grid.shape[2])
        for axis, count in ((2, channels), (0, GRID_SIDE), (1, GRID_SIDE)):
            grid = _pooled(grid, axis, count)
        return Features.of(vector, grid.reshape(GRID_SIDE**2, -1).clip(-_LARGEST, _LARGEST), vector)

    def without_each_region(self, picture: Image.Image, side: int) -> Floats:
        pixels = np.asarray(self.square(picture))
        regions = regions_of(self.side, side).reshape(self.side, self.side, 1)
        plain = pixels.mean(axis=(0, 1)).astype(np.uint8)
        hidden = (np.where(regions == region, plain, pixels) for region in range(side * side))
        return np.stack([self.run(Image.fromarray(each))[0] for each in hidden])


def checked(vector: Floats, source: str) -> Floats:
    """Returns the vector, if 16 bits can hold it."""
    if not 0 < len(vector) <= MOST_FEATURES:
        fault = f"{len(vector):,} numbers for a picture. Pool them to from 1 to {MOST_FEATURES:,}"
    elif not np.isfinite(vector).all():
        fault = "NaN or infinity for a picture. Every feature must be a finite number"
    elif (largest := np.abs(vector).max()) > _LARGEST:
        fault = f"a feature of {largest:.3g}. Scale them to at most {_LARGEST:,.0f}"
    else:
        return vector
    raise CaselightError(f"{source} gave {fault}.")


def _pooled(values: Floats, axis: int, count: int) -> Floats:
    """Returns the means of `count` even stretches along an axis. A shorter one is repeated."""
    length = values.shape[axis]
    starts = np.arange(count) * length // count
    sizes = np.maximum(np.diff(starts, append=length), 1)
    sums = np.moveaxis(np.add.reduceat(values, starts, axis), axis, -1)
    return np.moveaxis(np.asarray(sums / sizes, np.float32), -1, axis)
