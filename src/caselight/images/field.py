"""The field of view: the part of a frame that the optics lit.

Borders, burned-in text, corner boxes and inset pictures lie outside it. A model that sees them
learns the camera instead of the disease.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from caselight.images.shapes import Mask, convex_outline, dilated, eroded, largest_patch

_SEARCH_SIDE = 160
_STROKE_WIDTH = 7  # at the search size; anything thinner is lettering
_SMALLEST_SHARE = 0.04


@dataclass(frozen=True)
class Field:
    """A convex outline, as (x, y) corners in fractions of the frame's width and height."""

    outline: NDArray[np.float64]

    def box(self, size: tuple[int, int]) -> tuple[float, float, float, float]:
        """Returns left, top, right and bottom in a frame of this size."""
        left, top = self.outline.min(axis=0) * size
        right, bottom = self.outline.max(axis=0) * size
        return float(left), float(top), float(right), float(bottom)


_WHOLE_FRAME = Field(np.array([[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]]))


def find_field(picture: Image.Image) -> Field:
    """Returns the convex hull of the largest lit patch, or the whole frame if there is none."""
    shrink = _SEARCH_SIDE / max(picture.size)
    size = max(1, round(picture.width * shrink)), max(1, round(picture.height * shrink))
    small = np.asarray(picture.resize(size, Image.Resampling.BOX, reducing_gap=2.0))
    patch = largest_patch(
        dilated(eroded(_differs_from_border(small), _STROKE_WIDTH), _STROKE_WIDTH)
    )
    if patch.sum() < _SMALLEST_SHARE * patch.size:
        return _WHOLE_FRAME
    return Field(convex_outline(patch) / size)  # a dark lumen at the edge is still tissue


def crop_to_field(picture: Image.Image, side: int) -> Image.Image:
    """Returns the field of view alone, stretched to a square, on black."""
    field = find_field(picture)
    square = picture.resize(
        (side, side), Image.Resampling.BICUBIC, box=field.box(picture.size), reducing_gap=2.0
    )
    corner = field.outline.min(axis=0)
    return _keep_inside(square, (field.outline - corner) / np.ptp(field.outline, axis=0))


def blank_outside_field(picture: Image.Image) -> Image.Image:
    """Returns the same frame, black everywhere but in the field of view."""
    return _keep_inside(picture, find_field(picture).outline)


def _differs_from_border(pixels: NDArray[np.uint8]) -> Mask:
    """Marks the pixels unlike the border, which is black or a flat grey in three corners."""
    corners = pixels[[0, 0, -1, -1], [0, -1, 0, -1]].astype(np.int16)
    colour = np.median(corners, axis=0)
    flat = (np.abs(corners - colour).max(axis=1) <= 2).sum() >= 3 and np.ptp(colour) <= 4
    channels = np.ascontiguousarray(pixels.transpose(2, 0, 1))  # NumPy is slow along a short axis
    lit: Mask = channels.max(axis=0) > 8
    if flat and colour.max() > 4:
        # One pixel further in, or a rim of the border's colour would stay in the picture.
        lit &= eroded(np.abs(channels - colour[:, None, None]).max(axis=0) > 6, 3)
    return lit


def _keep_inside(picture: Image.Image, outline: NDArray[np.float64]) -> Image.Image:
    mask = Image.new("L", picture.size)
    ImageDraw.Draw(mask).polygon((outline * picture.size).ravel().tolist(), fill=255)
    inside = Image.new("RGB", picture.size)
    inside.paste(picture, mask=mask)
    return inside
