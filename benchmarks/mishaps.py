"""Photographs as they go wrong at the camera. It shares nothing with the product's own spoiling.

Each takes pixels from 0 to 1 and a random generator. `RUINS` hide lesions, and `BLEMISHES` do not.
"""

from functools import partial

import numpy as np
from scipy.signal import fftconvolve


def defocused(pixels, random, radii):
    """A lens out of focus spreads each point over a disc. Radii are shares of the height."""
    radius = random.uniform(*radii) * len(pixels)
    reach = int(radius) + 1
    y, x = np.mgrid[-reach : reach + 1, -reach : reach + 1]
    disc = np.clip(radius + 0.5 - np.hypot(y, x), 0, 1).astype(np.float32)
    return fftconvolve(pixels, (disc / disc.sum())[..., None], "same", axes=(0, 1))


def underexposed(pixels, random, stops):
    """Less light, counted in photons, behind the camera's gamma."""
    light = pixels**2.2 * 2 ** -random.uniform(*stops)
    photons = light * 40_000
    counted = photons + np.sqrt(photons) * random.standard_normal(light.shape, np.float32)
    return (counted.clip(0) / 40_000) ** (1 / 2.2)


def half_shadowed(pixels, random, left):
    """A lid or the pupil's rim, as a straight soft edge near the middle."""
    height, width = pixels.shape[:2]
    y, x = (np.mgrid[:height, :width] - np.reshape([height, width], (2, 1, 1)) / 2) / height
    angle = random.uniform(0, 2 * np.pi)
    depth = x * np.cos(angle) + y * np.sin(angle) + random.uniform(-0.05, 0.05)
    t = np.clip(depth / random.uniform(0.05, 0.3) + 0.5, 0, 1)
    return pixels * (1 - (1 - random.uniform(*left)) * t * t * (3 - 2 * t))[..., None]


def veiled(pixels, random, veils):
    """Stray light, screened over the lit field and fading towards one side."""
    ramp = np.linspace(*random.permutation([1, random.uniform(0.6, 1)]), pixels.shape[1])
    veil = random.uniform(*veils) * ramp * (pixels.max(axis=2) > 0.04)
    return 1 - (1 - pixels) * (1 - veil[..., None] * [1, 0.97, 0.9])


RUINS = {
    "out of focus": partial(defocused, radii=(0.008, 0.025)),
    "darkened": partial(underexposed, stops=(4, 7)),
    "half shadowed": partial(half_shadowed, left=(0.02, 0.25)),
    "veiled by glare": partial(veiled, veils=(0.4, 0.7)),
}
BLEMISHES = {
    "a little soft": partial(defocused, radii=(0.0015, 0.003)),
    "a little dark": partial(underexposed, stops=(0.5, 1)),
    "a faint shadow": partial(half_shadowed, left=(0.8, 0.9)),
    "a faint veil": partial(veiled, veils=(0.03, 0.08)),
}
