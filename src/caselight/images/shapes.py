"""Shapes in a small mask. SciPy has all these, but importing it takes as long as a reading."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from caselight.domain.links import first_linked

Mask = NDArray[np.bool_]
_Point = tuple[int, int]


def dilated(mask: Mask, width: int) -> Mask:
    """Marks each pixel that has a marked one in the square around it, of this odd width."""
    grown = mask.copy()
    for lines in (grown, grown.T):
        for _ in range(width // 2):
            lines[1:] |= lines[:-1]
            lines[:-1] |= lines[1:]
    return grown


def eroded(mask: Mask, width: int) -> Mask:
    return ~dilated(~mask, width)


def largest_patch(mask: Mask) -> Mask:
    """Keeps the largest set of pixels that touch by their sides, and of equals the first."""
    if not mask.any():
        return mask
    begins = np.diff(mask, prepend=False) & mask
    runs = begins.cumsum().reshape(mask.shape) - 1
    touching = mask[:-1] & mask[1:] & (begins[:-1] | begins[1:])
    links = zip(runs[:-1][touching].tolist(), runs[1:][touching].tolist(), strict=True)
    patches = np.array(first_linked(int(begins.sum()), links))[runs]
    return np.asarray(mask & (patches == np.bincount(patches[mask]).argmax()))


def convex_outline(patch: Mask) -> NDArray[np.float64]:
    """Returns the (x, y) corners of one patch's convex hull, clockwise."""
    rows = np.flatnonzero(patch.any(axis=1))
    first = patch[rows].argmax(axis=1)
    last = patch.shape[1] - patch[rows, ::-1].argmax(axis=1)
    lines = [*rows.tolist(), int(rows[-1]) + 1]
    # Between two rows of pixels, the wider counts.
    left = np.minimum(np.r_[first[0], first], np.r_[first, first[-1]]).tolist()
    right = np.maximum(np.r_[last[0], last], np.r_[last, last[-1]]).tolist()
    down, up = zip(right, lines, strict=True), zip(left[::-1], lines[::-1], strict=True)
    return np.array(_turning_right(down) + _turning_right(up), np.float64)


def _turning_right(points: Iterable[_Point]) -> list[_Point]:
    """Returns the points at which a taut string along them bends (Andrew's monotone chain)."""
    kept: list[_Point] = []
    for x, y in points:
        while len(kept) > 1:
            (from_x, from_y), (by_x, by_y) = kept[-2:]
            if (by_x - from_x) * (y - from_y) > (by_y - from_y) * (x - from_x):
                break
            kept.pop()
        kept.append((x, y))
    return kept
