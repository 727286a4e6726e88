"""A heat map's spots: finding them in it, and ringing them on a layer to lay over the picture."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from scipy import ndimage

from caselight.domain.places import Box, Spot
from caselight.images.planes import length, planes_of

_MOST_SPOTS = 8
_LEAST_HEIGHT = 0.5  # of the hottest point's
_LEAST_RADIUS, _MARGIN = 0.025, 1.4  # of the field; of the radius at half a spot's height
_SPECKS_SIDE, _SPECK_SIZES = 672, (1.5, 3)
_LONGEST_SIDE = 1024
RING_COLOURS = ("#00e5ff", "#7dff5a", "#b9a2ff")
"""No retina or mucosa has them."""


def specks(picture: Image.Image, field: Box) -> NDArray[np.float16]:
    """Returns a square over `field`: how much each point stands out all round, light or dark.

    A line or an edge does not, since it runs on in one direction.
    """
    box = field.out_of(Box(0, 0, *picture.size))
    square = picture.resize((_SPECKS_SIDE,) * 2, Image.Resampling.BICUBIC, box, reducing_gap=2.0)
    pixels = planes_of(square)
    light = np.log(pixels + 20).mean(axis=0)
    found = []
    for size in _SPECK_SIZES:
        down, across = np.gradient(ndimage.gaussian_filter(light, size))
        (yy, xy), xx = np.gradient(down), np.gradient(across, axis=1)
        found.append((np.abs(xx + yy) / 2 - length((xx - yy) / 2, xy)) * size**2)
    inside = ndimage.minimum_filter(pixels.max(axis=0) > 8, 17)
    return np.asarray(np.maximum(np.max(found, axis=0) * inside, 1e-4), np.float16)


def spots_in(
    heat: NDArray[np.floating], contrast: NDArray[np.floating], field: Box, shape: float
) -> list[Spot]:
    """Returns the spots that count, the hottest first. `shape` is the frame's width over height.

    `heat` and `contrast` are squares over `field`. The heat alone chooses, orders and sizes the
    rings. The contrast only centres each, by less than its radius.
    """
    side, left_over = len(heat), heat.clip(0)
    floor = _LEAST_HEIGHT * left_over.max()
    rows, columns = np.ogrid[:side, :side]
    found: list[Spot] = []
    while len(found) < _MOST_SPOTS and left_over.max() > floor:
        row, column = map(int, np.unravel_index(left_over.argmax(), heat.shape))
        hills, _ = ndimage.label(left_over >= left_over[row, column] / 2)
        area = np.count_nonzero(hills == hills[row, column])
        radius = max(_MARGIN * (area / np.pi) ** 0.5, _LEAST_RADIUS * side)
        distances = np.hypot(rows - row, columns - column)
        weight = float(left_over[distances <= radius].sum())
        left_over[distances <= _MARGIN * radius] = 0
        x, y = _centred(heat, contrast, (column + 0.5) / side, (row + 0.5) / side)
        ring = Box.around(x, y, 2 * radius / side, 2 * radius / side).out_of(field)
        reach = (ring.width + ring.height / shape) / 4
        found.append(Spot(*(round(float(each), 4) for each in (*ring.centre, reach, weight))))
    return found


def _centred(
    heat: NDArray[np.floating], contrast: NDArray[np.floating], x: float, y: float
) -> tuple[float, float]:
    at = (np.arange(len(contrast)) + 0.5) / len(contrast)
    square = np.meshgrid(
        *(np.flatnonzero(abs(at - each) <= _LEAST_RADIUS) for each in (y, x)), indexing="ij"
    )
    near = np.array(square)[:, np.hypot(at[square[0]] - y, at[square[1]] - x) <= _LEAST_RADIUS]
    warmth = ndimage.map_coordinates(heat, at[near] * len(heat) - 0.5, order=1, mode="nearest")
    row, column = near[:, (warmth * contrast[tuple(near)]).argmax()]
    return at[column], at[row]


def ring_layer(size: tuple[int, int], *sets: Sequence[Spot]) -> Image.Image:
    """Returns a see-through layer of a picture's shape, with each set in one of `RING_COLOURS`.

    A set's first ring is its boldest. Each set's are a little wider than the last's, to hide none.
    """
    width, height = (max(1, round(side * _LONGEST_SIDE / max(size))) for side in size)
    layer = Image.new("RGBA", (width, height))
    pen = ImageDraw.Draw(layer)
    for order, spots in enumerate(sets):
        for number, spot in enumerate(spots):
            across = 2 * (spot.radius * width + 6 * (order + 1))
            ring = Box.around(spot.x * width, spot.y * height, across, across)
            pen.ellipse(ring, outline=RING_COLOURS[order], width=3 if number else 5)
    return layer
