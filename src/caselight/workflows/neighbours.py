"""The nearest cases, among those in use now: one signed after the training counts at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from threading import Lock
from typing import Any

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from caselight.domain.case import Case
from caselight.domain.progress import Progress, silent
from caselight.domain.reading import Neighbour
from caselight.grading.nearest import NearestIndex
from caselight.store.cases import cases_by_id, cases_of_image, cases_version
from caselight.store.schema import cases as case_rows
from caselight.store.store import Store
from caselight.workflows.case_features import case_features, joined_vectors
from caselight.workflows.featurize import UnreadableFilesError
from caselight.workflows.model import Model

SHOWN = 5
_MOST_NEWCOMERS = 200  # a bulk import waits for the next training, or reading would wait for it
_PLACED_TOGETHER = 5000
_MOST_TWINS, _CLOSE = 10, 0.01


def places_of(
    store: Store, model: Model, cases: Sequence[Case], progress: Progress = silent
) -> NDArray[np.float32]:
    places = []
    for start in range(0, len(cases), _PLACED_TOGETHER):
        some = cases[start : start + _PLACED_TOGETHER]
        vectors = joined_vectors(store, model.grading_extractors, some, progress)
        places.append(
            model.place(vectors, case_features(store, model.extractors["scope"], some).kinds)
        )
    return np.concatenate(places).astype(np.float32)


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


@dataclass(frozen=True)
class _Snapshot:
    version: object
    ids: NDArray[np.int64]
    grades: NDArray[Any]
    index: NearestIndex


class Neighbours:
    def __init__(self, store: Store, model: Model) -> None:
        self._store, self._model = store, model
        self._snapshot: _Snapshot | None = None
        self._refreshing = Lock()

    def find(self, query: Query) -> Found:
        """Other people's cases: not the patient's, nor those of anyone who has this picture."""
        with self._store.database.read() as db:
            now = self._current(db)

            def nearest(count: int, allowed: NDArray[np.bool_]) -> list[tuple[Case, float]]:
                rows, gaps = now.index.search(query.place[None], count, allowed)[0]
                found = cases_by_id(db, ids := now.ids[rows].tolist())
                return [
                    (found[case_id], float(gap)) for case_id, gap in zip(ids, gaps, strict=True)
                ]

            close = nearest(_MOST_TWINS, np.ones(len(now.ids), bool))
            twins = {case.id: case for case in cases_of_image(db, query.image)}
            twins |= {c.id: c for c, gap in close if gap < _CLOSE and self._same_picture(c, query)}
            patients = {query.patient, *(case.record.patient for case in twins.values())} - {None}
            own = case_rows.c.patient.in_(patients) | case_rows.c.id.in_(twins)
            others = ~np.isin(now.ids, db.scalars(sa.select(case_rows.c.id).where(own)).all())
            rivals = nearest(1, others & (now.grades == query.runner_up)) if query.runner_up else []
            return Found(
                tuple(_neighbour(*pair) for pair in nearest(SHOWN, others)),
                _neighbour(*rivals[0]) if rivals else None,
                list(twins.values()),
            )

    def map(self) -> dict[int, tuple[float, float]]:
        """The two directions in which the cases differ most, each from 0 to 1."""
        with self._store.database.read() as db:
            now = self._current(db)
        if len(now.ids) == 0:
            return {}
        centred = now.index.points - now.index.points.mean(axis=0)
        centred = np.pad(centred, ((0, 0), (0, 1)))  # two grades' Fisher space has one direction
        flat = centred @ np.linalg.eigh(centred.T @ centred)[1][:, :-3:-1]
        flat = (flat - flat.min(axis=0)) / np.maximum(np.ptp(flat, axis=0), 1e-9)
        return dict(zip(now.ids.tolist(), map(tuple, flat.round(4).tolist()), strict=True))

    def _same_picture(self, case: Case, query: Query) -> bool:
        """Files that differ only outside the field of view have the very same features."""
        try:
            kind = case_features(self._store, self._model.extractors["scope"], [case]).kinds[0]
        except UnreadableFilesError:
            return False
        return np.array_equal(kind, query.kind)

    def _current(self, db: sa.Connection) -> _Snapshot:
        version = cases_version(db)
        with self._refreshing:
            if self._snapshot is None or self._snapshot.version != version:
                self._snapshot = self._take_snapshot(db, version)
            return self._snapshot

    def _take_snapshot(self, db: sa.Connection, version: object) -> _Snapshot:
        model = self._model
        query = sa.select(case_rows.c.id, case_rows.c.grade).where(case_rows.c.retired.is_(None))
        if model.grader:
            query = query.where(case_rows.c.grade.is_not(None))
        grades = {row.id: row.grade for row in db.execute(query)}
        kept = np.isin(model.case_ids, list(grades))
        ids, points = model.case_ids[kept], model.places[kept]
        # An unstored model is a fold of an evaluation, and the other cases are its test.
        new_ids = (
            np.setdiff1d(list(grades), ids)[-_MOST_NEWCOMERS:] if model.number else np.empty(0)
        )
        newcomers = list(cases_by_id(db, new_ids.tolist()).values())
        while newcomers:
            try:
                points = np.concatenate([points, places_of(self._store, model, newcomers)])
                ids = np.append(ids, [case.id for case in newcomers])
                break
            except UnreadableFilesError as error:  # `info --verify` and `train` name these
                newcomers = [
                    c for c in newcomers if self._store.images.path(c.image) not in error.files
                ]
        distance = model.grader.grader.distance if model.grader else "cosine"
        labels = np.array([grades[case_id] for case_id in ids.tolist()], dtype=object)
        return _Snapshot(version, ids, labels, NearestIndex(points, distance))


def _neighbour(case: Case, distance: float) -> Neighbour:
    return Neighbour(case.id, case.source, case.record.patient, case.grade, round(distance, 4))
