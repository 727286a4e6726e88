"""The current model at work on the worklist: in the background, and at once for an open visit."""

import threading
import time
from collections.abc import Callable, Iterator, Set
from contextlib import suppress

from caselight.domain.errors import CaselightError, NotFoundError
from caselight.domain.reading import Reading
from caselight.domain.visit import EDITABLE, Visit, VisitImage
from caselight.intake.entry import Entry
from caselight.models.reading.reader import Reader
from caselight.models.registry import load_model
from caselight.server.faults import explain
from caselight.store.store import Store

_LOOK_SECONDS = 1.0  # other processes queue images too
_RETRY_SECONDS = 30.0
_MOST_SENTENCES_KEPT = 500
_MOST_STEPS = 10  # in which a visit's readings are stored, since each assesses all of it anew


class SecondReader:
    def __init__(self, store: Store, held: Callable[[], Set[int]] = set) -> None:
        """`held` gives the visits that doctors have open."""
        self.problem: str | None = None
        """Why the model could not read lately. The doctors work on without it."""
        self._store, self._held = store, held
        self._reader: Reader | None = None
        self._failed: set[int | None] = set()
        """The visits that wait for the next try. None stands for all, as where no model loads."""
        self._retry_at = 0.0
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
        """Reads and drafts what is due in one visit. The doctor's own words are never touched."""
        if self._store.current_model is None:
            return
        with self._visit_locks[visit_id % len(self._visit_locks)]:
            with self._store.read() as db:
                visit, is_due = db.visits.get(visit_id), db.visits.is_due(visit_id)
            if not is_due:
                return
            reader = self.reader()
            # A site is predicted from the readings of one model, never of two.
            number, readings = reader.model.number, dict[int, Reading]()
            due = [i for i in visit.images if i.due or not i.reading or i.reading.model != number]
            for image in due:
                if self._stopping.is_set():
                    return
                readings[image.id] = reader.read_stored(self.entry(visit, image))
                if len(readings) * _MOST_STEPS >= len(due) or image is due[-1]:
                    self._keep(visit, readings)
                    readings = {}
            self._read_sites(reader, visit_id)

    def reader(self) -> Reader:
        """Returns the current model's reader. After a switch, untouched visits are read again."""
        with self._loading:
            if (number := self._store.current_model) is None:
                self._reader = None
                raise CaselightError(
                    "This library has no model in use. Train one on its Library page."
                )
            if self._reader is None or self._reader.model.number != number:
                self._reader = Reader(self._store, load_model(self._store, number))
                with self._store.write() as db:
                    db.visits.mark_outdated(number)
            return self._reader

    def entry(self, visit: Visit, image: VisitImage) -> Entry:
        file = self._store.images.path(image.image)
        return Entry(image.source, file, visit.record_of(image))

    def read_all_due(self) -> None:
        """One visit that fails holds up no other, and is tried again a while later."""
        if time.monotonic() >= self._retry_at:
            self._failed.clear()
        elif None in self._failed:
            return
        try:
            for visit_id in self._due_visits():
                try:
                    with suppress(NotFoundError):  # joined or erased meanwhile
                        self.catch_up(visit_id)
                except Exception as error:
                    self._fail(visit_id, error)
        except Exception as error:
            self._fail(None, error)
        if not self._failed:
            self.problem = None

    def _run(self) -> None:
        while not self._stopping.is_set():
            self.read_all_due()
            self._stopping.wait(_LOOK_SECONDS)

    def _fail(self, visit_id: int | None, error: Exception) -> None:
        if not self._failed:
            self._retry_at = time.monotonic() + _RETRY_SECONDS
            self.problem = explain(error, self._store.folder)
        self._failed.add(visit_id)

    def _due_visits(self) -> Iterator[int]:
        """Gives first what doctors have open. An arrival or a switch sets the order anew."""
        planned_for, waiting = None, list[int]()
        while not self._stopping.is_set() and self._store.current_model is not None:
            model, held = self.reader().model.number, self._held()  # so no doctor waits for it
            with self._store.read() as db:
                if (now := (model, held, db.visits.last_ids())) != planned_for:
                    due = (each for each in db.visits.due() if each not in self._failed)
                    planned_for, waiting = now, sorted(due, key=lambda v: v not in held)[::-1]
            if not waiting:
                return
            yield waiting.pop()

    def _keep(self, visit: Visit, readings: dict[int, Reading]) -> None:
        """Stores each image's reading, unless what it was read with has changed meanwhile."""
        with self._store.write() as db:
            now, model = db.visits.get(visit.id), db.settings.model
            then, latest = ({(i.id, i.image, i.eye) for i in v.images} for v in (visit, now))
            unchanged = {image for image, *_ in then & latest} if now.record == visit.record else ()
            kept = {i: r for i, r in readings.items() if i in unchanged and r.model == model}
            if kept and now.state in EDITABLE:
                for image, reading in kept.items():
                    db.visits.set_reading(image, reading)
                db.visits.update(visit.id, edited=False)

    def _read_sites(self, reader: Reader, visit_id: int) -> None:
        """Stores each site's reading. Its fingerprint tells if an edit has overtaken it."""
        with self._store.read() as db:
            visit, protocol = db.visits.get(visit_id), db.settings.protocol
        if any(not i.reading or i.reading.model != reader.model.number for i in visit.images):
            return
        readings = reader.read_sites(visit, protocol)
        new = [s for each in readings.values() if each.draft for s in each.draft.sentences]
        with self._store.write() as db:
            now = db.visits.get(visit_id)
            if readings == now.readings:
                db.visits.reassess(now)
            elif now.state in EDITABLE and reader.model.number == db.settings.model:
                known = tuple({each.text: each for each in (*now.drafted, *new)}.values())
                kept = known[-_MOST_SENTENCES_KEPT:]
                db.visits.update(visit_id, edited=False, readings=readings, drafted=kept)
