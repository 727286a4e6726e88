"""The worklist as a page shows it."""

import datetime
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import sqlalchemy as sa

from caselight.clinic.delivery.deliver import delivery_states, undelivered
from caselight.clinic.worklist.editing import EDITABLE
from caselight.domain.errors import CaselightError
from caselight.domain.reading import Status
from caselight.domain.record import Eye, Record
from caselight.domain.visit import Visit, VisitImage, VisitState
from caselight.server.second_reader import DUE
from caselight.store.access_log import log
from caselight.store.room_schema import left_out, reports, visit_images, visits
from caselight.store.store import Store
from caselight.store.visits import MOST_URGENT, count_visits, list_visits

PAGE = 50


class Shelf(StrEnum):
    TO_READ = "to_read"
    UNASSIGNED = "unassigned"
    SIGNED = "signed"
    DISMISSED = "dismissed"
    ALL = "all"


_ON_SHELF: dict[Shelf, sa.ColumnElement[bool]] = {
    Shelf.TO_READ: visits.c.state.in_(EDITABLE),
    Shelf.UNASSIGNED: visits.c.state.in_(EDITABLE) & visits.c.patient.is_(None),
    Shelf.SIGNED: visits.c.state == VisitState.SIGNED,
    Shelf.DISMISSED: visits.c.state == VisitState.DISMISSED,
    Shelf.ALL: sa.true(),
}


@dataclass(frozen=True)
class ImageLine:
    id: int
    source: str
    eye: Eye | None
    grade: str | None
    chosen: bool
    status: Status | None
    reason: str | None


@dataclass(frozen=True)
class VisitLine:
    id: int
    record: Record
    state: VisitState
    images: list[ImageLine]
    edited_by: str | None
    open_by: str | None
    delivery: str | None
    """Of its latest signed report, where the library has a PACS."""


@dataclass(frozen=True)
class Worklist:
    visits: list[VisitLine]
    total: int
    page_size: int
    counts: dict[Shelf, int]
    unread_images: int
    left_out: int
    undelivered: int
    """Reports that the PACS has failed to take so far."""
    delivery_problem: str | None
    """Why nothing can be delivered, such as a mistake in the clinic's settings."""


@dataclass(frozen=True)
class LeftOutLine:
    id: int
    at: str
    source: str
    where: str
    cause: str


def search_worklist(
    store: Store,
    held: Mapping[int, str],
    *,
    state: Shelf,
    patient: str,
    date_from: datetime.date | None,
    date_to: datetime.date | None,
    page: int,
) -> Worklist:
    """What is to be read comes most urgent first, and the rest newest first."""
    wanted = [_ON_SHELF[state]]
    if text := patient.strip():
        columns = (visits.c.patient, visits.c.name)
        wanted.append(sa.or_(*(column.contains(text, autoescape=True) for column in columns)))
    if date_from:
        wanted.append(visits.c.date >= date_from)
    if date_to:
        wanted.append(visits.c.date <= date_to)
    with store.database.read() as db:
        found = list_visits(db, *wanted, order=_order(state), limit=PAGE, skip=page * PAGE)
        try:
            deliveries, due, problem = _deliveries(store, db, found), undelivered(store), None
        except CaselightError as error:
            deliveries, due, problem = {}, {}, str(error)
        return Worklist(
            visits=[_line(visit, held.get(visit.id), deliveries.get(visit.id)) for visit in found],
            total=count_visits(db, *wanted),
            page_size=PAGE,
            counts={shelf: count_visits(db, on_it) for shelf, on_it in _ON_SHELF.items()},
            unread_images=_count(db, visit_images, DUE),
            left_out=_count(db, left_out),
            undelivered=sum(one.state == "failed" for one in due.values()),
            delivery_problem=problem,
        )


def count_to_read(db: sa.Connection) -> int:
    return count_visits(db, _ON_SHELF[Shelf.TO_READ])


def list_left_out(store: Store, page: int) -> list[LeftOutLine]:
    query = sa.select(left_out).order_by(left_out.c.id.desc()).limit(PAGE).offset(page * PAGE)
    with store.database.read() as db:
        return [LeftOutLine(*row) for row in db.execute(query)]


def clear_left_out(store: Store, by: str, first: int, last: int) -> None:
    """By a range of ids, so that what came in after the user looked stays listed."""
    with store.database.write() as db:
        cleared = db.execute(sa.delete(left_out).where(left_out.c.id.between(first, last))).rowcount
        log(db, by, f"cleared {cleared} from the list of files left out")


def _order(shelf: Shelf) -> tuple[sa.ColumnElement[Any], ...]:
    if shelf in (Shelf.TO_READ, Shelf.UNASSIGNED):
        return MOST_URGENT
    if shelf == Shelf.ALL:
        return (visits.c.id.desc(),)
    return visits.c.changed_at.desc(), visits.c.id.desc()


def _count(db: sa.Connection, table: sa.Table, *conditions: sa.ColumnElement[bool]) -> int:
    return db.scalar(sa.select(sa.func.count()).select_from(table).where(*conditions)) or 0


def _deliveries(store: Store, db: sa.Connection, found: list[Visit]) -> dict[int, str]:
    signed = sa.select(reports.c.uid, reports.c.visit_id)
    rows = db.execute(signed.where(reports.c.visit_id.in_([visit.id for visit in found])))
    visit_of = {row.uid: row.visit_id for row in rows}
    return {visit_of[uid]: one.state for uid, one in delivery_states(store, visit_of).items()}


def _line(visit: Visit, open_by: str | None, delivery: str | None) -> VisitLine:
    images = [_image_line(image) for image in visit.images]
    return VisitLine(
        visit.id, visit.record, visit.state, images, visit.edited_by, open_by, delivery
    )


def _image_line(image: VisitImage) -> ImageLine:
    status, reason = (image.reading.status, image.reading.reason) if image.reading else (None, None)
    return ImageLine(image.id, image.source, image.eye, image.grade, image.chosen, status, reason)
