"""How each place of a picture looks, for finding a marked region's like in other pictures."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from caselight.domain.places import Box
from caselight.features.base import Extractor
from caselight.features.dino import Dino
from caselight.features.lattice import Lattice
from caselight.features.pixels import Pixels
from caselight.features.vit import Array
from caselight.features.workers import on_idle_cores
from caselight.images.field import crop_to_field

_DEEP_TAPS = slice(1, None)  # the first tells kinds of spot apart less well


@dataclass(frozen=True)
class Looks:
    """How each place differs from the picture's mean, so that the camera and pigment drop out."""

    lattice: Lattice
    steps: NDArray[np.int8]
    """(places, channels), in 8 bits so that many cases can be kept in memory."""
    step: float

    @classmethod
    def of(cls, lattice: Lattice, values: Array) -> Self:
        centred = values - values.mean(axis=0)
        step = max(float(np.abs(centred).max()), 1e-6) / 127
        return cls(lattice, np.rint(centred / step).astype(np.int8), step)

    @property
    def values(self) -> Array:
        return self.steps * np.float32(self.step)

    def cover(self, box: Box) -> Array:
        """Returns the share of each place that lies in a box, given in the square's fractions."""
        gaps = (self.lattice.centres - box.centre) * self.lattice.cells
        sides = np.array([box.width, box.height]) * self.lattice.cells
        return np.asarray(_overlap(gaps, sides).prod(axis=1))

    def likest(self, wanted: Array, box: Box) -> tuple[float, Box]:
        """Returns the best cosine with a unit vector, of windows the size of `box`, and where."""
        cells = self.lattice.cells
        gaps = np.subtract.outer(*[np.arange(cells)] * 2)
        # Less the margin that a hand leaves round what it marks.
        across, down = (_overlap(gaps, max(s * cells - 1, 1)) for s in (box.width, box.height))
        rows = np.tensordot(down, self.lattice.laid_out(self.values), 1)
        windows = (across @ rows).reshape(cells * cells, -1)[self.lattice.used]
        cosines = windows @ wanted / np.maximum(np.linalg.norm(windows, axis=1), 1e-9)
        best = cosines.argmax()
        x, y = self.lattice.centres[best].tolist()
        return float(cosines[best]), Box.around(x, y, box.width, box.height)


class Looker(ABC):
    summarised: Extractor
    """The extractor whose vectors, which a training has cached, give `extremes`."""
    decoded_side: int

    @abstractmethod
    def looks(self, picture: Image.Image) -> Looks: ...

    def views(self, picture: Image.Image) -> list[Looks]:
        """Returns a closer look, for the one picture in which a region was marked."""
        return [self.looks(picture)]

    @abstractmethod
    def extremes(self, vector: NDArray[np.float16]) -> Array:
        """Returns each channel's highest value anywhere, and then each one's lowest negated."""


class TokenLooker(Looker):
    def __init__(self, fine: Dino, summarised: Dino) -> None:
        self._fine, self.decoded_side = fine, fine.decoded_side
        self.summarised: Dino = summarised

    def looks(self, picture: Image.Image) -> Looks:
        return self._looks(picture, (0, 0))

    def views(self, picture: Image.Image) -> list[Looks]:
        return on_idle_cores(partial(self._looks, picture), [(0, 0), (0.5, 0.5)])

    def extremes(self, vector: NDArray[np.float16]) -> Array:
        return self.summarised.extremes_in(vector)[:, _DEEP_TAPS].ravel()

    def _looks(self, picture: Image.Image, shift: tuple[float, float]) -> Looks:
        lattice, tokens = self._fine.view(crop_to_field(picture, self._fine.side), shift)
        return Looks.of(lattice, np.hstack(list(tokens[_DEEP_TAPS, 1:])))


class PixelLooker(Looker):
    """For a library without DINOv2: a place is its few pixels, less their surroundings' colour."""

    summarised = Pixels(crop=True)
    decoded_side = summarised.decoded_side

    def looks(self, picture: Image.Image) -> Looks:
        return self._looks(self.summarised.extract(picture).vector)

    def extremes(self, vector: NDArray[np.float16]) -> Array:
        values = self._looks(vector).values
        return np.concatenate([values.max(axis=0), -values.min(axis=0)])

    def _looks(self, vector: NDArray[np.float16]) -> Looks:
        side = self.summarised.side
        pixels = vector.astype(np.float32).reshape(side, side, 3)
        lit = (pixels.max(axis=2, keepdims=True) > 0.03).astype(np.float32)
        colour, light = (ndimage.uniform_filter(each, (15, 15, 1)) for each in (pixels, lit))
        inside = ndimage.minimum_filter(lit, (3, 3, 1))
        detail = (pixels - colour / np.maximum(light, 1e-3)) * inside
        windows = sliding_window_view(np.pad(detail, ((1, 1), (1, 1), (0, 0))), (4, 4), (0, 1))
        return Looks.of(Lattice.whole(side // 2), windows[::2, ::2].reshape(side**2 // 4, -1))


def _overlap(gaps: NDArray[np.number], sides: NDArray[np.floating] | float) -> Array:
    """Returns how much of a cell lies in a span, given the gap between their centres."""
    ends = np.minimum(gaps + 0.5, sides / 2) - np.maximum(gaps - 0.5, -sides / 2)
    return np.asarray(ends.clip(0), np.float32)
