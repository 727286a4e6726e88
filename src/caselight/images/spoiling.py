"""Spoiling a picture on purpose, in the ways that photographs go wrong."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from caselight.domain.quality import Fault
from caselight.images.field import find_field

_Pixels = NDArray[np.float32]
_Random = np.random.Generator


def from_another_camera(picture: Image.Image, random: _Random) -> Image.Image:
    """Returns the picture paler or richer, with a cast and some grain. That is no fault."""
    pixels = np.asarray(picture, np.float32)
    green = pixels[..., 1:2]
    gains = random.uniform(0.85, 1.3) * random.uniform(0.9, 1.1, 1 if _is_grey(pixels) else 3)
    pixels = (green + (pixels - green) * random.uniform(0.35, 1.15)) * gains.astype(np.float32)
    grain = random.standard_normal(green.shape, np.float32) * (green > 4)
    return _as_picture(pixels + grain * (2.5 * random.random() ** 2))


class Spoiler:
    """Spoils one picture. A strength of 0 leaves it as it is, and one of 1 leaves little to see."""

    def __init__(self, picture: Image.Image, random: _Random) -> None:
        self._picture, self._random = picture, random
        self._pixels = np.asarray(picture, np.float32)
        self._is_lit = np.asarray(picture.convert("L")) > 4
        left, top, right, bottom = find_field(picture).box(picture.size)
        self._span = max(right - left, bottom - top)
        y, x = np.indices(self._pixels.shape[:2], np.float32)
        self._x = (x - (left + right) / 2) / self._span
        self._y = (y - (top + bottom) / 2) / self._span

    def spoil(self, fault: Fault, strength: float) -> Image.Image:
        ways: dict[Fault, Callable[[float], _Pixels]] = {
            Fault.BLUR: self._blurred,
            Fault.DARKNESS: self._darkened,
            Fault.SHADOW: self._covered if self._random.random() < 0.25 else self._shadowed,
            Fault.GLARE: self._burnt if self._random.random() < 0.25 else self._veiled,
        }
        pixels = ways[fault](strength)
        # The sensor adds its grain afterwards, so grain must not pass for sharpness.
        grain = self._random.standard_normal(self._x.shape, np.float32) * self._is_lit
        return _as_picture(pixels + grain[..., None] * (self._random.uniform(0, 2.5) * strength))

    def _blurred(self, strength: float) -> _Pixels:
        radius = 0.016 * self._span * strength**1.5
        shake = self._random.uniform(0.7, 1.4)
        blur = ImageFilter.GaussianBlur((radius * shake, radius / shake))
        return np.asarray(self._picture.filter(blur), np.float32)

    def _darkened(self, strength: float) -> _Pixels:
        return np.asarray(self._pixels * 0.1**strength)

    def _shadowed(self, strength: float) -> _Pixels:
        shade = self._shade(self._random.uniform(-0.08, 0.2), self._random.uniform(0.01, 0.15))
        return np.asarray(self._pixels * (1 - shade * min(1.15 * strength, 1)))

    def _covered(self, strength: float) -> _Pixels:
        """A lid leaves no light at all, so its strength is how far it reaches."""
        return np.asarray(self._pixels * (1 - self._shade(0.5 - 0.65 * strength, 0.01)))

    def _shade(self, edge: float, softness: float) -> _Pixels:
        """Returns 1 outside a circle that has slipped aside, until its edge is near the middle."""
        radius = self._random.uniform(0.6, 2.5)
        beyond = self._distance_from(radius - edge) - radius
        return np.asarray(0.5 + 0.5 * np.tanh(beyond / softness), np.float32)[..., None]

    def _veiled(self, strength: float) -> _Pixels:
        veil = self._glow(self._random.uniform(0.3, 1.5))
        if self._random.random() < 0.7:  # mostly it stays within the field
            veil *= self._is_lit
        tint = self._random.uniform(1 if _is_grey(self._pixels) else [0.9, 0.85, 0.65], 1, 3)
        light = (self._random.uniform(190, 255) * tint).astype(np.float32)
        return np.asarray(self._pixels + (light - self._pixels) * 0.8 * strength * veil[..., None])

    def _burnt(self, strength: float) -> _Pixels:
        """A reflection, or too much flash, overfills the sensor."""
        glow = (strength * self._glow(self._random.uniform(0.18, 0.5)) * self._is_lit)[..., None]
        return np.asarray(self._pixels * (1 + 3 * glow) + self._random.uniform(100, 400) * glow)

    def _glow(self, reach: float) -> _Pixels:
        distance = self._distance_from(self._random.uniform(0, 0.3))
        return np.asarray(np.exp(-((distance / reach) ** 2)))

    def _distance_from(self, offset: float) -> _Pixels:
        """Returns each pixel's distance from a point this far from the middle, in any direction."""
        angle = self._random.uniform(0, 2 * np.pi)
        x, y = float(offset * np.cos(angle)), float(offset * np.sin(angle))
        return np.asarray(np.hypot(self._x - x, self._y - y))


def _is_grey(pixels: _Pixels) -> bool:
    return bool(np.ptp(pixels[::16, ::16], axis=2).mean() < 2)


def _as_picture(pixels: _Pixels) -> Image.Image:
    return Image.fromarray((pixels + 0.5).clip(0, 255).astype(np.uint8))
