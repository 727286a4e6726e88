"""Synthetic pictures with one blot each, pale or dark, anywhere."""

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from caselight.domain.places import Box

COLOURS = {"mild": (250, 240, 150), "severe": (70, 10, 10)}
"""By the grade that goes with the blot."""
_SIDE, _BORDER = 192, (48, 0, 16, 0)


def blotted(folder, seed, grade):
    """Returns a row of a table, with the `box` round its blot."""
    random = np.random.default_rng(seed)
    ground = random.normal((180, 95, 60), 3, (8, 8, 3)).astype(np.uint8)
    picture = Image.fromarray(ground).resize((_SIDE, _SIDE))
    x, y = random.uniform(0.25, 0.75, 2) * _SIDE
    ImageDraw.Draw(picture).ellipse(Box.around(x, y, 12, 12), COLOURS[grade])
    picture = ImageOps.expand(picture, _BORDER)
    picture.save(file := folder / f"{seed}.png")
    box = Box.around(x + _BORDER[0], y, 18, 18).within(Box(0, 0, *picture.size))
    return {"image": str(file), "patient": f"p{seed}", "grade": grade, "box": box}


def blotted_rows(folder, count):
    return [blotted(folder, seed, list(COLOURS)[seed % 2]) for seed in range(count)]


def holds(box, other):
    left, top, right, bottom = box
    return left < other.centre[0] < right and top < other.centre[1] < bottom
