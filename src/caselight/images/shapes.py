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
    # As one line, with a blank after each row, the mask is a list of runs.
    width = mask.shape[1] + 1
    line = np.column_stack([mask, np.zeros(len(mask), bool)]).ravel()
    edges = np.flatnonzero(np.diff(line, prepend=False))
    starts, ends = edges[::2], edges[1::2]
    above = ends.searchsorted(starts - width, "right"), starts.searchsorted(ends - width)
    if np.less(*above)[1:].all():  # each run hangs from an earlier one
        return mask
    links = ((run, n) for run, some in enumerate(map(range, *above)) for n in some)
    patches = np.array(first_linked(len(starts), links))
    is_kept = patches == np.bincount(patches, ends - starts).argmax()
    line[line] = is_kept.repeat(ends - starts)
    return line.reshape(-1, width)[:, :-1]


def convex_outline(patch: Mask) -> NDArray[np.float64]:
    """Returns the (x, y) corners of one patch's convex hull, clockwise."""
    rows = np.flatnonzero(patch.any(axis=1))
    first = patch[rows].argmax(axis=1)
    last = patch.shape[1] - patch[rows, ::-1].argmax(axis=1)
    lines = np.append(rows, rows[-1] + 1)
    # Between two rows of pixels, the wider counts.
    left = np.minimum(np.append(first[0], first), np.append(first, first[-1]))
    right = np.maximum(np.append(last[0], last), np.append(last, last[-1]))
    down, up = _jutting(right, lines, 1), _jutting(left, lines, -1)[::-1]
    return np.array(_turning_right(down) + _turning_right(up), np.float64)


def _jutting(edge: NDArray[np.intp], lines: NDArray[np.intp], outwards: int) -> list[_Point]:
    """Returns an edge's ends, and the points beyond their two neighbours. No other is a corner."""
    kept = np.concatenate([[True], np.diff(edge, 2) * outwards < 0, [True]])
    return list(zip(edge[kept].tolist(), lines[kept].tolist(), strict=True))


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
