"""Finding the same photograph saved twice, at another size, quality or brightness."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

SAME_PICTURE = 0.93
_COMPARED_TOGETHER = 2000
_ROUNDS = 6


def fingerprint(square: NDArray[np.floating]) -> NDArray[np.float32]:
    """Returns the fine detail inside a (side, side, 3) field of view, as a unit vector.

    Two fundi share their coarse look, but no two share their vessels.
    """
    grey = square.mean(axis=2, dtype=np.float32)
    detail = (ndimage.gaussian_filter(grey, 0.8) - ndimage.gaussian_filter(grey, 1.6))[::2, ::2]
    y, x = np.mgrid[: len(detail), : len(detail)] / (len(detail) - 1) - 0.5
    inner = detail[np.hypot(y, x) < 0.4]
    # Without the clip, two bright discs in the same place would outweigh all else.
    limit = 2 * np.median(np.abs(inner))
    clipped = inner.clip(-limit, limit)
    clipped -= clipped.mean()
    return np.asarray(clipped / max(float(np.linalg.norm(clipped)), 1e-9), np.float32)


def alike_pairs(prints: NDArray[np.float32]) -> dict[tuple[int, int], float]:
    """Returns the pairs of rows that are one picture, with their correlation.

    A large set is halved along random directions, several times over, and may lose a pair.
    """
    rng = np.random.default_rng(0)
    pairs = {}
    for _ in range(_ROUNDS if len(prints) > _COMPARED_TOGETHER else 1):
        buckets = [np.arange(len(prints))]
        while len(buckets[0]) > _COMPARED_TOGETHER:
            along = prints @ rng.standard_normal(prints.shape[1], np.float32)
            buckets = [h for b in buckets for h in np.array_split(b[np.argsort(along[b])], 2)]
        for rows in map(np.sort, buckets):
            likeness = np.tril(prints[rows] @ prints[rows].T, -1)
            # Each copy is paired with one earlier row, so n copies make n − 1 pairs and not n².
            for later in np.flatnonzero(likeness.max(axis=1) >= SAME_PICTURE):
                earlier = likeness[later].argmax()
                pairs[int(rows[earlier]), int(rows[later])] = float(likeness[later, earlier])
    return pairs
