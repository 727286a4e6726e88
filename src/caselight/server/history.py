"""A patient's other visits and archived cases, for comparison on the reading page."""

import datetime
from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Literal

from caselight.clinic.worklist.identity import known_as
from caselight.clinic.worklist.regrouping import joinable
from caselight.domain.case import Case
from caselight.domain.outcome import Outcome
from caselight.domain.protocol import Protocol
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
    organ: str | None = None
    grades: dict[str, str | None] = field(default_factory=dict)
    """By scale."""


@dataclass(frozen=True)
class EarlierSite:
    name: str
    title: str
    grades: dict[str, str | None]
    conclusion: str


@dataclass(frozen=True)
class EarlierVisit:
    """Another visit of the same patient, or the patient's archived cases of one day."""

    date: datetime.date | None
    images: list[EarlierImage]
    visit: int | None = None
    state: VisitState | None = None
    joinable: bool = False
    sites: list[EarlierSite] = field(default_factory=list)
    """As they were signed. Archived cases have none."""
    outcome: Outcome | None = None


def history_of(db: Transaction, visit: Visit) -> tuple[list[EarlierVisit], int]:
    """Returns the latest visits, the undated last, and the count of images that are left out."""
    if visit.record.patient is None:
        return [], 0
    person = known_as(db, visit.record)
    others = db.visits.of_person(person, but=visit.id)
    shown = {image.image for other in (visit, *others) for image in other.images}
    days, protocol = defaultdict(list), db.settings.protocol
    for case in db.cases.of_person(person):
        if case.image not in shown:
            days[case.record.date].append(_archived(case, protocol))
    found = [_other_visit(db, visit, other) for other in others]
    found += [EarlierVisit(day, images) for day, images in days.items()]
    found.sort(key=lambda earlier: earlier.date or datetime.date.min, reverse=True)
    latest = [replace(each, images=each.images[-_MOST_IMAGES:]) for each in found[:_MOST_VISITS]]
    return latest, sum(len(each.images) for each in found) - sum(len(e.images) for e in latest)


def _archived(case: Case, protocol: Protocol) -> EarlierImage:
    grades = {protocol.scale.key: case.grade} if protocol.scale else {}
    said = case.grade, case.report or "", case.organ, grades | dict(case.other_grades)
    return EarlierImage("cases", case.id, case.record.eye, *said)


def _other_visit(db: Transaction, visit: Visit, other: Visit) -> EarlierVisit:
    """Returns only what was signed: a draft must not pass for the patient's history."""
    images = [EarlierImage("images", i.id, i.eye, None, "", i.organ) for i in other.images]
    can_join = joinable(visit, other)
    unsigned = EarlierVisit(other.record.date, images, other.id, other.state, can_join)
    if not (report := db.reports.latest_of([other.id]).get(other.id)):
        return unsigned
    ids, organs = {image.image: image.id for image in other.images}, db.settings.protocol.organs
    images = []
    for part in (part for part in report.parts if part.image in ids):  # unless being taken out
        site = report.site_of(part.image)
        said = part.grade, part.text, site.name if site.name in organs else None, site.grades
        images.append(EarlierImage("images", ids[part.image], part.eye, *said))
    sites = [EarlierSite(s.name, s.title, s.grades, s.conclusion) for s in report.sites]
    return replace(unsigned, images=images, sites=sites, outcome=report.outcome)
