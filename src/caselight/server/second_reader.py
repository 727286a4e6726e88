"""The current model at work on the worklist: in the background, and at once for an open visit."""

import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import sqlalchemy as sa
from PIL import Image

from caselight.clinic.worklist.editing import EDITABLE, finish_change, grade_in_keywords, image_of
from caselight.domain.errors import CaselightError, NotFoundError
from caselight.domain.reading import Neighbour, Reading
from caselight.domain.visit import Visit, VisitImage, VisitState
from caselight.intake.entry import Entry
from caselight.models.model import load_model
from caselight.models.reading.reader import Reader
from caselight.server.faults import explain
from caselight.store.room_schema import visit_images, visits
from caselight.store.store import Store
from caselight.store.visits import get_visit, set_reading

DUE = visit_images.c.due.is_(True) & sa.exists().where(
    visits.c.id == visit_images.c.visit_id, visits.c.state.in_(EDITABLE)
)
"""Picks the images that wait for the model."""

_LOOK_SECONDS = 1.0  # other processes queue images too
_RETRY_SECONDS = 30.0
_MOST_SENTENCES_KEPT = 200


class SecondReader:
    def __init__(self, store: Store) -> None:
        self.problem: str | None = None
        """Why the model could not read lately. The doctors work on without it."""
        self._store = store
        self._loaded: tuple[int, Reader] | None = None
        self._loading = threading.Lock()
        # So that a request and the background never read one visit twice over.
        self._visit_locks = [threading.Lock() for _ in range(64)]
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()

    def catch_up(self, visit_id: int) -> None:
        """Read and draft what is due in one visit. The doctor's own words are never touched."""
        if self._store.models.current() is None:
            return
        with self._visit_locks[visit_id % len(self._visit_locks)]:
            with self._store.database.read() as db:
                visit = get_visit(db, visit_id)
            for image in visit.images:
                if image.due and visit.state in EDITABLE and not self._stopping.is_set():
                    self._keep(visit, image, self._read(visit, image))

    def nearest(
        self, visit: Visit, image: VisitImage
    ) -> tuple[tuple[Neighbour, ...], Neighbour | None]:
        """As the library is now, and the nearest case of the second most likely grade."""
        return self._reader().nearest(self._entry(visit, image))

    def heat_map(self, image: VisitImage) -> Image.Image:
        if image.grade is None:
            raise CaselightError("A heat map shows where a grade is seen. Choose a grade first.")
        return self._reader().heat_map(self._store.images.path(image.image), image.grade)

    def in_scope(self, picture: Image.Image) -> bool:
        """For choosing a video's frames. Without a model, any will do."""
        if self._store.models.current() is None:
            return True
        return self._reader().in_scope(picture)

    def case_map(self) -> dict[int, tuple[float, float]]:
        return self._reader().case_map()

    def _run(self) -> None:
        while not self._stopping.is_set():
            self._read_all_due()
            self._stopping.wait(_RETRY_SECONDS if self.problem else _LOOK_SECONDS)

    def _read_all_due(self) -> None:
        """One visit that fails must not hold up the others, nor end the thread."""
        problem = None
        try:
            for visit_id in self._due_visits():
                try:
                    with suppress(NotFoundError):  # joined or erased meanwhile
                        self.catch_up(visit_id)
                except Exception as error:
                    problem = self.problem = problem or explain(error)
        except Exception as error:
            problem = explain(error)
        self.problem = problem

    def _due_visits(self) -> Iterator[int]:
        if self._store.models.current() is None:
            return
        self._reader()  # loaded now, so that no doctor waits for it
        query = sa.select(visit_images.c.visit_id).where(DUE).order_by(visit_images.c.id)
        with self._store.database.read() as db:
            due = dict.fromkeys(db.scalars(query))
        for visit_id in due:
            if self._stopping.is_set():
                return
            yield visit_id

    def _reader(self) -> Reader:
        with self._loading:
            number = self._store.models.current()
            if number is None:
                raise CaselightError(
                    "This library has no model yet. Train one on its Library page."
                )
            if self._loaded is None or self._loaded[0] != number:
                self._loaded = number, Reader(self._store, load_model(self._store, number))
                self._mark_outdated(number)
            return self._loaded[1]

    def _mark_outdated(self, model: int) -> None:
        """After a switch of models, visits that nobody has begun are read again."""
        untouched = sa.select(visits.c.id).where(
            visits.c.state == VisitState.OPEN, visits.c.edited_revision == 0
        )
        outdated = visit_images.c.reading["model"].as_integer() != model
        with self._store.database.write() as db:
            query = sa.update(visit_images).where(visit_images.c.visit_id.in_(untouched), outdated)
            db.execute(query.values(due=True))

    def _read(self, visit: Visit, image: VisitImage) -> Reading:
        reading = self._reader().read_one(self._entry(visit, image), image.chosen_grade)
        if not image.chosen:
            return reading
        if image.chosen_grade is None:  # the doctor withheld the grade, which the draft would state
            reading = replace(reading, draft=None, sentences=(), warnings=())
        scale = self._store.scale
        agreeing = [
            keyword
            for keyword in reading.suggested_keywords
            if grade_in_keywords([keyword], scale) in (None, image.chosen_grade)
        ]
        return replace(reading, suggested_keywords=tuple(agreeing))

    def _keep(self, visit: Visit, image: VisitImage, reading: Reading) -> None:
        """Unless a doctor has meanwhile changed what it was read with."""
        scale = self._store.scale
        with self._store.database.write() as db:
            now = get_visit(db, visit.id)
            latest = image_of(now, image.id)
            unchanged = _inputs(now, latest) == _inputs(visit, image)
            if latest.due and unchanged and now.state in EDITABLE:
                known = {
                    sentence.text: sentence for sentence in (*latest.drafted, *reading.sentences)
                }
                set_reading(db, image.id, reading, list(known.values())[-_MOST_SENTENCES_KEPT:])
                finish_change(db, visit.id, None, scale)

    def _entry(self, visit: Visit, image: VisitImage) -> Entry:
        file = self._store.images.path(image.image)
        return Entry(image.source, file, visit.record_of(image), image.keywords)


def _inputs(visit: Visit, image: VisitImage) -> tuple[object, ...]:
    return visit.record_of(image), image.keywords, image.chosen, image.chosen_grade
