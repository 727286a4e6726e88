"""Finding a line of lettering that is burnt into a picture. It reads nothing, and needs no model.

A line of letters is a level band, dense with rising and falling edges all along its length, with
calmer rows above and below. Vessels, folds and highlights seldom are all of that. The picture is
searched at ever smaller sizes, so that letters of any height fit the band at one of them.
"""

from functools import partial

import numpy as np
from PIL import Image
from scipy import ndimage

# The settings were chosen on training rows, and `benchmarks/lettering.py` measures them.
_LARGEST_SIDE, _SMALLEST_SIDE, _SHRINK = 1536, 40, 1.5
_HEIGHT, _LETTER, _LENGTH = 5, 10, 29  # in pixels
_NOISE, _FULL_EDGE, _CALM = 3, 40, 2  # in grey levels
_THRESHOLD = 1.3

_mean = partial(ndimage.uniform_filter1d, mode="constant")
_least = partial(ndimage.minimum_filter1d, mode="constant")


def has_lettering(picture: Image.Image) -> bool:
    picture = picture.crop(picture.getbbox())
    picture.thumbnail((_LARGEST_SIDE, _LARGEST_SIDE), Image.Resampling.BOX)
    while min(picture.size) >= _SMALLEST_SIDE:
        if _best_line(picture) > _THRESHOLD:
            return True
        size = int(picture.width / _SHRINK), int(picture.height / _SHRINK)
        picture = picture.resize(size, Image.Resampling.BOX)
    return False


def _best_line(picture: Image.Image) -> float:
    """Returns how many times more edges the likeliest band has than the rows around it."""
    red, green = (np.diff(np.asarray(picture.getchannel(name), np.float32)) for name in "RG")
    steps = np.where(abs(red) > abs(green), red, green)  # JPEG blurs blue
    rising, falling = (np.clip(each - _NOISE, 0, _FULL_EDGE) for each in (steps, -steps))
    strokes = np.minimum(_mean(rising, _LETTER, 1), _mean(falling, _LETTER, 1))
    rows = _mean(strokes, _LENGTH, 1)
    all_along = _least(_mean(strokes, _HEIGHT, 0), _LENGTH, 1)
    band = np.minimum(all_along, 1.5 * _least(rows, _HEIGHT - 1, 0))
    calmest = np.pad(_least(rows, _HEIGHT, 0), ((_HEIGHT, _HEIGHT), (0, 0)))
    around = np.maximum(calmest[: -2 * _HEIGHT], calmest[2 * _HEIGHT :])
    return float((band / (around + _CALM)).max())
