"""Each case's extreme features, in memory: what its picture shows somewhere, if not where."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from caselight.domain.case import Case
from caselight.features.looks import Looker
from caselight.features.vit import Array
from caselight.grading.base import in_blocks, widened
from caselight.models.damage import DamagedImagesError, despite_damage
from caselight.models.feature_source import FeatureSource
from caselight.models.reading.case_watch import CaseWatch
from caselight.store.store import Store

_MOST_CASES = 20_000  # 3 kB each
_MOST_COMPUTED = 50  # at one search, which would otherwise wait for a whole bulk import
_TOGETHER = 1000


class CaseExtremes:
    """It follows the latest cases that are in use. One thread at a time may call it."""

    def __init__(self, store: Store, looker: Looker, features: FeatureSource) -> None:
        self._store, self._looker, self._features = store, looker, features
        self._watch = CaseWatch(0)
        self._extremes: dict[int, NDArray[np.float16]] = {}
        self._pictures: dict[int, bytes | str] = {}
        self._damaged: set[int] = set()
        self._ids: list[int] = []

    def catch_up(self) -> int:
        """Takes in new cases, and returns how many of them must wait for a later call."""
        with self._store.read() as db:
            self._watch.catch_up(db)
        ids = np.flatnonzero(self._watch.in_use())[-_MOST_CASES:].tolist()
        new = [id_ for id_ in ids if id_ not in self._extremes and id_ not in self._damaged]
        uncached: list[Case] = []
        for start in range(0, len(new), _TOGETHER):
            with self._store.read() as db:
                cases = db.cases.by_id(new[start : start + _TOGETHER]).values()
            uncached += self._take_cached(sorted(cases, key=lambda case: case.id))
        if latest := uncached[-_MOST_COMPUTED:]:
            with suppress(DamagedImagesError):  # `info --verify` and `train` name these
                despite_damage(latest, self._compute)
            self._damaged |= {case.id for case in latest} - self._extremes.keys()
        self._ids = [id_ for id_ in ids if id_ in self._extremes]
        return len(uncached) - len(latest)

    def ranked(self, weights: Array) -> list[int]:
        """Returns the case ids, first those whose extremes stand out most by these weights."""
        if not self._ids:
            return []
        extremes = np.stack([self._extremes[id_] for id_ in self._ids])
        spread = widened(extremes[:: len(extremes) // _TOGETHER + 1]).std(axis=0)
        weights = weights / np.maximum(spread, 1e-3)
        scores = np.concatenate([widened(rows) @ weights for rows in in_blocks(extremes)])
        return [self._ids[row] for row in np.argsort(-scores, kind="stable")]

    def picture_of(self, case: int) -> bytes | str:
        return self._pictures[case]

    def showing(self, picture: bytes) -> list[int]:
        return [case for case, its in self._pictures.items() if its == picture]

    def _take_cached(self, cases: list[Case]) -> list[Case]:
        """Returns the cases that the cache does not hold."""
        cache, images = self._features.cache, [case.image for case in cases]
        found = cache.get(self._looker.summarised.cache_key, images) if cache else ()
        vectors = {image: arrays["vector"] for image, arrays in found}
        cached = [case for case in cases if case.image in vectors]
        self._keep(cached, [vectors[case.image] for case in cached])
        return [case for case in cases if case.image not in vectors]

    def _compute(self, cases: Sequence[Case]) -> None:
        self._keep(cases, list(self._features.table(self._looker.summarised, cases).vectors))

    def _keep(self, cases: Sequence[Case], vectors: list[NDArray[np.float16]]) -> None:
        for case, vector, picture in zip(
            cases, vectors, self._features.pictures(cases), strict=True
        ):
            self._extremes[case.id] = self._looker.extremes(vector).astype(np.float16)
            self._pictures[case.id] = picture
