"""The nearest cases, among those in use now: one signed after the training counts at once."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from threading import Lock

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from caselight.domain.case import Case
from caselight.domain.progress import Progress, silent
from caselight.domain.reading import Neighbour
from caselight.grading.nearest import NearestIndex
from caselight.models.case_features import case_features, joined_vectors
from caselight.models.damage import DamagedImagesError, despite_damage
from caselight.models.model import Model
from caselight.store.case_watch import CaseWatch
from caselight.store.cases import cases_by_id, cases_of_image
from caselight.store.schema import cases as case_rows
from caselight.store.store import Store

SHOWN = 5
_MOST_NEWCOMERS = 200  # a bulk import waits for the next training, or reading would wait for it
_PLACED_TOGETHER = 5000
_MOST_TWINS, _CLOSE = 10, 0.01

Ids = NDArray[np.int64]


@dataclass(frozen=True)
class Query:
    place: NDArray[np.floating]
    kind: NDArray[np.float16]
    image: str
    patient: str | None
    runner_up: str | None


@dataclass(frozen=True)
class Found:
    nearest: tuple[Neighbour, ...]
    runner_up: Neighbour | None
    twins: list[Case]
    """Cases that are this very picture."""


class Neighbours:
    """Safe to share between threads."""

    def __init__(self, store: Store, model: Model) -> None:
        self._store, self._model = store, model
        self._distance = model.grader.grader.distance if model.grader else "cosine"
        self._learnt = model.case_ids, NearestIndex(model.places, self._distance)
        self.progress: Progress = silent
        """Told when cases added since the training need their features."""
        self._watch = CaseWatch(int(model.case_ids.max()))
        self._new_places: dict[int, NDArray[np.float32]] = {}
        self._placing = Lock()

    def find(self, query: Query) -> Found:
        """Other people's cases: not the patient's, nor those of anyone who has this picture."""
        with self._store.database.read() as db:
            eligible, indexes = self._current(db)

            def nearest(count: int, allowed: NDArray[np.bool_]) -> list[tuple[Case, float]]:
                gaps: dict[int, float] = {}
                for ids, index in indexes:
                    [(rows, found)] = index.search(query.place[None], count, allowed[ids])
                    gaps.update(zip(ids[rows].tolist(), found.tolist(), strict=True))
                cases = cases_by_id(db, gaps)  # without any that was erased meanwhile
                return [(cases[id_], gaps[id_]) for id_ in sorted(cases, key=gaps.__getitem__)][
                    :count
                ]

            twins = {case.id: case for case in cases_of_image(db, query.image)}
            for case, gap in nearest(_MOST_TWINS, eligible):
                if gap < _CLOSE and self._same_picture(case, query):
                    twins[case.id] = case
            patients = {query.patient, *(case.record.patient for case in twins.values())} - {None}
            theirs = sa.select(case_rows.c.id).where(case_rows.c.patient.in_(patients))
            eligible[[*twins, *db.scalars(theirs)]] = False
            rivals = []
            if query.runner_up:
                rivals = nearest(
                    1, eligible & self._watch.of_grade(query.runner_up)[: len(eligible)]
                )
            return Found(
                tuple(_neighbour(*pair) for pair in nearest(SHOWN, eligible)),
                _neighbour(*rivals[0]) if rivals else None,
                list(twins.values()),
            )

    def map(self) -> dict[int, tuple[float, float]]:
        """The two directions in which the cases differ most, each from 0 to 1."""
        with self._store.database.read() as db:
            eligible, indexes = self._current(db)
        ids = np.concatenate([ids[eligible[ids]] for ids, _ in indexes])
        points = np.concatenate([index.points[eligible[ids]] for ids, index in indexes])
        if len(ids) == 0:
            return {}
        # Padded, since the Fisher space of two grades has only one direction.
        centred = np.pad(points - points.mean(axis=0), ((0, 0), (0, 1)))
        flat = centred @ np.linalg.eigh(centred.T @ centred)[1][:, :-3:-1]
        flat = (flat - flat.min(axis=0)) / np.maximum(np.ptp(flat, axis=0), 1e-9)
        return dict(zip(ids.tolist(), map(tuple, flat.round(4).tolist()), strict=True))

    def _current(
        self, db: sa.Connection
    ) -> tuple[NDArray[np.bool_], list[tuple[Ids, NearestIndex]]]:
        """Whether each case id can be a nearest case, and the indexes with their ids."""
        self._watch.catch_up(db)
        eligible = self._watch.graded() if self._model.grader else self._watch.in_use()
        if self._model.number is None:  # a fold of an evaluation: the other cases are its test
            return eligible, [self._learnt]
        unplaced = eligible.copy()
        unplaced[self._model.case_ids] = False
        newcomers = np.flatnonzero(unplaced)[-_MOST_NEWCOMERS:].tolist()
        with self._placing:
            if cases := list(cases_by_id(db, set(newcomers) - self._new_places.keys()).values()):
                with suppress(DamagedImagesError):  # `info --verify` and `train` name these
                    despite_damage(cases, self._place)
            placed = {id_: self._new_places[id_] for id_ in newcomers if id_ in self._new_places}
        if not placed:
            return eligible, [self._learnt]
        index = NearestIndex(np.stack(list(placed.values())), self._distance)
        return eligible, [self._learnt, (np.array(list(placed)), index)]

    def _place(self, cases: Sequence[Case]) -> None:
        places = places_of(self._store, self._model, cases, self.progress)
        self._new_places.update(zip((case.id for case in cases), places, strict=True))

    def _same_picture(self, case: Case, query: Query) -> bool:
        """Files that differ only outside the field of view have the very same features."""
        try:
            kind = case_features(self._store, self._model.extractors["scope"], [case]).kinds[0]
        except DamagedImagesError:
            return False
        return np.array_equal(kind, query.kind)


def places_of(
    store: Store, model: Model, cases: Sequence[Case], progress: Progress = silent
) -> NDArray[np.float32]:
    places = []
    for start in range(0, len(cases), _PLACED_TOGETHER):
        some = cases[start : start + _PLACED_TOGETHER]
        vectors = joined_vectors(store, model.grading_extractors, some, progress)
        kinds = case_features(store, model.extractors["scope"], some).kinds
        places.append(model.place(vectors, kinds))
    return np.concatenate(places).astype(np.float32)


def _neighbour(case: Case, distance: float) -> Neighbour:
    return Neighbour(case.id, case.source, case.record.patient, case.grade, round(distance, 4))
