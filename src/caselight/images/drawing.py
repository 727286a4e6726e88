"""Synthetic fundus and endoscopy pictures. They show how caselight works, and support no claim."""

from collections.abc import Iterable
from math import cos, sin

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter

from caselight.images.planes import Planes, as_picture, length, plain, planes_of

SIDE = 384
_x = np.linspace(-1, 1, SIDE, dtype=np.float32)
_y = _x[:, None]
_RADIUS, _ANGLE = length(_y, _x), np.arctan2(_y, _x)
_OCTAGON = (np.abs(_x) + np.abs(_y) < 1.6) & (np.maximum(np.abs(_x), np.abs(_y)) < 0.96)


def draw_fundus(haze: float, right_eye: bool, rng: np.random.Generator) -> Image.Image:
    """Draws a retina behind a lens whose `haze` runs from 0, clear, to 1, opaque."""
    side = 1 if right_eye else -1
    disc = np.array([0.48 * side, -0.05]) + rng.normal(0, 0.03, 2)
    picture = _healthy_retina(disc, side, rng.normal([205, 88, 42], [8, 5, 3]), rng)
    blurred = _blurred(picture, 0.6 + 6 * haze**2)
    return as_picture(_blend(blurred, [200, 178, 128], 0.75 * haze) * (_RADIUS < 0.97))


def draw_retina(
    retinopathy: int, exudates: bool, right_eye: bool, on_disc: bool, rng: np.random.Generator
) -> Image.Image:
    """Draws a field that is centred on the macula or the disc, with retinopathy from 0 to 4.

    The ground darkens with the grade, as no real one does, so that a few pixels can tell it.
    """
    side = 1 if right_eye else -1
    disc = np.array([(0.1 if on_disc else 0.58) * side, -0.05]) + rng.normal(0, 0.01, 2)
    ground = rng.normal(np.array([218, 104, 48]) - retinopathy * np.array([11, 9, 3]), 1.5)
    picture = _healthy_retina(disc, side, ground, rng)
    pen = ImageDraw.Draw(picture)

    def spots(
        count: int, centre: NDArray[np.float64], spread: float, size: float, colour: str
    ) -> None:
        for x, y in (rng.normal(centre, spread, (count, 2)) + 1) * SIDE / 2:
            wide, high = size * rng.uniform(0.6, 1.3, 2)
            pen.ellipse((x - wide, y - high, x + wide, y + high), colour)

    macula = disc - [0.58 * side, -0.08]
    spots((0, 7, 14, 24, 24)[retinopathy], macula, 0.3, 1.6, "#821410")
    spots((0, 0, 9, 90, 40)[retinopathy], (macula + disc) / 2, 0.45, 4, "#701010")
    spots(90 * exudates, macula, 0.08, 2.6, "#fae478")
    for heading in rng.uniform(0, 6.3, 16 * (retinopathy == 4)):
        _vessel(pen, disc, heading, rng.choice([-0.7, 0.7]), 1.8, (150, 20, 20), rng)
    return as_picture(_blurred(picture, 0.6) * (_RADIUS < 0.97))


def draw_esophagus(severity: int, rng: np.random.Generator) -> Image.Image:
    """Draws the lower esophagus: healthy at 0, with erosions that go all the way round by 3."""
    lumen = rng.normal(0, 0.04, 2).tolist()
    depth = length(_x - lumen[0], _y - lumen[1])
    folds = 1 + 0.07 * np.sin(7 * _ANGLE + rng.uniform(0, 6.3)) + 0.05 * _mottle(rng, 10)
    pixels = plain(rng.normal([232, 160, 146], 4))
    spans = ([], [0.2, 0.2], [1.2, 0.35], [9.0])[severity]
    for index, span in enumerate(spans):
        turned = np.arccos(np.cos(_ANGLE - 1 - 2.6 * index - rng.normal(0, 0.2)))
        reach = (turned / span) ** 2 + ((depth - 0.5) / 0.24) ** 2 + 0.2 * _mottle(rng, 14)
        pixels = _blend(pixels, [178, 44, 48], (4 * (1 - reach)).clip(0, 0.9))
        pixels = _blend(pixels, [240, 222, 190], (5 * (0.05 - reach)).clip(0, 0.6))
    light = (1 - np.exp(-((depth / 0.3) ** 3))) * folds * (1 - 0.25 * _RADIUS**2)
    return _through_endoscope(pixels, light)


def draw_stomach(rng: np.random.Generator) -> Image.Image:
    """Draws winding folds that run towards a dark end at one side."""
    end = rng.normal([0.4, -0.35], 0.08).tolist()
    depth, around = length(_x - end[0], _y - end[1]), np.arctan2(_y - end[1], _x - end[0])
    folds = 0.88 + 0.12 * np.sin(15 * around + 1.4 * _mottle(rng, 7))
    light = (1 - np.exp(-((depth / 0.45) ** 2))) * folds
    return _through_endoscope(plain(rng.normal([226, 112, 74], 4)), light)


def draw_duodenum(rng: np.random.Generator) -> Image.Image:
    """Draws circular folds with a velvety lining."""
    lumen = rng.normal([-0.3, 0.25], 0.06).tolist()
    depth = length(_x - lumen[0], _y - lumen[1])
    folds = 0.72 + 0.28 * ((6 * np.sqrt(depth) + 0.08 * _mottle(rng, 6)) % 1)
    light = (1 - np.exp(-((depth / 0.25) ** 2))) * (folds + 0.025 * _mottle(rng, 120))
    return _through_endoscope(plain(rng.normal([224, 170, 108], 4)), light)


def _through_endoscope(colour: Planes, light: Planes) -> Image.Image:
    return as_picture(colour * ((0.12 + 0.88 * light) * _OCTAGON))


def _healthy_retina(
    disc: NDArray[np.float64], side: int, ground: NDArray[np.float64], rng: np.random.Generator
) -> Image.Image:
    """Draws the right eye's where `side` is 1, and the left eye's where it is -1."""
    pixels = (1 - 0.45 * _RADIUS**2) * plain(ground)
    pixels *= 1 - 0.35 * _spot(disc - [0.58 * side, -0.08], 0.16) + 0.03 * _mottle(rng, 24)
    picture = as_picture(_blend(pixels, [255, 222, 150], (1.6 * _spot(disc, 0.11)).clip(0, 1)))
    pen = ImageDraw.Draw(picture)
    for up in (-1, 1):
        for heading, turn, colour in ((1.75, 0.075, 120), (1.55, 0.06, 160), (0.7, 0.0, 130)):
            towards = up * heading if side == 1 else np.pi - up * heading
            _vessel(pen, disc, towards, up * side * turn, 4.5, (colour, 30, 22), rng)
    return picture


def _vessel(
    pen: ImageDraw.ImageDraw,
    start: Iterable[float],
    heading: float,
    turn: float,
    width: float,
    colour: tuple[int, int, int],
    rng: np.random.Generator,
) -> None:
    x, y = start
    while width > 1:
        heading += turn + rng.normal(0, 0.11)
        end = x + 0.045 * cos(heading), y + 0.045 * sin(heading)
        pen.line([(each + 1) * SIDE / 2 for each in (x, y, *end)], colour, round(width))
        if width > 2.2 and rng.random() < 0.22:
            _vessel(pen, end, heading + rng.choice([-0.8, 0.8]), 0, width * 0.55, colour, rng)
        (x, y), width = end, width * 0.955


def _spot(centre: NDArray[np.float64], size: float) -> Planes:
    across, down = (np.exp(-(((_x - each) / size) ** 2)) for each in centre.tolist())
    return np.outer(down, across)


def _mottle(rng: np.random.Generator, cells: int) -> Planes:
    noise = Image.fromarray(rng.standard_normal((cells, cells), np.float32))
    return np.asarray(noise.resize((SIDE, SIDE), Image.Resampling.BICUBIC))


def _blend(pixels: Planes, colour: list[int], share: Planes | float) -> Planes:
    return np.asarray(pixels + (plain(colour) - pixels) * share)


def _blurred(picture: Image.Image, radius: float) -> Planes:
    return planes_of(picture.filter(ImageFilter.GaussianBlur(radius)))
