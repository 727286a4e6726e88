"""A square picture as the patches that a vision transformer reads."""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image

PATCH = 14
_MEAN = np.array([0.485, 0.456, 0.406], np.float32) * 255
_SPREAD = np.array([0.229, 0.224, 0.225], np.float32) * 255


@cache
def in_circle(side: int) -> NDArray[np.intp]:
    """The patches in the inscribed circle. The rest, a sixth of the work, is black corner."""
    cells = side // PATCH
    y, x = (np.mgrid[:cells, :cells] + 0.5) / cells - 0.5
    return np.flatnonzero(np.hypot(y, x) < 0.52)


def patches_of(square: Image.Image) -> NDArray[np.float32]:
    """(patches in the circle, 3 × 14 × 14), on ImageNet's scale."""
    cells = square.width // PATCH
    pixels = (np.asarray(square, np.float32) - _MEAN) / _SPREAD
    patches = pixels.reshape(cells, PATCH, cells, PATCH, 3).transpose(0, 2, 4, 1, 3)
    return patches.reshape(cells * cells, -1)[in_circle(square.width)]


def patch_positions(learnt: NDArray[np.float32], side: int) -> NDArray[np.float32]:
    """The network's position codes, resampled from the lattice that it was trained on."""
    trained, cells = round(len(learnt) ** 0.5), side // PATCH
    identity = Image.fromarray(np.eye(trained, dtype=np.float32))
    # In 64 bits, so that BLAS's order of summing cannot reach the result. A last bit would flip
    # some 8-bit roundings, and the same image would get other features in another process.
    resample = np.asarray(identity.resize((trained, cells), Image.Resampling.BICUBIC), np.float64)
    rows = resample @ learnt.reshape(trained, -1)
    lattice = resample @ rows.reshape(cells, trained, -1)
    return np.asarray(lattice.reshape(cells * cells, -1)[in_circle(side)], np.float32)
