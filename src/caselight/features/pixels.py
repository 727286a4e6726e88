"""The esophagitis paper's features: the picture itself, as one flat vector."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from caselight.features.base import GRID_SIDE, Extractor, Features, regions_of

_DETAIL = 4  # pixels each way that describe one region of the grid
_SURROUNDINGS = 21  # pixels each way, whose median stands in for a region that is left out
_COLOUR_BINS = np.linspace(0, 1, 13, dtype=np.float32)[:, None]
_PLAINLY_COLOUR = 0.03


class Pixels(Extractor):
    name = "pixels"
    side = 64
    omitted_side = 16

    def __init__(self, crop: bool) -> None:
        self.crop = crop
        self.key = f"pixels-3-{'field' if crop else 'frame'}"

    def extract(self, picture: Image.Image) -> Features:
        square = self.square(picture)
        pixels = np.asarray(square, np.float32).reshape(-1, 3) / 255
        coarse = np.asarray(square.resize((GRID_SIDE * _DETAIL,) * 2), np.float32) / 255
        grid = coarse.reshape(GRID_SIDE, _DETAIL, GRID_SIDE, -1).swapaxes(1, 2)
        return Features.of(pixels.ravel(), grid.reshape(GRID_SIDE**2, -1), _colours(pixels))

    def without_each_region(self, picture: Image.Image, side: int) -> NDArray[np.float32]:
        square = self.square(picture)
        pixels, plain = (
            np.asarray(each, np.float32).reshape(-1, 3) / 255
            for each in (square, square.filter(ImageFilter.MedianFilter(_SURROUNDINGS)))
        )
        hidden = regions_of(self.side, side) == np.arange(side * side)[:, None]
        return np.where(hidden[..., None], plain, pixels).reshape(side * side, -1)

    def recipe(self) -> Callable[[], Extractor]:
        return partial(Pixels, self.crop)


def _colours(pixels: NDArray[np.floating]) -> NDArray[np.float64]:
    """Returns a scope embedding: mostly whether the picture is in colour, and a little its hues.

    Hue must not count for more: with haze or dye it is the finding, and no reason to refuse.
    """
    channels = np.ascontiguousarray(pixels.T)  # NumPy is slow along a short axis
    light = channels.sum(axis=0)
    shares = channels[:2, None] / np.maximum(light, 1e-3)
    # Clipped, since a processor is slow with numbers too small for 32 bits.
    red, green = np.exp(-np.square((shares - _COLOUR_BINS) / 0.08).clip(max=30))
    histogram = ((red * light) @ green.T).ravel()
    hues = 0.5 * histogram / max(float(np.linalg.norm(histogram)), 1e-9)
    colourful = min(float(np.ptp(channels, axis=0).mean()) / _PLAINLY_COLOUR, 1)
    return np.concatenate([[colourful, 1 - colourful], hues])
