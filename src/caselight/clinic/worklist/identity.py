"""Signs that a visit is filed under the wrong patient, or filed twice."""

import re

import sqlalchemy as sa

from caselight.domain.visit import Visit, VisitImage
from caselight.store.cases import cases_of_image
from caselight.store.room_schema import visits
from caselight.store.schema import cases
from caselight.store.visits import patients_with_image

_IDENTITY = {"name": "name", "birth_date": "date of birth", "sex": "sex"}


def held_twice(db: sa.Connection, visit: Visit, patient: str | None) -> bool:
    """Whether another visit of the patient holds one of this visit's images."""
    return patient is not None and any(
        patient in patients_with_image(db, image.image, outside=visit.id) for image in visit.images
    )


def under_another_patient(db: sa.Connection, visit: Visit, image: VisitImage) -> bool:
    others = [case for case in cases_of_image(db, image.image) if case.id != image.case]
    owners = patients_with_image(db, image.image, outside=visit.id)
    return bool((owners | {case.record.patient for case in others}) - {None, visit.record.patient})


def mismatch(db: sa.Connection, visit: Visit) -> str | None:
    """A slip in typing an id would put the report in someone else's record."""
    if visit.record.patient is None:
        return None
    for field, title in _IDENTITY.items():
        if (ours := getattr(visit.record, field)) is None:
            continue
        tables = (visits, cases)
        known = sa.union(
            *(sa.select(t.c[field]).where(t.c.patient == visit.record.patient) for t in tables)
        )
        for theirs in db.scalars(known):
            if theirs is not None and _plain(theirs) != _plain(ours):
                return f"This id is also on record with the {title} {theirs}. Check the patient."
    return None


def _plain(value: object) -> object:
    """A name is the same in any order of its words and any letter case."""
    return set(re.findall(r"\w+", value.casefold())) if isinstance(value, str) else value
