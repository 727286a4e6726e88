"""Signs that a visit is filed under the wrong patient, or filed twice."""

from collections import defaultdict

from caselight.domain.groups import surely_of
from caselight.domain.identity import Identity, differences, is_same_person
from caselight.domain.record import Record
from caselight.domain.visit import Visit
from caselight.store.transaction import Transaction

TITLES = {name: name for name in ("issuer", "name", "sex", "date", "age")}
TITLES["birth_date"] = "date of birth"


def known_as(db: Transaction, record: Record) -> list[Identity]:
    """Returns each way in which this patient, and surely nobody else, is on record."""
    return surely_of(record.identity, on_record(db, record)) or [record.identity]


def held_twice(db: Transaction, visit: Visit, patient: str | None) -> bool:
    """Tells whether another visit of the patient holds one of this visit's images."""
    owners = db.visits.owners_of([image.image for image in visit.images], outside=visit.id)
    return patient is not None and any(record.patient == patient for _, record in owners)


def under_another_patient(db: Transaction, visit: Visit) -> set[int]:
    """Returns the ids of the visit's images that a case or visit of someone else has too."""
    files, ours = {image.image for image in visit.images}, visit.record.identity

    def is_another(record: Record) -> bool:
        return bool(record.patient) and not is_same_person(ours, record.identity)

    cases = defaultdict(set)
    for case in db.cases.of_image(*files):
        if is_another(case.record):
            cases[case.image].add(case.id)
    owners = db.visits.owners_of(files, outside=visit.id)
    held = {file for file, record in owners if is_another(record)}
    return {i.id for i in visit.images if i.image in held or cases[i.image] - {i.case}}


def mismatch(db: Transaction, visit: Visit) -> str | None:
    """Returns why the ID may be someone else's. A slip in it would file the report with them."""
    ours = visit.record.identity
    known = [each for each in on_record(db, visit.record) if each.patient == ours.patient]
    for theirs in known if ours.patient else ():
        for field in differences(ours, theirs):
            stated = f"the {TITLES[field]} {getattr(theirs, field)}"
            return f"This id is also on record with {stated}. Check the patient."
    if ours.patient and surely_of(ours, known) is None:
        return "This id is on record for more than one person. Give the name and date of birth."
    return None


def on_record(db: Transaction, record: Record) -> list[Identity]:
    return [*db.visits.identities(record.identity), *db.cases.identities(record.identity)]
