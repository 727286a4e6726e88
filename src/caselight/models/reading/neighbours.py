"""The nearest cases, among those in use now: one signed after the training counts at once."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from threading import Lock

import numpy as np
from numpy.typing import NDArray

from caselight.domain.case import Case
from caselight.domain.groups import patient_groups
from caselight.domain.identity import Identity
from caselight.domain.reading import Neighbour
from caselight.grading.base import Matrix
from caselight.models.case_index import CaseIndex
from caselight.models.damage import DamagedImagesError, despite_damage
from caselight.models.extraction import ImageFeatures, extract
from caselight.models.feature_source import FeatureSource
from caselight.models.model import Model
from caselight.models.reading.case_watch import CaseWatch
from caselight.models.same_picture import PictureDigest
from caselight.store.store import Store
from caselight.store.transaction import Transaction

SHOWN = 5
_MOST_NEWCOMERS = 200  # a bulk import waits for the next training, or reading would wait for it
_MOST_TWINS, _CLOSE = 10, 0.01

_Mask = NDArray[np.bool_]
_Ranked = list[tuple[Case, float]]


@dataclass(frozen=True)
class Found:
    nearest: tuple[Neighbour, ...]
    runner_up: Neighbour | None
    twins: list[Case]
    """Cases that are this very picture."""


class Neighbours:
    """It is safe to share between threads."""

    def __init__(self, store: Store, model: Model, features: FeatureSource) -> None:
        self._store, self._model, self._features = store, model, features
        self._watch = CaseWatch(int(model.index.case_ids.max(initial=0)))
        self._newcomers: dict[int, Matrix] = {}
        self._embedding = Lock()

    def find(self, image: ImageFeatures, file: Path, patient: Identity, rival: str | None) -> Found:
        """Returns cases of people who are surely not the patient, nor anyone with this picture."""
        with self._store.read() as db:
            eligible, indexes = self._current(db)
            nearest = partial(_nearest, db, indexes, self._model.predictor.search_embedding(image))
            close = [case for case, gap in nearest(_MOST_TWINS, eligible) if gap < _CLOSE]
            copies = self._copies([case for case in close if case.image != image.image], file)
            twins = db.cases.of_image(image.image) + copies
            own = [patient, *(case.record.identity for case in twins)]
            ids = [each.patient for each in own if each.patient]
            eligible[[*(case.id for case in twins), *db.cases.ids_under(ids)]] = False

            def of_others(count: int, allowed: _Mask) -> list[Neighbour]:
                asked = count
                while True:
                    found = nearest(asked, allowed)
                    others = of_other_people(own, [case for case, _ in found])
                    if len(others) >= count or len(found) < asked:
                        return [_neighbour(*pair) for pair in found if pair[0] in others][:count]
                    asked *= 4

            rivals = []
            if rival:
                rivals = of_others(1, eligible & self._watch.of_grade(rival)[: len(eligible)])
            return Found(tuple(of_others(SHOWN, eligible)), rivals[0] if rivals else None, twins)

    def map(self) -> dict[int, tuple[float, float]]:
        """Returns the two directions in which the cases differ most, each from 0 to 1."""
        with self._store.read() as db:
            eligible, indexes = self._current(db)
        ids = np.concatenate([each.case_ids[eligible[each.case_ids]] for each in indexes])
        points = np.concatenate([each.embeddings[eligible[each.case_ids]] for each in indexes])
        if len(ids) == 0:
            return {}
        # Padded, since the Fisher space of two grades has only one direction.
        centred = np.pad(points - points.mean(axis=0), ((0, 0), (0, 1)))
        flat = centred @ np.linalg.eigh(centred.T @ centred)[1][:, :-3:-1]
        flat = (flat - flat.min(axis=0)) / np.maximum(np.ptp(flat, axis=0), 1e-9)
        return dict(zip(ids.tolist(), map(tuple, flat.round(4).tolist()), strict=True))

    def _current(self, db: Transaction) -> tuple[_Mask, list[CaseIndex]]:
        """Returns whether each case id can be a nearest case, and the indexes that hold them."""
        self._watch.catch_up(db)
        learnt = self._model.index
        eligible = self._watch.graded() if self._model.predictor.grader else self._watch.in_use()
        unindexed = eligible.copy()
        unindexed[learnt.case_ids] = False
        ids = np.flatnonzero(unindexed)[-_MOST_NEWCOMERS:].tolist()
        with self._embedding:
            if cases := list(db.cases.by_id(set(ids) - self._newcomers.keys()).values()):
                with suppress(DamagedImagesError):  # `info --verify` and `train` name these
                    despite_damage(cases, self._embed)
            if not (ids := [id_ for id_ in ids if id_ in self._newcomers]):
                return eligible, [learnt]
            embeddings = np.stack([self._newcomers[id_] for id_ in ids])
        return eligible, [learnt, CaseIndex(np.array(ids), embeddings, learnt.distance)]

    def _embed(self, cases: Sequence[Case]) -> None:
        index = CaseIndex.of(cases, self._model.predictor, self._features)
        self._newcomers.update(zip(index.case_ids.tolist(), index.embeddings, strict=True))

    def _copies(self, cases: list[Case], file: Path) -> list[Case]:
        if not cases or (own := extract([digest := PictureDigest()], file)).unreadable:
            return []
        pictures = zip(cases, self._features.pictures(cases), strict=True)
        return [case for case, picture in pictures if picture == own[digest].vector.tobytes()]


def of_other_people(own: list[Identity], cases: Sequence[Case]) -> list[Case]:
    groups = patient_groups([*own, *(case.record.identity for case in cases)])[len(own) :]
    return [case for case, group in zip(cases, groups, strict=True) if group >= len(own)]


def _nearest(
    db: Transaction, indexes: list[CaseIndex], embedding: Matrix, count: int, allowed: _Mask
) -> _Ranked:
    gaps = {k: v for index in indexes for k, v in index.nearest(embedding, count, allowed).items()}
    cases = db.cases.by_id(gaps)  # without any that was erased meanwhile
    return [(cases[id_], gaps[id_]) for id_ in sorted(cases, key=gaps.__getitem__)][:count]


def _neighbour(case: Case, distance: float) -> Neighbour:
    return Neighbour(case.id, case.source, case.record.patient, case.grade, round(distance, 4))
