"""Spoiling a picture on purpose, in the ways that photographs go wrong."""

from collections.abc import Callable

import numpy as np
from PIL import Image, ImageFilter

from caselight.domain.quality import Fault
from caselight.images.field import find_field
from caselight.images.planes import Planes, as_picture, length, plain, planes_of

_Random = np.random.Generator


def from_another_camera(picture: Image.Image, random: _Random) -> Image.Image:
    """Returns the picture paler or richer, with a cast and some grain. That is no fault."""
    pixels = planes_of(picture)
    green = pixels[1]
    gains = random.uniform(0.85, 1.3) * random.uniform(0.9, 1.1, 1 if _is_grey(pixels) else 3)
    pixels = (green + (pixels - green) * random.uniform(0.35, 1.15)) * plain(gains)
    grain = random.standard_normal(green.shape, np.float32) * (green > 4)
    return as_picture(pixels + grain * (2.5 * random.random() ** 2))


class Spoiler:
    """Spoils one picture. A strength of 0 leaves it as it is, and one of 1 leaves little to see."""

    def __init__(self, picture: Image.Image, random: _Random) -> None:
        self._picture, self._random = picture, random
        self._pixels = planes_of(picture)
        self._is_lit = np.asarray(picture.convert("L")) > 4
        left, top, right, bottom = find_field(picture).box(picture.size)
        self._span = max(right - left, bottom - top)
        x, y = (np.arange(side, dtype=np.float32) for side in picture.size)
        self._x: Planes = (x - (left + right) / 2) / self._span
        self._y: Planes = (y[:, None] - (top + bottom) / 2) / self._span

    def spoil(self, fault: Fault, strength: float) -> Image.Image:
        ways: dict[Fault, Callable[[float], Planes]] = {
            Fault.BLUR: self._blurred,
            Fault.DARKNESS: self._darkened,
            Fault.SHADOW: self._covered if self._random.random() < 0.25 else self._shadowed,
            Fault.GLARE: self._burnt if self._random.random() < 0.25 else self._veiled,
        }
        pixels = ways[fault](strength)
        # The sensor adds its grain afterwards, so grain must not pass for sharpness.
        grain = self._random.standard_normal(self._is_lit.shape, np.float32) * self._is_lit
        return as_picture(pixels + grain * (self._random.uniform(0, 2.5) * strength))

    def _blurred(self, strength: float) -> Planes:
        radius = 0.016 * self._span * strength**1.5
        shake = self._random.uniform(0.7, 1.4)
        blur = ImageFilter.GaussianBlur((radius * shake, radius / shake))
        return planes_of(self._picture.filter(blur))

    def _darkened(self, strength: float) -> Planes:
        return np.asarray(self._pixels * 0.1**strength)

    def _shadowed(self, strength: float) -> Planes:
        shade = self._shade(self._random.uniform(-0.08, 0.2), self._random.uniform(0.01, 0.15))
        return np.asarray(self._pixels * (1 - shade * min(1.15 * strength, 1)))

    def _covered(self, strength: float) -> Planes:
        """A lid leaves no light at all, so its strength is how far it reaches."""
        return np.asarray(self._pixels * (1 - self._shade(0.5 - 0.65 * strength, 0.01)))

    def _shade(self, edge: float, softness: float) -> Planes:
        """Returns 1 outside a circle that has slipped aside, until its edge is near the middle."""
        radius = self._random.uniform(0.6, 2.5)
        beyond = self._distance_from(radius - edge) - radius
        return np.asarray(0.5 + 0.5 * np.tanh(beyond / softness), np.float32)

    def _veiled(self, strength: float) -> Planes:
        veil = self._glow(self._random.uniform(0.3, 1.5))
        if self._random.random() < 0.7:  # mostly it stays within the field
            veil *= self._is_lit
        tint = self._random.uniform(1 if _is_grey(self._pixels) else [0.9, 0.85, 0.65], 1, 3)
        light = plain(self._random.uniform(190, 255) * tint)
        return np.asarray(self._pixels + (light - self._pixels) * (0.8 * strength * veil))

    def _burnt(self, strength: float) -> Planes:
        """A reflection, or too much flash, overfills the sensor."""
        glow = strength * self._glow(self._random.uniform(0.18, 0.5)) * self._is_lit
        return np.asarray(self._pixels * (1 + 3 * glow) + self._random.uniform(100, 400) * glow)

    def _glow(self, reach: float) -> Planes:
        distance = self._distance_from(self._random.uniform(0, 0.3))
        return np.asarray(np.exp(-((distance / reach) ** 2)))

    def _distance_from(self, offset: float) -> Planes:
        """Returns each pixel's distance from a point this far from the middle, in any direction."""
        angle = self._random.uniform(0, 2 * np.pi)
        x, y = float(offset * np.cos(angle)), float(offset * np.sin(angle))
        return length(self._x - x, self._y - y)


def _is_grey(pixels: Planes) -> bool:
    return bool(np.ptp(pixels[:, ::16, ::16], axis=0).mean() < 2)
