"""The measures that quality is judged by, of a picture and of spoilt copies of it.

They are extractors, so that they are cached, shared out and erased as all features are.
"""

import zlib
from collections.abc import Callable
from functools import partial

import numpy as np
from PIL import Image

from caselight.domain.quality import Fault
from caselight.features.base import SHARED_DECODED_SIDE, Extractor, Features
from caselight.features.pixels import Pixels
from caselight.images.clarity import clarity_of
from caselight.images.spoiling import Spoiler, from_another_camera

TRIED_STRENGTHS = (0.2, 0.4)


class Clarity(Pixels):
    name = "clarity"

    def __init__(self) -> None:
        super().__init__(crop=True)
        self.key = f"{self.name}-1"

    @property
    def cache_key(self) -> str:
        return f"{self.key}-{self.decoded_side}"

    @property
    def decoded_side(self) -> int:
        return SHARED_DECODED_SIDE

    def extract(self, picture: Image.Image) -> Features:
        return Features.only(clarity_of(picture))

    def recipe(self) -> Callable[[], Extractor]:
        return type(self)


class SpoiltClarity(Clarity):
    """Its vector has a row for each fault, and one for none: a strength, and then the measures."""

    name = "spoilt-clarity"

    def extract(self, picture: Image.Image) -> Features:
        picture, random = _to_spoil(picture, 420)
        recoloured = from_another_camera(picture, random)
        spoiler = Spoiler(recoloured if random.random() < 0.5 else picture, random)
        strengths = random.random(len(Fault)).tolist()
        copies = [*map(spoiler.spoil, Fault, strengths), recoloured]
        return Features.only(np.column_stack([[*strengths, 0], [*map(clarity_of, copies)]]))


class SpoiltFeatures(Pixels):
    """Its vector holds another extractor's, for each fault at each of `TRIED_STRENGTHS`."""

    def __init__(self, seeing: Extractor) -> None:
        super().__init__(crop=True)
        self._seeing, self.side = seeing, seeing.side
        self.name, self.key = f"spoilt {seeing.name}", f"spoilt-1-{seeing.cache_key}"

    def extract(self, picture: Image.Image) -> Features:
        spoiler = Spoiler(*_to_spoil(picture, 3 * self.decoded_side // 2))
        copies = [[spoiler.spoil(fault, each) for each in TRIED_STRENGTHS] for fault in Fault]
        return Features.only([[self._seeing.extract(c).vector for c in row] for row in copies])

    def recipe(self) -> Callable[[], Extractor]:
        return partial(_spoilt_features, self._seeing.recipe())


def _spoilt_features(seeing: Callable[[], Extractor]) -> Extractor:
    return SpoiltFeatures(seeing())


def _to_spoil(picture: Image.Image, longest: int) -> tuple[Image.Image, np.random.Generator]:
    """Returns a copy that is quick to spoil, and draws that are always the same for it."""
    picture = picture.copy()
    picture.thumbnail((longest, longest))
    return picture, np.random.default_rng(zlib.crc32(picture.tobytes()))
