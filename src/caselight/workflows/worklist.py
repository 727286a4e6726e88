"""Putting images on the worklist, grouped into visits. It needs no model."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field

import sqlalchemy as sa

from caselight.domain.errors import UnreadableError
from caselight.domain.progress import Progress, silent
from caselight.domain.record import Record
from caselight.domain.visit import VisitState, joined_record
from caselight.images.decode import decode, read_file
from caselight.intake.entry import Entry, LeftOut
from caselight.store.access_log import log, now
from caselight.store.room_schema import left_out, visits
from caselight.store.store import Store
from caselight.store.visits import (
    insert_image,
    insert_visit,
    list_visits,
    patients_with_image,
    record_columns,
    update_visit,
)

MOST_IMAGES_IN_A_VISIT = 100
_BATCH = 32  # short transactions, so that the doctors' edits never wait long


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

    Images of one patient and one date share a visit. Undated ones do so only where they came
    together, and images with no patient never do.
    """
    result = Queued()
    for start in range(0, len(items), _BATCH):
        kept = [_keep(store, item) for item in items[start : start + _BATCH]]
        with store.database.write() as db:
            for item in kept:
                if isinstance(item, LeftOut):
                    db.execute(sa.insert(left_out), {"at": now(), **asdict(item)})
                    result.left_out.append(item)
                else:
                    _place(db, *item, by, result)
        progress("Queueing images", start + len(kept), len(items))
    return result


def _keep(store: Store, item: Entry | LeftOut) -> tuple[Entry, str] | LeftOut:
    if isinstance(item, LeftOut):
        return item
    try:
        content = read_file(item.file)
        decode(content, at_least=64)
    except UnreadableError as error:
        return LeftOut(item.source, str(error), item.where)
    return item, store.images.put(content)


def _place(db: sa.Connection, entry: Entry, image: str, by: str, result: Queued) -> None:
    owners = patients_with_image(db, image)
    if entry.record.patient in owners or (owners and entry.record.patient is None):
        result.already.append(entry.source)
        return
    visit = _open_visit(db, entry.record, result.visits) or insert_visit(db, entry.record)
    insert_image(db, visit, image, entry.source, entry.record.eye, entry.keywords)
    if visit not in result.visits:
        log(db, by, "queued", f"visit {visit}")
    result.images += 1
    result.visits.add(visit)


def _open_visit(db: sa.Connection, record: Record, just_queued: set[int]) -> int | None:
    """The visit that this record belongs to, with its blanks filled from the record."""
    if record.patient is None:
        return None
    for visit in list_visits(db, visits.c.patient == record.patient, order=[visits.c.id.desc()]):
        if visit.state != VisitState.OPEN or len(visit.images) >= MOST_IMAGES_IN_A_VISIT:
            continue
        same_day = visit.record.date == record.date and (record.date or visit.id in just_queued)
        if same_day and (joined := joined_record(visit.record, record)):
            update_visit(db, visit.id, None, **record_columns(joined))
            return visit.id
    return None
