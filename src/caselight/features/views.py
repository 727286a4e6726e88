"""What a network is shown while it is tuned: which cases, and how they are altered."""

import math

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter


def rare_cases_more_often(sizes: NDArray[np.intp], count: int, seed: int) -> NDArray[np.intp]:
    """Returns the rows to show. Each comes round once in a time that is the root of its size."""
    periods = np.sqrt(sizes)
    rounds = math.ceil(count / (periods.min() * (1 / periods).sum())) + 1
    turns = np.arange(rounds) + np.random.default_rng(seed).random((len(sizes), rounds))
    return np.asarray((turns * periods[:, None]).argsort(axis=None)[:count] // rounds)


def altered(square: Image.Image, rng: np.random.Generator) -> Image.Image:
    """Returns an augmented picture: dusty, blurred, recoloured and flipped at random."""
    if rng.random() < 0.5:
        square = _dusty(square, rng)
    if rng.random() < 0.25:
        square = square.filter(ImageFilter.GaussianBlur(rng.uniform(0.3, 1.0)))
    gains = np.exp(rng.normal(0, 0.1) + rng.normal(0, 0.06, (3, 1)))
    curves = 255 * np.linspace(0, 1, 256) ** np.exp(rng.normal(0, 0.1)) * gains
    square = square.point(curves.clip(0, 255).round().astype(int).ravel().tolist())
    for flip in (Image.Transpose.FLIP_LEFT_RIGHT, Image.Transpose.FLIP_TOP_BOTTOM):
        if rng.random() < 0.5:
            square = square.transpose(flip)
    return square


def _dusty(square: Image.Image, rng: np.random.Generator) -> Image.Image:
    """Adds the grey shadows of dust on the optics, which would otherwise pass for small lesions."""
    pixels, line = np.asarray(square, np.float32), np.linspace(0, 1, square.width, dtype=np.float32)
    for _ in range(rng.integers(1, 4)):
        width = rng.uniform(0.003, 0.006)
        down, across = (
            np.exp(-0.5 * ((line - at) / width) ** 2) for at in rng.uniform(0.1, 0.9, 2)
        )
        pixels *= 1 - rng.uniform(0.1, 0.45) * np.outer(down, across)[..., None]
    return Image.fromarray(pixels.round().astype(np.uint8))
