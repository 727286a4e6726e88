"""A picture as numbers, channel by channel: NumPy is slow along a last axis of three."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

Planes = NDArray[np.float32]
"""Rows and columns, after any channels."""


def planes_of(picture: Image.Image) -> Planes:
    return np.array(picture.split(), np.float32)


def plain(colour: ArrayLike) -> Planes:
    """Returns a value for each channel, in a shape that spreads over any rows and columns."""
    return np.array(colour, np.float32)[:, None, None]


def as_picture(planes: Planes) -> Image.Image:
    rounded = planes + 0.5
    whole = rounded.clip(0, 255, out=rounded).astype(np.uint8)
    return Image.merge("RGB", [*map(Image.fromarray, whole)])


def length(across: Planes, down: Planes) -> Planes:
    """It is `np.hypot`, at a tenth of the cost."""
    return np.asarray(np.sqrt(across**2 + down**2))
