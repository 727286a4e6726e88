"""Frames in which nothing can be judged. A hazy one is not among them: haze is a finding."""

import numpy as np
from PIL import Image

from caselight.images.field import crop_to_field

REASONS = _BLACK, _WASHED_OUT, _BLANK = (
    "The frame is black, or too dark to judge. Take it again.",
    "The frame is washed out. Take it again with less light.",
    "The frame is blank. Take it again.",
)
_SIDE = 48  # small enough to average sensor noise away
_y, _x = np.mgrid[:_SIDE, :_SIDE] / (_SIDE - 1) - 0.5
_INNER_FIELD = np.hypot(_y, _x) < 0.42


def why_ungradable(picture: Image.Image) -> str | None:
    pixels = np.asarray(crop_to_field(picture, _SIDE), np.float32)[_INNER_FIELD]
    contrast = pixels.std(axis=0).max()
    burnt_out = (pixels[:, :2].min(axis=1) >= 245).mean()
    if np.quantile(pixels.max(axis=1), 0.99) < 20:
        return _BLACK
    if burnt_out > 0.7 or (np.median(pixels.min(axis=1)) > 180 and contrast < 12):
        return _WASHED_OUT
    return _BLANK if contrast < 2.5 else None
