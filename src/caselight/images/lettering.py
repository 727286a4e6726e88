"""Finding a line of lettering that is burnt into a picture. It reads nothing, and needs no model.

A line of letters is a level band, dense with rising and falling edges all along its length, with
calmer rows above and below. Vessels, folds and highlights seldom are all of that. The picture is
searched at ever smaller sizes, so that letters of any height fit the band at one of them.
"""

from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from PIL import Image

# The settings were chosen on training rows, and `benchmarks/lettering.py` measures them.
_LARGEST_SIDE, _SMALLEST_SIDE, _SHRINK = 1536, 40, 1.5
_HEIGHT, _LETTER, _LENGTH = 5, 10, 29  # in pixels
_NOISE, _FULL_EDGE, _CALM = 3, 40, 2  # in grey levels
_THRESHOLD = 1.3

_Levels = NDArray[np.int16]  # the largest sum is _FULL_EDGE * _LETTER * _LENGTH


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
    red, green = (np.diff(np.asarray(picture.getchannel(name), np.int16)) for name in "RG")
    steps = np.where(abs(red) > abs(green), red, green)  # JPEG blurs blue
    rising, falling = (np.clip(each - _NOISE, 0, _FULL_EDGE) for each in (steps, -steps))
    strokes = np.minimum(_sum(rising, _LETTER, 1), _sum(falling, _LETTER, 1))
    rows = _sum(strokes, _LENGTH, 1)
    all_along = _least(_sum(strokes, _HEIGHT, 0), _LENGTH, 1) / np.float32(_LETTER * _HEIGHT)
    per_pixel = np.float32(1 / (_LETTER * _LENGTH))
    band = np.minimum(all_along, 1.5 * per_pixel * _least(rows, _HEIGHT - 1, 0))
    calmest = np.pad(_least(rows, _HEIGHT, 0), ((_HEIGHT, _HEIGHT), (0, 0)))
    around = np.maximum(calmest[: -2 * _HEIGHT], calmest[2 * _HEIGHT :])
    return float((band / (per_pixel * around + _CALM)).max())


def _slide(combine: np.ufunc, values: _Levels, size: int, axis: int) -> _Levels:
    """Combines each pixel with its neighbours on one axis. In 16 bits it is far ahead of SciPy."""
    margins = [(0, 0), (0, 0)]
    margins[axis] = size // 2, (size - 1) // 2
    first, *others = np.moveaxis(sliding_window_view(np.pad(values, margins), size, axis), -1, 0)
    result: _Levels = first.copy()
    for shifted in others:
        combine(result, shifted, out=result)
    return result


_sum, _least = partial(_slide, np.add), partial(_slide, np.minimum)
