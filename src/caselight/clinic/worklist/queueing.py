"""Putting images on the worklist, grouped into visits. It needs no model."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from caselight.clinic.sources import for_library
from caselight.clinic.worklist.editing import set_eye
from caselight.clinic.worklist.identity import held_twice, on_record
from caselight.clinic.worklist.regrouping import take_in
from caselight.clinic.worklist.resending import Resent, apply_news, find_resent
from caselight.domain.errors import ConflictError
from caselight.domain.hashing import content_hash
from caselight.domain.progress import Progress, silent
from caselight.domain.record import Record
from caselight.domain.remedy import cause_of
from caselight.domain.visit import Visit, VisitState, check_date, joined_record, same_visit
from caselight.images.burned_in import says_burned_in
from caselight.intake.batches import checked_batches
from caselight.intake.entry import Entry, LeftOut
from caselight.intake.identities import identity_in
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


def queue(
    store: Store,
    items: Sequence[Entry | LeftOut],
    progress: Progress = silent,
    came_with: Collection[int] = (),
) -> Queued:
    """Puts each image on disk and in a visit, or lists it with its cause.

    Images of one patient and one date share a visit, as do the frames of one video. Undated images
    do so only where they came together, and images with no patient never do. `came_with` are the
    visits of images that came together with these, and are queued already.
    """
    placer, done = _Placer(store, came_with), 0
    for batch in checked_batches(items, _BATCH_IMAGES, _BATCH_BYTES):
        with store.write() as db:
            for item in batch:
                if isinstance(item, LeftOut):
                    placer.leave_out(db, item)
                else:
                    placer.place(db, *item)
            placer.settle(db)
        done += len(batch)
        progress("Queueing images", done, len(items))
    if placer.has_spare_files:
        store.remove_stray_files()
    return placer.finished()


def clear_left_out(store: Store, first: int, last: int) -> None:
    with store.write() as db:
        db.log.add(f"cleared {db.left_out.clear(first, last)} from the list of files left out")


def _disagreement(db: Transaction, sent: Record, image: str) -> str | None:
    """Returns a warning where an image on the worklist comes again with another record."""
    for visit in db.visits.with_image(image):
        eyes = {sent.eye, *(one.eye for one in visit.images if one.image == image)} - {None}
        is_theirs = sent.patient in (None, visit.record.patient)
        if is_theirs and (len(eyes) > 1 or not joined_record(visit.record, sent)):
            what = f"as the {sent.eye} eye" if len(eyes) > 1 else "with another date or details"
            return (
                f"This image is in visit {visit.id}, and has come again {what}. Nothing was "
                "changed. Check that visit."
            )
    return None


class _Placer:
    def __init__(self, store: Store, came_with: Collection[int]) -> None:
        self._came_with = came_with
        self.result, self.visits, self.has_spare_files = Queued(), set[int](), False
        self._images = store.images
        self._protocol = store.protocol
        self._videos: dict[tuple[Path | str, Record], int] = {}
        self._unknown_organs = Counter[str]()
        self._unsettled: dict[int, dict[int, tuple[str, ...]]] = defaultdict(dict)
        """Each visit's new images, with their keywords."""

    def leave_out(self, db: Transaction, item: LeftOut) -> None:
        db.left_out.add(item.name, item.where, cause_of(item.cause), identity_in(item.cells))
        self.result.left_out.append(item)

    def place(self, db: Transaction, entry: Entry, content: bytes) -> None:
        image = content_hash(content)
        if entry.instance and says_burned_in(content):
            db.instance_marks.add_burned_in(entry.instance)
        if entry.instance and db.visits.with_instance(entry.instance):
            self.settle(db)  # its earlier file may be of this very batch
            if resent := find_resent(db, self._images, entry, image):
                return self._place_again(db, entry, content, resent)
        self._images.put(content)  # inside the transaction, or `erase` could take it for litter
        owners = {record.patient for _, record in db.visits.owners_of([image])}
        if owners and entry.record.patient in (None, *owners):
            if entry.record.patient and (visit := self._complete(db, entry, image)):
                return self._count(db, visit)
            return self._pass_over(db, entry, _disagreement(db, entry.record, image))
        if None in owners:
            self.settle(db)
            if visit := self._assign_waiting(db, entry, image):
                return self._count(db, visit)
        return self._count(db, self._insert(db, entry, image))

    def settle(self, db: Transaction) -> None:
        """Stores the new images' keywords. Each visit is assessed once, however many it got."""
        for visit, images in self._unsettled.items():
            decisions = db.visits.get(visit).decisions
            for image, keywords in images.items():
                decisions = decisions.with_keywords(image, keywords)
            db.visits.update(visit, edited=False, decisions=decisions)
        self._unsettled.clear()

    def finished(self) -> Queued:
        known = ", ".join(self._protocol.organs) or "none"
        notes = [
            f"Images that were queued without their organ '{organ}': {count}. The protocol's "
            f"organs are: {known}. Check which site they count to."
            for organ, count in self._unknown_organs.items()
        ]
        return replace(self.result, visits=sorted(self.visits), notes=self.result.notes + notes)

    def _place_again(self, db: Transaction, entry: Entry, content: bytes, resent: Resent) -> None:
        if not resent.news or resent.warning:
            return self._pass_over(db, entry, resent.warning)
        try:
            visit = apply_news(db, resent, image := content_hash(content))
        except ConflictError as error:
            return self.leave_out(db, entry.left_out(str(error)))
        self._images.put(content)
        self.has_spare_files = True
        self.result.notes.append(f"{entry.source} corrects an image of visit {resent.visit.id}.")
        if visit is None:
            own = resent.visit.decisions.without(resent.image.id)[1]
            keywords = entry.keywords or tuple(k for notes in own for k in notes.keywords)
            organ = entry.organ or resent.image.organ
            moved = replace(entry, record=resent.record, keywords=keywords, organ=organ)
            visit = self._insert(db, moved, image)
        return self._count(db, visit)

    def _pass_over(self, db: Transaction, entry: Entry, warning: str | None) -> None:
        """Counts an image as present. A warning goes on the worklist, as nobody may be watching."""
        self.result.already.append(entry.source)
        if warning:
            self.result.notes.append(f"{entry.source}: {warning}")
            if not db.left_out.has(warning):
                db.left_out.add(entry.name, entry.where, warning, entry.record.identity)

    def _count(self, db: Transaction, visit: int) -> None:
        if visit not in self.visits:
            db.log.add("queued", f"visit {visit}")
        self.result.images += 1
        self.visits.add(visit)

    def _insert(self, db: Transaction, entry: Entry, image: str) -> int:
        visit, organ = self._visit_for(db, entry), self._protocol.find_organ(entry.organ or "")
        if entry.organ and not organ:
            self._unknown_organs[entry.organ] += 1
        known = {"image": image, "source": entry.name, "eye": entry.record.eye, "organ": organ}
        added = db.visits.insert_image(visit, entry.instance, **known)
        self._unsettled[visit][added] = entry.keywords
        return visit

    def _complete(self, db: Transaction, entry: Entry, image: str) -> int | None:
        """Gives an image the eye or sex that it was first queued without, and returns its visit."""
        for visit in db.visits.with_image(image):
            theirs = visit.state == VisitState.OPEN and visit.record.patient == entry.record.patient
            if not theirs or _disagreement(db, entry.record, image):
                continue
            held = next(one for one in visit.images if one.image == image)
            record = replace(visit.record, sex=visit.record.sex or entry.record.sex)
            if (eye := held.eye or entry.record.eye) != held.eye or record != visit.record:
                self.settle(db)
                visit = set_eye(db, db.visits.get(visit.id), held, eye)
                db.visits.update_image(held.id, due=True)
                edited = visit.edited_revision > 0  # a doctor who has begun must not miss it
                return db.visits.update(
                    visit.id, record, edited=edited, decisions=visit.decisions
                ).id
        return None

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
            together = record.date or visit.id in self.visits or visit.id in self._came_with
            has_room = together and len(visit.images) < MOST_IMAGES_IN_A_VISIT
            if has_room and (joined := same_visit(visit.record, record, on_record(db, record))):
                if joined != visit.record:
                    db.visits.update(visit.id, joined, edited=False)
                return visit.id
        return None
