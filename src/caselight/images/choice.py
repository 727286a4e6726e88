"""A few distinct frames out of many, in memory that does not grow with their number."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image

MOST_CHOSEN, _MOST_WORST = 6, 3
_MOST_CANDIDATES = 32
_MOST_CANDIDATE_PIXELS = 70_000_000
_SIDE = 256
_DARK, _GLARE = 25, 245
_LEAST_LIT_SHARE = 0.15
_LEAST_SHARPNESS = 0.1
"""The grey levels of detail below which a frame is flat: a lens on the wall, or no signal."""
_SHARE_OF_SHARPEST, _SHARE_FOR_THE_WORST = 0.5, 0.25
_LEAST_DIFFERENCE = 0.3
"""How much two chosen frames must differ, as a share of the contrast within one."""


@dataclass(frozen=True, eq=False)
class Frame:
    at: float
    """Its time, or its number where frames have no times."""
    picture: Image.Image
    sharpness: float
    thumbnail: NDArray[np.float32]


def choose_frames(
    frames: Iterable[tuple[float, Image.Image]],
    in_scope: Callable[[Image.Image], bool] | None = None,
    severity: Callable[[Image.Image], float] | None = None,
) -> list[Frame]:
    """Returns the worst and the sharpest frames in order of time; none if none is in scope."""
    candidates = sorted(_best_of_each_stretch(frames), key=lambda frame: -frame.sharpness)
    is_usable = cache(lambda frame: in_scope is None or in_scope(frame.picture))
    if (sharpest := next(filter(is_usable, candidates), None)) is None:
        return []
    chosen: list[Frame] = []

    def sharp(share: float) -> list[Frame]:
        return [frame for frame in candidates if frame.sharpness >= share * sharpest.sharpness]

    def take(ranked: Iterable[Frame], most: int) -> None:
        for frame in ranked:
            is_new = all(_difference(frame, other) > _LEAST_DIFFERENCE for other in chosen)
            if len(chosen) < most and is_new and is_usable(frame):
                chosen.append(frame)

    # The worst go first, so that a sharper view of the same place cannot push out a lesion.
    if severity:
        found = {frame: severity(frame.picture) for frame in sharp(_SHARE_FOR_THE_WORST)}
        take(sorted(filter(found.get, found), key=lambda frame: -found[frame]), _MOST_WORST)
    take(sharp(_SHARE_OF_SHARPEST), MOST_CHOSEN)
    return sorted(chosen, key=lambda frame: frame.at)


def _best_of_each_stretch(frames: Iterable[tuple[float, Image.Image]]) -> Iterable[Frame]:
    """Returns each stretch's sharpest frame. Stretches double in length when there are too many."""
    best: dict[int, Frame] = {}
    stretch = 1

    def offer(index: int, frame: Frame) -> None:
        if index not in best or frame.sharpness > best[index].sharpness:
            best[index] = frame

    for number, (at, picture) in enumerate(frames):
        frame = _measure(at, picture)
        if frame.sharpness >= _LEAST_SHARPNESS:
            offer(number // stretch, frame)
        affordable = _MOST_CANDIDATE_PIXELS // (picture.width * picture.height)
        while len(best) > min(_MOST_CANDIDATES, max(affordable, MOST_CHOSEN)):
            stretch *= 2
            for index in sorted(best):
                offer(index // 2, best.pop(index))
    return best.values()


def _measure(at: float, picture: Image.Image) -> Frame:
    """Returns the frame with its sharpness: the lit pixels' mean Laplacian, trimmed at both ends.

    A variance would be ruled by the few hard edges of lettering, borders and glare, which are
    as crisp in a blurred frame as in a sharp one.
    """
    small = picture.resize((_SIDE, _SIDE), Image.Resampling.BOX, reducing_gap=2.0)
    grey = np.asarray(small.convert("L"), dtype=np.float32)
    centre = grey[1:-1, 1:-1]
    around = grey[:-2, 1:-1] + grey[2:, 1:-1] + grey[1:-1, :-2] + grey[1:-1, 2:]
    lit = (centre > _DARK) & (centre < _GLARE)
    sharpness = 0.0
    if lit.mean() >= _LEAST_LIT_SHARE:
        detail = np.abs(centre - around / 4)[lit]
        low, high = np.quantile(detail, (0.6, 0.9))
        sharpness = float(detail[(detail >= low) & (detail <= high)].mean())
    thumbnail = np.asarray(small.reduce(_SIDE // 16), dtype=np.float32)
    return Frame(at, picture, sharpness, thumbnail)


def _difference(one: Frame, other: Frame) -> float:
    """Returns how much two frames differ where either is lit, since all share their border."""
    lit = np.maximum(one.thumbnail, other.thumbnail).max(axis=2) > _DARK
    first, second = one.thumbnail[lit], other.thumbnail[lit]
    contrast = np.abs(first - first.mean(axis=0)).mean()
    return float(np.abs(first - second).mean() / max(contrast, 1))
