"""Whose visit it is, and which images belong to it."""

from dataclasses import replace

import sqlalchemy as sa

from caselight.clinic.worklist.editing import changing, finish_change, image_of
from caselight.clinic.worklist.identity import held_twice
from caselight.domain.errors import InvalidValueError
from caselight.domain.parsing import age_on, parse_patient
from caselight.domain.record import Record
from caselight.domain.scale import Scale
from caselight.domain.visit import Visit, VisitState, check_date, joined_record
from caselight.store.access_log import log
from caselight.store.room_schema import visits
from caselight.store.store import Store
from caselight.store.visits import (
    delete_visit,
    get_visit,
    insert_visit,
    list_visits,
    mark_due,
    record_columns,
    update_image,
)


def set_record(store: Store, visit_id: int, revision: int, by: str, record: Record) -> Visit:
    """Set or correct whose visit it is. It joins that patient's open visit of the same day."""
    scale, record = store.scale, _checked(record)
    with changing(store, visit_id, revision) as (db, visit):
        if held_twice(db, visit, record.patient):
            raise InvalidValueError(
                "This patient already has this image in another visit. Dismiss one of the two, "
                "or take the image out."
            )
        log(db, by, "set the patient of", f"visit {visit.id}")
        for image in visit.images:
            mark_due(db, image)
        visit = finish_change(db, visit.id, by, scale, **record_columns(record))
        if record.patient is None or record.date is None:
            return visit
        same_day = (visits.c.patient == record.patient) & (visits.c.date == record.date)
        for other in list_visits(db, same_day, visits.c.id != visit.id):
            if joined := joinable(other, visit):
                return _join(db, other, visit, joined, by, scale)
        return visit


def join(store: Store, visit_id: int, revision: int, by: str, other_id: int) -> Visit:
    """Take in the images of another open visit of the same patient."""
    scale = store.scale
    with changing(store, visit_id, revision, [VisitState.OPEN]) as (db, visit):
        other = get_visit(db, other_id)
        if (joined := joinable(visit, other)) is None:
            raise InvalidValueError(
                "Only two open visits of one patient can be joined, and only where their dates "
                "and details agree and their images differ."
            )
        return _join(db, visit, other, joined, by, scale)


def detach(store: Store, visit_id: int, revision: int, by: str, image_id: int) -> Visit:
    """Move an image that does not belong here to an unassigned visit of its own."""
    scale = store.scale
    with changing(store, visit_id, revision, [VisitState.OPEN]) as (db, visit):
        image = image_of(visit, image_id)
        if len(visit.images) == 1:
            raise InvalidValueError("This is the visit's only image. Change the patient instead.")
        alone = insert_visit(db, Record())
        update_image(db, image.id, visit_id=alone)
        mark_due(db, image)
        finish_change(db, alone, by, scale)
        log(db, by, f"moved an image to visit {alone} from", f"visit {visit.id}")
        return finish_change(db, visit.id, by, scale)


def joinable(visit: Visit, other: Visit) -> Record | None:
    """The record that the two would have as one visit, or None where they cannot be one."""
    both_open = visit.state == other.state == VisitState.OPEN
    one_patient = visit.record.patient is not None and visit.record.patient == other.record.patient
    shared = {image.image for image in visit.images} & {image.image for image in other.images}
    if both_open and one_patient and not shared:
        return joined_record(visit.record, other.record)
    return None


def _checked(record: Record) -> Record:
    """As intake would have it, so that a typed id finds the same patient as a file's."""
    check_date(record.date)
    check_date(record.birth_date)
    age = record.age
    if record.date and record.birth_date:
        age = age_on(record.date, record.birth_date)
        if age is None:
            raise InvalidValueError("The date of birth does not fit the date of the visit.")
    name = " ".join((record.name or "").split()) or None
    return replace(record, patient=parse_patient(record.patient), name=name, age=age)


def _join(
    db: sa.Connection, visit: Visit, other: Visit, record: Record, by: str, scale: Scale | None
) -> Visit:
    for image in other.images:
        update_image(db, image.id, visit_id=visit.id)
    for image in (*visit.images, *other.images):
        mark_due(db, image)
    delete_visit(db, other.id)
    log(db, by, f"joined visit {other.id} to", f"visit {visit.id}")
    return finish_change(db, visit.id, by, scale, **record_columns(record))
