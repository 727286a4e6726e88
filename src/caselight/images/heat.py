"""A heat map as a layer to lay over its picture."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from caselight.images.field import find_field

_LONGEST_SIDE = 512
_COLOUR = (0, 229, 255)  # cyan: no retina or mucosa has it
_MOST_OPAQUE = 150


def heat_layer(picture: Image.Image, heat: NDArray[np.floating]) -> Image.Image:
    """Returns a see-through layer with the positive part of `heat` over the field of view."""
    shrink = _LONGEST_SIDE / max(picture.size)
    size = max(1, round(picture.width * shrink)), max(1, round(picture.height * shrink))
    left, top, right, bottom = map(round, find_field(picture).box(size))
    strength = heat.clip(0) / max(float(heat.max()), 1e-12)
    coarse = Image.fromarray((strength**1.5 * _MOST_OPAQUE).astype(np.uint8))
    opacity = Image.new("L", size)
    field_size = max(1, right - left), max(1, bottom - top)
    opacity.paste(coarse.resize(field_size, Image.Resampling.BICUBIC), (left, top))
    layer = Image.new("RGBA", size, _COLOUR)
    layer.putalpha(opacity)
    return layer
