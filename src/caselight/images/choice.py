"""A few sharp, distinct frames out of many, in memory that does not grow with their number."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

MOST_CHOSEN = 6
_MOST_CANDIDATES = 32
_MOST_CANDIDATE_PIXELS = 70_000_000
_SIDE = 256
_DARK, _GLARE = 25, 245
_LEAST_LIT_SHARE = 0.15
_LEAST_SHARPNESS = 0.1
"""In grey levels. Below it a frame is flat: a lens against the wall, or no signal."""
_SHARE_OF_SHARPEST = 0.5
_LEAST_DIFFERENCE = 0.3
"""Between two frames, as a share of the contrast within one."""


@dataclass(frozen=True)
class Frame:
    at: float
    """Its time, or its number where frames have no times."""
    picture: Image.Image
    sharpness: float
    look: NDArray[np.float32]


def choose_frames(
    frames: Iterable[tuple[float, Image.Image]],
    in_scope: Callable[[Image.Image], bool] | None = None,
) -> list[Frame]:
    """In order of time. Empty where no frame shows anything in scope."""
    chosen: list[Frame] = []
    for frame in sorted(_best_of_each_stretch(frames), key=lambda frame: -frame.sharpness):
        is_blurred = chosen and frame.sharpness < _SHARE_OF_SHARPEST * chosen[0].sharpness
        if is_blurred or len(chosen) == MOST_CHOSEN:
            break
        is_new = all(_difference(frame, other) > _LEAST_DIFFERENCE for other in chosen)
        if is_new and (in_scope is None or in_scope(frame.picture)):
            chosen.append(frame)
    return sorted(chosen, key=lambda frame: frame.at)


def _best_of_each_stretch(frames: Iterable[tuple[float, Image.Image]]) -> Iterable[Frame]:
    """Stretches double in length whenever there are too many, so they cover any video evenly."""
    best: dict[int, Frame] = {}
    stretch = 1

    def offer(place: int, frame: Frame) -> None:
        if place not in best or frame.sharpness > best[place].sharpness:
            best[place] = frame

    for number, (at, picture) in enumerate(frames):
        frame = _measure(at, picture)
        if frame.sharpness >= _LEAST_SHARPNESS:
            offer(number // stretch, frame)
        affordable = _MOST_CANDIDATE_PIXELS // (picture.width * picture.height)
        while len(best) > min(_MOST_CANDIDATES, max(affordable, MOST_CHOSEN)):
            stretch *= 2
            for place in sorted(best):
                offer(place // 2, best.pop(place))
    return best.values()


def _measure(at: float, picture: Image.Image) -> Frame:
    """Sharpness is the mean Laplacian of the lit pixels, between its 60th and 90th percentiles.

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
    look = np.asarray(small.reduce(_SIDE // 16), dtype=np.float32)
    return Frame(at, picture, sharpness, look)


def _difference(one: Frame, other: Frame) -> float:
    """Measured where either is lit, since all frames share their border."""
    lit = np.maximum(one.look, other.look).max(axis=2) > _DARK
    first, second = one.look[lit], other.look[lit]
    contrast = np.abs(first - first.mean(axis=0)).mean()
    return float(np.abs(first - second).mean() / max(contrast, 1))
