"""Putting images on the worklist, grouped into visits. It needs no model."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import sqlalchemy as sa

from caselight.clinic.worklist.editing import finish_change, grade_in_keywords
from caselight.clinic.worklist.identity import held_twice
from caselight.domain.progress import Progress, silent
from caselight.domain.record import Record
from caselight.domain.scale import Scale
from caselight.domain.visit import Visit, VisitState, joined_record
from caselight.intake.batches import checked_batches
from caselight.intake.entry import Entry, LeftOut
from caselight.store.access_log import log, now
from caselight.store.room_schema import left_out, visits
from caselight.store.store import Store
from caselight.store.visits import (
    count_visits,
    delete_visit,
    insert_image,
    insert_visit,
    list_visits,
    mark_due,
    patients_with_image,
    record_columns,
    update_image,
    update_visit,
    visits_with_image,
)

MOST_IMAGES_IN_A_VISIT = 100
_LOOK_BACK = 5
# One transaction takes this much at most, so that the doctors' edits never wait long.
_BATCH_IMAGES = 16
_BATCH_BYTES = 16 * 2**20


@dataclass
class Queued:
    images: int = 0
    visits: set[int] = field(default_factory=set)
    """The visits that were made or added to."""
    already: list[str] = field(default_factory=list)
    """The sources whose image was on the worklist before."""
    left_out: list[LeftOut] = field(default_factory=list)


def queue(
    store: Store, items: Sequence[Entry | LeftOut], by: str, progress: Progress = silent
) -> Queued:
    """When this returns, each image is on disk and in a visit, or listed with its cause.

    Images of one patient and one date share a visit, as do the frames of one video. Undated images
    do so only where they came together, and images with no patient never do.
    """
    placer = _Placer(store.scale, by)
    done = 0
    for batch in checked_batches(items, _BATCH_IMAGES, _BATCH_BYTES):
        with store.database.write() as db:
            for item in batch:
                if isinstance(item, LeftOut):
                    placer.leave_out(db, item)
                else:
                    # Inside the transaction, so that `erase` cannot take the file for litter.
                    placer.place(db, item[0], store.images.put(item[1]))
        done += len(batch)
        progress("Queueing images", done, len(items))
    return placer.result


class _Placer:
    def __init__(self, scale: Scale | None, by: str) -> None:
        self.result = Queued()
        self._scale, self._by = scale, by
        self._videos: dict[tuple[Path, Record], int] = {}

    def leave_out(self, db: sa.Connection, item: LeftOut) -> None:
        row = {"at": now(), "source": item.source, "where": item.where, "cause": item.cause}
        db.execute(sa.insert(left_out), row)
        self.result.left_out.append(item)

    def place(self, db: sa.Connection, entry: Entry, image: str) -> None:
        owners = patients_with_image(db, image)
        if entry.record.patient in owners or (owners and entry.record.patient is None):
            self.result.already.append(entry.source)
            return
        visit = self._assign_waiting(db, entry, image) or self._insert(db, entry, image)
        if visit not in self.result.visits:
            log(db, self._by, "queued", f"visit {visit}")
        self.result.images += 1
        self.result.visits.add(visit)

    def _insert(self, db: sa.Connection, entry: Entry, image: str) -> int:
        visit = self._visit_for(db, entry)
        added = insert_image(db, visit, image, entry.source, entry.record.eye, entry.keywords)
        if grade := grade_in_keywords(entry.keywords, self._scale):
            update_image(db, added, chosen=True, chosen_grade=grade)
        finish_change(db, visit, None, self._scale)
        return visit

    def _assign_waiting(self, db: sa.Connection, entry: Entry, image: str) -> int | None:
        """An image that waits unassigned, and comes again with its patient, stays one image."""
        for visit in visits_with_image(db, image):
            if visit.record.patient is not None or visit.state != VisitState.OPEN:
                continue
            waiting = next(one for one in visit.images if one.image == image)
            record = joined_record(visit.record, entry.record)
            eyes_agree = len({waiting.eye, entry.record.eye} - {None}) <= 1
            if record and eyes_agree and not held_twice(db, visit, record.patient):
                eye, keywords = waiting.eye or entry.record.eye, waiting.keywords or entry.keywords
                update_image(db, waiting.id, eye=eye, keywords=keywords)
                grade = grade_in_keywords(keywords, self._scale)
                if grade and not waiting.chosen:
                    update_image(db, waiting.id, chosen=True, chosen_grade=grade)
                return self._assign(db, visit, record)
        return None

    def _assign(self, db: sa.Connection, visit: Visit, record: Record) -> int:
        target = self._open_visit(db, record) or visit.id
        for image in visit.images:
            update_image(db, image.id, visit_id=target)
            mark_due(db, image)
        if target == visit.id:
            # As a person's edit, so that a doctor who has it open cannot miss the new patient.
            finish_change(db, target, self._by, self._scale, **record_columns(record))
        else:
            delete_visit(db, visit.id)
            log(db, self._by, f"joined visit {visit.id} to", f"visit {target}")
            finish_change(db, target, None, self._scale)
        return target

    def _visit_for(self, db: sa.Connection, entry: Entry) -> int:
        video = entry.video and (entry.video, entry.record)
        if video in self._videos:
            still_open = (visits.c.id == self._videos[video]) & (visits.c.edited_revision == 0)
            if count_visits(db, still_open):
                return self._videos[video]
        visit = self._open_visit(db, entry.record) or insert_visit(db, entry.record)
        if video:
            self._videos[video] = visit
        return visit

    def _open_visit(self, db: sa.Connection, record: Record) -> int | None:
        """The patient's visit of that day, with its blanks filled from the record."""
        if record.patient is None:
            return None
        theirs = (visits.c.patient == record.patient) & (visits.c.date == record.date)
        for visit in list_visits(db, theirs, order=[visits.c.id.desc()], limit=_LOOK_BACK):
            has_room = visit.state == VisitState.OPEN and len(visit.images) < MOST_IMAGES_IN_A_VISIT
            together = record.date is not None or visit.id in self.result.visits
            if has_room and together and (joined := joined_record(visit.record, record)):
                update_visit(db, visit.id, None, **record_columns(joined))
                return visit.id
        return None
