"""Visits and their images in the database."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import sqlalchemy as sa
from pydantic import TypeAdapter

from caselight.domain.errors import NotFoundError
from caselight.domain.reading import Reading, Sentence
from caselight.domain.record import Eye, Record, Sex
from caselight.domain.visit import UNREAD, Visit, VisitImage, VisitState
from caselight.store.access_log import now
from caselight.store.reports import erase_reports, versions_of
from caselight.store.room_schema import reports, visit_images, visits

MOST_URGENT = (visits.c.urgency.desc(), visits.c.id)

_IMAGE = TypeAdapter(VisitImage)
_EYE_ORDER = (Eye.RIGHT, Eye.LEFT, None)


def list_visits(
    db: sa.Connection,
    *conditions: sa.ColumnElement[bool],
    order: Sequence[sa.ColumnElement[Any]] = MOST_URGENT,
    limit: int | None = None,
    skip: int = 0,
) -> list[Visit]:
    query = sa.select(visits).where(*conditions).order_by(*order).limit(limit).offset(skip)
    rows = db.execute(query).all()
    if not rows:
        return []
    images = defaultdict(list)
    theirs = sa.select(visit_images).where(visit_images.c.visit_id.in_([row.id for row in rows]))
    for image in db.execute(theirs).mappings():
        images[image["visit_id"]].append(_IMAGE.validate_python(dict(image)))
    return [_visit(row, images[row.id]) for row in rows]


def count_visits(db: sa.Connection, *conditions: sa.ColumnElement[bool]) -> int:
    return db.scalar(sa.select(sa.func.count()).select_from(visits).where(*conditions)) or 0


def get_visit(db: sa.Connection, visit_id: int) -> Visit:
    if found := list_visits(db, visits.c.id == visit_id):
        return found[0]
    raise NotFoundError(
        f"There is no visit {visit_id}. It may have been joined to another: see the worklist."
    )


def visit_holding(db: sa.Connection, image_id: int) -> Visit:
    visit = db.scalar(sa.select(visit_images.c.visit_id).where(visit_images.c.id == image_id))
    if visit is None:
        raise NotFoundError(f"There is no image {image_id} on the worklist.")
    return get_visit(db, visit)


def visits_with_image(db: sa.Connection, image: str) -> list[Visit]:
    """Those that were dismissed do not count."""
    holding = sa.select(visit_images.c.visit_id).where(visit_images.c.image == image)
    return list_visits(db, visits.c.id.in_(holding), visits.c.state != VisitState.DISMISSED)


def patients_with_image(
    db: sa.Connection, image: str, *, outside: int | None = None
) -> set[str | None]:
    """Whose visits hold the image, but for the visit `outside`. None stands for no patient.

    While a report is being amended, the patient whom it names counts too.
    """
    holders = [visit for visit in visits_with_image(db, image) if visit.id != outside]
    amending = [visit for visit in holders if visit.state == VisitState.AMENDING]
    records = [visit.record for visit in holders] + [_signed_record(db, one) for one in amending]
    return {record.patient for record in records}


def insert_visit(db: sa.Connection, record: Record) -> int:
    start = {"state": VisitState.OPEN, "urgency": UNREAD, "revision": 0, "edited_revision": 0}
    row = {**record_columns(record), **start, "queued_at": now(), "changed_at": now()}
    return int(db.execute(sa.insert(visits), row).lastrowid)


def insert_image(
    db: sa.Connection, visit: int, image: str, source: str, eye: Eye | None, keywords: Sequence[str]
) -> int:
    row = {"visit_id": visit, "image": image, "source": source, "eye": eye, "keywords": keywords}
    start = {"chosen": False, "due": True, "drafted": ()}
    return int(db.execute(sa.insert(visit_images), row | start).lastrowid)


def update_visit(db: sa.Connection, visit: int, by: str | None, **values: Any) -> None:
    """Set columns and count a revision. `by` is None where no person edited it."""
    values["revision"] = visits.c.revision + 1
    if by is not None:
        values |= {"edited_revision": values["revision"], "edited_by": by, "changed_at": now()}
    db.execute(sa.update(visits).where(visits.c.id == visit).values(values))


def update_image(db: sa.Connection, image_id: int, **values: Any) -> None:
    db.execute(sa.update(visit_images).where(visit_images.c.id == image_id).values(values))


def set_reading(
    db: sa.Connection, image_id: int, reading: Reading, drafted: Sequence[Sentence]
) -> None:
    """Nearest cases are not kept: they change with the library, and name other patients."""
    bare = replace(reading, source="", patient=None, nearest=(), runner_up=None, sentences=())
    sentences = [asdict(sentence) for sentence in drafted]
    update_image(db, image_id, reading=bare.to_json(), drafted=sentences, due=False)


def mark_due(db: sa.Connection, image: VisitImage) -> None:
    """Its draft goes at once: written for another eye or grade, it must not be signed."""
    reading = image.reading and replace(image.reading, draft=None).to_json()
    update_image(db, image.id, due=True, reading=reading)


def delete_visit(db: sa.Connection, visit: int) -> None:
    db.execute(sa.delete(visits).where(visits.c.id == visit))


def record_columns(record: Record) -> dict[str, Any]:
    return {name: value for name, value in asdict(record).items() if name != "eye"}


def images_in_use(db: sa.Connection) -> set[str]:
    """The images of all visits, and so of all reports."""
    return set(db.scalars(sa.select(visit_images.c.image)))


def erase_patient(db: sa.Connection, patient: str) -> None:
    """Remove a patient's visits and reports.

    Where an amendment moved a visit to someone else, only the versions that name this patient go.
    """
    for visit in list_visits(db, visits.c.state == VisitState.AMENDING):
        # Until its amendment is signed, a report belongs to the patient whom it names.
        signed = _signed_record(db, visit)
        if patient in (signed.patient, visit.record.patient):
            update_visit(db, visit.id, "erase", **record_columns(signed))
    theirs = sa.select(visits.c.id).where(visits.c.patient == patient)
    erase_reports(db, (reports.c.patient == patient) | reports.c.visit_id.in_(theirs))
    db.execute(sa.delete(visits).where(visits.c.patient == patient))


def _signed_record(db: sa.Connection, visit: Visit) -> Record:
    return versions_of(db, visit.id)[-1].record


def _visit(row: sa.Row[Any], images: list[VisitImage]) -> Visit:
    sex = row.sex and Sex(row.sex)
    return Visit(
        id=row.id,
        record=Record(row.patient, row.name, row.birth_date, row.date, None, row.age, sex),
        images=tuple(sorted(images, key=lambda image: (_EYE_ORDER.index(image.eye), image.id))),
        state=VisitState(row.state),
        revision=row.revision,
        edited_revision=row.edited_revision,
        edited_by=row.edited_by,
        reason=row.reason,
    )
