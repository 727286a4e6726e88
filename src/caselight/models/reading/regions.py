"""The cases that have the like of a marked region.

Nothing is stored for this. The extremes in each case's cached vector say which cases can have such
a place, and only the likeliest of those are then looked at place by place.
"""

from collections.abc import Sequence
from functools import lru_cache, partial
from pathlib import Path
from threading import Lock
from typing import NamedTuple

import numpy as np
from PIL import Image

from caselight.domain.case import Case
from caselight.domain.errors import InvalidValueError, UnreadableError
from caselight.domain.hashing import content_hash
from caselight.domain.identity import Identity
from caselight.domain.places import Box, SimilarRegion, SimilarRegions
from caselight.features.base import Extractor
from caselight.features.dino import Dino
from caselight.features.looks import Looker, Looks, PixelLooker, TokenLooker
from caselight.features.vit import Array
from caselight.features.workers import in_threads
from caselight.images.decode import decode, read_file
from caselight.images.field import blank_outside_field, find_field
from caselight.models.extraction import extract
from caselight.models.feature_source import FeatureSource
from caselight.models.reading.case_extremes import CaseExtremes
from caselight.models.reading.neighbours import SHOWN, of_other_people
from caselight.models.same_picture import PictureDigest
from caselight.store.store import Store

_LOOKED_AT = 20
_LOOKS_KEPT = 100  # half a megabyte each
_LARGEST_SHARE = 0.5
_FINE = "dinov2-small-fine"


class _Marked(NamedTuple):
    box: Box
    """In fractions of the field of view."""
    direction: Array
    """The unit vector in which it differs from the rest of its picture."""
    standing: Array
    """The same in standard deviations, as weights for a case's extremes."""


class RegionSearch:
    """It is safe to share between threads."""

    def __init__(self, store: Store, extractors: Sequence[Extractor], features: FeatureSource):
        """`extractors` are those whose features of the cases are cached."""
        self._store, self._features = store, features
        self._looker = _looker(extractors, features)
        self._extremes = CaseExtremes(store, self._looker, features)
        self._looks_of = lru_cache(_LOOKS_KEPT)(self._look_at)
        self._searching = Lock()  # one search takes every core

    def find(self, file: Path, region: Box, patient: Identity) -> SimilarRegions:
        """Returns cases of people who are surely not the patient, nor anyone with this picture."""
        content = read_file(file)
        marked = self._marked(decode(content, self._looker.decoded_side), region)
        digest = extract([digester := PictureDigest()], content)[digester].vector.tobytes()
        with self._searching:
            waiting = self._extremes.catch_up()
            ranked = self._extremes.ranked(marked.standing)
            cases = self._of_others(ranked, content_hash(content), digest, patient)
            matches = [each for each in in_threads(partial(self._match, marked), cases) if each]
        return SimilarRegions(sorted(matches, key=lambda each: -each.similarity)[:SHOWN], waiting)

    def _marked(self, picture: Image.Image, region: Box) -> _Marked:
        box = region.within(_field_of(picture)).clipped()
        if box.width * box.height > _LARGEST_SHARE:
            raise InvalidValueError(
                "The region is more than half of the field of view. Mark a smaller one."
            )
        views = self._looker.views(picture)
        cover = np.concatenate([view.cover(box) for view in views])
        if not (cover.any() and _is_lit(picture, region)):
            raise InvalidValueError(
                "The region lies outside the part of the picture that the model reads. "
                "Mark one nearer the centre."
            )
        values = np.concatenate([view.values for view in views])
        mean = cover @ values / cover.sum()
        standing = mean / np.maximum(values.std(axis=0), 1e-6)
        direction = mean / max(np.linalg.norm(mean), np.float32(1e-9))
        return _Marked(box, direction, np.concatenate([standing, -standing]).clip(0) ** 2)

    def _of_others(
        self, ranked: list[int], image: str, digest: bytes, patient: Identity
    ) -> list[Case]:
        """Returns the first cases that may be shown, each picture once."""
        chosen: dict[bytes | str, Case] = {}
        with self._store.read() as db:
            copies = db.cases.by_id(self._extremes.showing(digest)).values()
            twins = [*db.cases.of_image(image), *copies]
            own = [patient, *(case.record.identity for case in twins)]
            barred = {case.id for case in twins}
            barred.update(db.cases.ids_under([each.patient for each in own if each.patient]))
            ranked = [id_ for id_ in ranked if id_ not in barred]
            for start in range(0, len(ranked), 4 * _LOOKED_AT):
                found = db.cases.by_id(ids := ranked[start : start + 4 * _LOOKED_AT])
                for case in of_other_people(own, [found[id_] for id_ in ids if id_ in found]):
                    chosen.setdefault(self._extremes.picture_of(case.id), case)
                if len(chosen) >= _LOOKED_AT:
                    break
        return list(chosen.values())[:_LOOKED_AT]

    def _look_at(self, image: str) -> tuple[Box, Looks]:
        picture = decode(read_file(self._features.file_of(image)), self._looker.decoded_side)
        return _field_of(picture), self._looker.looks(picture)

    def _match(self, marked: _Marked, case: Case) -> SimilarRegion | None:
        try:
            field, looks = self._looks_of(case.image)
        except UnreadableError:  # `info --verify` and `train` name these
            return None
        similarity, box = looks.likest(marked.direction, marked.box)
        edges = (round(edge, 4) for edge in box.out_of(field).clipped())
        return SimilarRegion(case.id, case.grade, Box(*edges), round(similarity, 4))


def _looker(extractors: Sequence[Extractor], features: FeatureSource) -> Looker:
    """A library that has DINOv2's weights uses them, and no other is made to fetch them."""
    dinos = sorted((e for e in extractors if isinstance(e, Dino)), key=lambda each: each.side)
    if not dinos:
        return PixelLooker()
    fine = dinos[-1] if dinos[-1].name == _FINE else features.extractor(_FINE)
    assert isinstance(fine, Dino)
    return TokenLooker(fine, dinos[-1])


def _field_of(picture: Image.Image) -> Box:
    return Box(*find_field(picture).box((1, 1)))


def _is_lit(picture: Image.Image, region: Box) -> bool:
    left, top, right, bottom = np.multiply(region, picture.size * 2)
    part = blank_outside_field(picture).crop((left // 1, top // 1, right // 1 + 1, bottom // 1 + 1))
    return part.getbbox() is not None
