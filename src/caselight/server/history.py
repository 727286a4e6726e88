"""A patient's other visits and archived cases, for comparison on the reading page."""

import datetime
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Literal

from caselight.clinic.worklist.identity import known_as
from caselight.clinic.worklist.regrouping import joinable
from caselight.domain.record import Eye
from caselight.domain.visit import Visit, VisitState
from caselight.store.transaction import Transaction

_MOST_VISITS, _MOST_IMAGES = 40, 100


@dataclass(frozen=True)
class EarlierImage:
    kind: Literal["cases", "images"]
    """Where in the API its picture is."""
    id: int
    eye: Eye | None
    grade: str | None
    text: str


@dataclass(frozen=True)
class EarlierVisit:
    """Another visit of the same patient, or the patient's archived cases of one day."""

    date: datetime.date | None
    images: list[EarlierImage]
    visit: int | None = None
    state: VisitState | None = None
    joinable: bool = False


def history_of(db: Transaction, visit: Visit) -> tuple[list[EarlierVisit], int]:
    """Returns the latest visits, the undated last, and the count of images that are left out."""
    if visit.record.patient is None:
        return [], 0
    person = known_as(db, visit.record)
    others = [other for other in db.visits.of_person(person) if other.id != visit.id]
    shown = {image.image for other in (visit, *others) for image in other.images}
    days = defaultdict(list)
    for case in db.cases.of_person(person):
        if case.image not in shown:
            image = EarlierImage("cases", case.id, case.record.eye, case.grade, case.report or "")
            days[case.record.date].append(image)
    found = [_other_visit(db, visit, other) for other in others]
    found += [EarlierVisit(day, images) for day, images in days.items()]
    found.sort(key=lambda earlier: earlier.date or datetime.date.min, reverse=True)
    latest = [replace(each, images=each.images[-_MOST_IMAGES:]) for each in found[:_MOST_VISITS]]
    return latest, sum(len(each.images) for each in found) - sum(len(e.images) for e in latest)


def _other_visit(db: Transaction, visit: Visit, other: Visit) -> EarlierVisit:
    # Only what was signed is shown: a draft must not pass for the patient's history.
    signed = {part.image: part for report in db.reports.of_visit(other.id) for part in report.parts}
    images = [
        EarlierImage("images", image.id, part.eye, part.grade, part.text)
        if (part := signed.get(image.image))
        else EarlierImage("images", image.id, image.eye, None, "")
        for image in other.images
    ]
    can_join = joinable(visit, other) is not None
    return EarlierVisit(other.record.date, images, other.id, other.state, can_join)
