"""Putting images on the worklist, grouped into visits. It needs no model."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from caselight.clinic.sources import for_library
from caselight.clinic.worklist.editing import set_eye
from caselight.clinic.worklist.identity import held_twice, on_record
from caselight.clinic.worklist.regrouping import take_in
from caselight.clinic.worklist.resending import apply_correction, earlier_copy
from caselight.domain.errors import ConflictError
from caselight.domain.hashing import content_hash
from caselight.domain.progress import Progress, silent
from caselight.domain.record import Record
from caselight.domain.visit import Visit, VisitState, check_date, joined_record, same_visit
from caselight.intake.batches import checked_batches
from caselight.intake.entry import Entry, LeftOut
from caselight.intake.sources import SourceOptions, gather
from caselight.store.store import Store
from caselight.store.transaction import Transaction

MOST_IMAGES_IN_A_VISIT = 100
# One transaction takes this much at most, so that the doctors' edits never wait long.
_BATCH_IMAGES = 16
_BATCH_BYTES = 16 * 2**20


@dataclass
class Queued:
    images: int = 0
    visits: list[int] = field(default_factory=list)
    """The visits that were made or added to."""
    already: list[str] = field(default_factory=list)
    """The sources whose image was on the worklist before."""
    left_out: list[LeftOut] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def queue_sources(
    store: Store, sources: Sequence[Path], options: SourceOptions, progress: Progress = silent
) -> Queued:
    check_date(options.record.date)
    with gather(sources, replace(for_library(store, options), answers=False), progress) as found:
        queued = queue(store, found.items, progress)
    return replace(queued, notes=found.notes + queued.notes)


def queue(store: Store, items: Sequence[Entry | LeftOut], progress: Progress = silent) -> Queued:
    """Puts each image on disk and in a visit, or lists it with its cause.

    Images of one patient and one date share a visit, as do the frames of one video. Undated images
    do so only where they came together, and images with no patient never do.
    """
    placer, done = _Placer(store), 0
    for batch in checked_batches(items, _BATCH_IMAGES, _BATCH_BYTES):
        with store.write() as db:
            for item in batch:
                if isinstance(item, LeftOut):
                    placer.leave_out(db, item)
                else:
                    placer.place(db, *item)
        done += len(batch)
        progress("Queueing images", done, len(items))
    if placer.has_spare_files:
        store.remove_stray_files()
    return replace(placer.result, visits=sorted(placer.visits))


def clear_left_out(store: Store, first: int, last: int) -> None:
    with store.write() as db:
        db.log.add(f"cleared {db.left_out.clear(first, last)} from the list of files left out")


class _Placer:
    def __init__(self, store: Store) -> None:
        self.result, self.visits, self.has_spare_files = Queued(), set[int](), False
        self._images = store.images
        self._videos: dict[tuple[Path | str, Record], int] = {}

    def leave_out(self, db: Transaction, item: LeftOut) -> None:
        db.left_out.add(item.source, item.where, item.cause, item.record.patient)
        self.result.left_out.append(item)

    def place(self, db: Transaction, entry: Entry, content: bytes) -> None:
        image, visit = content_hash(content), None
        if copy := earlier_copy(db, self._images, entry, image):
            if not copy.is_corrected_by(entry.record):
                return self.result.already.append(entry.source)
            try:
                visit = apply_correction(db, copy, entry.record, image)
            except ConflictError as error:
                return self.leave_out(db, entry.left_out(str(error)))
            self.result.notes.append(f"{entry.source} corrects an image of visit {copy.visit.id}.")
            self.has_spare_files = True
        self._images.put(content)  # inside the transaction, or `erase` could take it for litter
        owners = {record.patient for record in db.visits.owners_of(image)}
        if not visit and owners and entry.record.patient in (None, *owners):
            return self.result.already.append(entry.source)
        visit = visit or self._assign_waiting(db, entry, image) or self._insert(db, entry, image)
        if visit not in self.visits:
            db.log.add("queued", f"visit {visit}")
        self.result.images += 1
        return self.visits.add(visit)

    def _insert(self, db: Transaction, entry: Entry, image: str) -> int:
        visit = self._visit_for(db, entry)
        organ = db.settings.protocol.find_organ(entry.organ or "")
        known = {"image": image, "source": entry.source, "eye": entry.record.eye, "organ": organ}
        added = db.visits.insert_image(visit, entry.instance, **known)
        decisions = db.visits.get(visit).decisions.with_keywords(added, entry.keywords)
        return db.visits.update(visit, edited=False, decisions=decisions).id

    def _assign_waiting(self, db: Transaction, entry: Entry, image: str) -> int | None:
        # An image that waits unassigned, and comes again with its patient, stays one image.
        for visit in db.visits.with_image(image):
            if visit.record.patient is not None or visit.state != VisitState.OPEN:
                continue
            waiting = next(one for one in visit.images if one.image == image)
            record = joined_record(visit.record, entry.record)
            eyes_agree = len({waiting.eye, entry.record.eye} - {None}) <= 1
            if record and eyes_agree and not held_twice(db, visit, record.patient):
                visit = set_eye(db, visit, waiting, waiting.eye or entry.record.eye)
                decisions = visit.decisions.with_keywords(waiting.id, entry.keywords)
                return self._assign(db, replace(visit, decisions=decisions), record)
        return None

    def _assign(self, db: Transaction, visit: Visit, record: Record) -> int:
        target = self._open_visit(db, record) or visit.id
        if target != visit.id:
            return take_in(db, db.visits.get(target), visit, None, edited=False).id
        for image in visit.images:
            db.visits.update_image(image.id, due=True)
        # As a person's edit, so that a doctor who has it open cannot miss the new patient.
        return db.visits.update(target, record, decisions=visit.decisions).id

    def _visit_for(self, db: Transaction, entry: Entry) -> int:
        source = entry.series or entry.video
        video = (source, entry.record) if source else None
        if video and video in self._videos and db.visits.is_untouched(self._videos[video]):
            return self._videos[video]
        visit = self._open_visit(db, entry.record) or db.visits.insert(entry.record)
        if video:
            self._videos[video] = visit
        return visit

    def _open_visit(self, db: Transaction, record: Record) -> int | None:
        """Returns the patient's visit of that day, with its blanks filled from the record."""
        for visit in db.visits.open_on(record.patient, record.date) if record.patient else ():
            together = record.date is not None or visit.id in self.visits
            has_room = together and len(visit.images) < MOST_IMAGES_IN_A_VISIT
            if has_room and (joined := same_visit(visit.record, record, on_record(db, record))):
                return db.visits.update(visit.id, joined, edited=False).id
        return None
