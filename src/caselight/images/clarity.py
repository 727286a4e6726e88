"""How much a picture lets one see: its light, its detail, and how evenly those are spread."""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from caselight.domain.odds import softmax
from caselight.images.field import find_field

MEASURES = 32
IS_DETAIL = np.isin(np.arange(MEASURES), range(14, 30))
_MEDIAN_LIGHT, _MEDIAN_GREEN, LARGE_DETAIL, NARROWNESS = 3, 4, 23, 30  # places among the measures
_FAINTEST = 2.3
"""In grey levels. A sharp fundus has about 5, and one behind a dense cataract about 1."""
_DIM = 100
_WIDEST_WHOLE = 1.35
"""Cameras cut their field to about this shape, so that only a narrower one says anything."""
_SIDE = 256
_COARSE = 32
_SECTORS = 8
_BANDS = 4
_GAUSSIAN = softmax(-(np.arange(-2, 3, dtype=np.float32) ** 2) / 2)


def _zones(side: int) -> NDArray[np.intp]:
    """Numbers the sectors of a ring, then the middle. The rim, where the field ends, is -1."""
    y, x = (np.mgrid[:side, :side] + 0.5) / side - 0.5
    sector = (np.arctan2(y, x) / (2 * np.pi) * _SECTORS % _SECTORS).astype(np.intp)
    radius = np.hypot(y, x)
    return np.select([radius < 0.14, radius < 0.42], [_SECTORS, sector], -1)


@cache
def _by_zone(side: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Returns the pixels within the rim, zone by zone, and where each zone starts and ends."""
    zones = _zones(side).ravel()
    order = np.argsort(zones.astype(np.int8), kind="stable")[(zones < 0).sum() :]
    return order, np.searchsorted(zones[order], np.arange(_SECTORS + 2))


def clarity_of(picture: Image.Image) -> NDArray[np.float64]:
    """Returns the measures. They are logarithms, so that a weighted sum can take any ratio."""
    left, top, right, bottom = box = find_field(picture).box(picture.size)
    square = picture.resize((_SIDE, _SIDE), Image.Resampling.BICUBIC, box, reducing_gap=2.0)
    short, long = sorted([right - left, bottom - top])  # a black shadow only narrows the field
    coarse = np.asarray(square.reduce(_SIDE // _COARSE), np.float32)
    green = np.asarray(square.getchannel("G"), np.float32)  # it shows vessels and lesions best
    narrowness = max(long / short, _WIDEST_WHOLE)
    burnt_out = (_inner(green) > 220).mean() + 0.03  # less may be the optic disc
    found = [*(_light(coarse) + 2), *(_detail(green) + 0.1), narrowness, burnt_out]
    return np.asarray(np.log(found))


def is_featureless(measures: NDArray[np.floating]) -> bool:
    """Tells whether even large structures are gone, so that the picture could be of anything."""
    return bool(measures[LARGE_DETAIL] < np.log(_FAINTEST))


def is_dim(measures: NDArray[np.floating]) -> bool:
    return bool(measures[_MEDIAN_LIGHT] < np.log(_DIM))


def contrast(measures: NDArray[np.floating]) -> NDArray[np.floating]:
    """Returns for each row how far large structures stand out, as a share of the light."""
    return np.exp(measures[:, LARGE_DETAIL] - measures[:, _MEDIAN_GREEN])


def _light(coarse: NDArray[np.float32]) -> NDArray[np.float64]:
    inner = np.stack([_inner(coarse[..., channel]) for channel in range(3)])
    channels = inner.max(axis=0), inner[1], inner.min(axis=0)
    levels = np.transpose([_quantiles(each, 0.05, 0.5, 0.95) for each in channels])
    by_zone = _zone_means(inner.mean(axis=0), _COARSE)
    sides = np.convolve(np.tile(by_zone[:_SECTORS], 2), np.ones(3) / 3, "valid")
    evenness = by_zone.min(), by_zone.max(), sides.min(), sides.max(), by_zone[_SECTORS]
    return np.array([*levels.ravel(), *evenness])


def _detail(green: NDArray[np.float32]) -> NDArray[np.float64]:
    """Returns for each size of detail its usual and great strength, and its worst and best part."""
    found = []
    for _ in range(_BANDS):
        smooth = _smoothed(_smoothed(green).T).T
        band = _inner(np.abs(green - smooth))
        by_zone = np.sort(_zone_means(band, len(green)))
        found += [*_quantiles(band, 0.5, 0.95), by_zone[:3].mean(), by_zone[-3:].mean()]
        green = smooth[::2, ::2]
    return np.array(found)


def _smoothed(values: NDArray[np.float32]) -> NDArray[np.float32]:
    """Blurs down the columns, by a Gaussian of one pixel."""
    padded = np.concatenate([values[1::-1], values, values[:-3:-1]])
    return np.asarray(sum(share * padded[n:][: len(values)] for n, share in enumerate(_GAUSSIAN)))


def _inner(square: NDArray[np.float32]) -> NDArray[np.float32]:
    return square.take(_by_zone(len(square))[0])


def _zone_means(inner: NDArray[np.float32], side: int) -> NDArray[np.float64]:
    _, bounds = _by_zone(side)
    return np.asarray(np.add.reduceat(inner, bounds[:-1], dtype=np.float64) / np.diff(bounds))


def _quantiles(values: NDArray[np.float32], *shares: float) -> NDArray[np.float64]:
    """NumPy sorts five times as fast as it finds several quantiles."""
    ranks = np.multiply(shares, len(values) - 1)
    below, above = np.sort(values)[np.array([ranks, ranks + 1], np.intp)]
    return np.asarray(below + (above - below) * (ranks % 1))
