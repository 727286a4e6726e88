"""Whose visit it is, and which images belong to it."""

from dataclasses import replace

from caselight.clinic.worklist.editing import changing
from caselight.clinic.worklist.identity import held_twice, on_record
from caselight.domain.decisions import Decisions
from caselight.domain.errors import InvalidValueError
from caselight.domain.parsing import age_on, parse_patient
from caselight.domain.record import Record
from caselight.domain.visit import Visit, VisitState, check_date, joined_record, same_visit
from caselight.store.store import Store
from caselight.store.transaction import Transaction


def set_record(store: Store, visit_id: int, revision: int, record: Record) -> Visit:
    """Sets or corrects whose visit it is. It joins that patient's open visit of the same day."""
    record = _checked(record)
    with changing(store, visit_id, revision) as (db, visit):
        if held_twice(db, visit, record.patient):
            raise InvalidValueError(
                "This patient already has this image in another visit. Dismiss one of the two, "
                "or take the image out."
            )
        db.log.add("set the patient of", f"visit {visit.id}")
        for image in visit.images:
            db.visits.update_image(image.id, due=True)
        visit = db.visits.update(visit.id, record)
        if record.patient and record.date:
            for other in db.visits.open_on(record.patient, record.date):
                joined = same_visit(other.record, record, on_record(db, record))
                if joined and joinable(other, visit):
                    return take_in(db, other, visit, joined)
        return visit


def join(store: Store, visit_id: int, revision: int, other_id: int) -> Visit:
    """Takes in the images of another open visit of the same patient."""
    with changing(store, visit_id, revision, [VisitState.OPEN]) as (db, visit):
        other = db.visits.get(other_id)
        if (joined := joinable(visit, other)) is None:
            raise InvalidValueError(
                "Only two open visits of one patient can be joined, and only where their dates "
                "and details agree and their images differ."
            )
        return take_in(db, visit, other, joined)


def detach(store: Store, visit_id: int, revision: int, image_id: int) -> Visit:
    """Moves an image that does not belong here to an unassigned visit of its own."""
    with changing(store, visit_id, revision, [VisitState.OPEN]) as (db, visit):
        image = visit.image(image_id)
        if len(visit.images) == 1:
            raise InvalidValueError("This is the visit's only image. Change the patient instead.")
        alone = db.visits.insert(Record())
        staying, own = visit.decisions.without(image.id)
        db.visits.update_image(image.id, visit_id=alone, due=True)
        db.visits.update(alone, decisions=Decisions(own), drafted=visit.drafted)
        db.log.add(f"moved an image to visit {alone} from", f"visit {visit.id}")
        return db.visits.update(visit.id, decisions=staying)


def joinable(visit: Visit, other: Visit) -> Record | None:
    """Returns the record that the two would have as one visit, or None if they cannot be one."""
    both_open = visit.state == other.state == VisitState.OPEN
    one_patient = visit.record.patient is not None and visit.record.patient == other.record.patient
    shared = {image.image for image in visit.images} & {image.image for image in other.images}
    if both_open and one_patient and not shared:
        return joined_record(visit.record, other.record)
    return None


def _checked(record: Record) -> Record:
    """Returns it as intake would have it, so that a typed id finds the same patient as a file's."""
    check_date(record.date)
    check_date(record.birth_date)
    age = record.age
    if record.date and record.birth_date:
        age = age_on(record.date, record.birth_date)
        if age is None:
            raise InvalidValueError("The date of birth does not fit the date of the visit.")
    name, issuer = (" ".join((text or "").split()) or None for text in (record.name, record.issuer))
    return replace(record, patient=parse_patient(record.patient), name=name, age=age, issuer=issuer)


def take_in(
    db: Transaction, visit: Visit, other: Visit, record: Record | None, *, edited: bool = True
) -> Visit:
    """Moves another visit's images into this one, with all that was said of them."""
    for image in (*visit.images, *other.images):
        db.visits.update_image(image.id, visit_id=visit.id, due=True)
    db.visits.delete(other.id)
    db.log.add(f"joined visit {other.id} to", f"visit {visit.id}")
    decisions = visit.decisions.joined(other.decisions, db.settings.protocol)
    drafted = visit.drafted + other.drafted
    return db.visits.update(visit.id, record, edited=edited, decisions=decisions, drafted=drafted)
