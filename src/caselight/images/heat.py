"""A heat map's spots: finding them in it, and ringing them on a layer to lay over the picture."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from scipy import ndimage

from caselight.domain.places import Box, Spot

_MOST_SPOTS = 8
_LEAST_HEIGHT = 0.5  # of the hottest point's
_LEAST_RADIUS, _MARGIN = 0.025, 1.4  # of the field; of the radius at half a spot's height
_LONGEST_SIDE = 1024
RING_COLOURS = ("#00e5ff", "#7dff5a", "#b9a2ff")
"""No retina or mucosa has them."""


def spots_in(heat: NDArray[np.floating], field: Box, shape: float) -> list[Spot]:
    """Returns the spots that count, the hottest first.

    `heat` is a square over `field`, whose sum over any part is that part's weight. `shape` is the
    frame's width over its height.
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
        ring = Box.around((column + 0.5) / side, (row + 0.5) / side, *[2 * radius / side] * 2)
        ring = ring.out_of(field)
        reach = (ring.width + ring.height / shape) / 4
        found.append(Spot(*(round(each, 4) for each in (*ring.centre, reach, weight))))
    return found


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
