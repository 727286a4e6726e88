"""One visit as the reading page shows it."""

import datetime
from collections import defaultdict
from dataclasses import dataclass
from typing import Literal

import sqlalchemy as sa

from caselight.clinic.archive.pairing import pairing
from caselight.clinic.worklist.checks import blockers, confirmations, label
from caselight.clinic.worklist.editing import EDITABLE
from caselight.clinic.worklist.identity import mismatch, under_another_patient
from caselight.clinic.worklist.regrouping import joinable
from caselight.domain.reading import Reading, Sentence
from caselight.domain.record import Eye, Record
from caselight.domain.report import Report
from caselight.domain.visit import Visit, VisitImage, VisitState
from caselight.store.cases import list_cases
from caselight.store.reports import versions_of
from caselight.store.room_schema import visits
from caselight.store.schema import cases
from caselight.store.store import Store
from caselight.store.visits import get_visit, list_visits

_MOST_EARLIER = 40


@dataclass(frozen=True)
class ImageView:
    id: int
    label: str
    source: str
    eye: Eye | None
    keywords: tuple[str, ...]
    grade: str | None
    """The doctor's if `chosen`, else the model's."""
    chosen: bool
    text: str
    """The doctor's if `written`, else the draft."""
    written: bool
    sentences: tuple[Sentence, ...]
    reading: Reading | None
    due: bool
    under_another_patient: bool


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


@dataclass(frozen=True)
class VisitView:
    id: int
    record: Record
    state: VisitState
    revision: int
    edited_revision: int
    edited_by: str | None
    reason: str | None
    images: list[ImageView]
    mismatch: str | None
    """Where the same id is on record with another name, date of birth or sex."""
    blockers: list[str]
    confirmations: list[str]
    reports: list[Report]
    earlier: list[EarlierVisit]


def view_visit(store: Store, visit_id: int) -> VisitView:
    scale, paired = store.scale, pairing(store)
    with store.database.read() as db:
        visit = get_visit(db, visit_id)
        editable = visit.state in EDITABLE
        reports = [] if visit.state == VisitState.OPEN else versions_of(db, visit.id)
        return VisitView(
            id=visit.id,
            record=visit.record,
            state=visit.state,
            revision=visit.revision,
            edited_revision=visit.edited_revision,
            edited_by=visit.edited_by,
            reason=visit.reason,
            images=[_image_view(db, visit, image) for image in visit.images],
            mismatch=mismatch(db, visit) if editable else None,
            blockers=blockers(visit, scale, paired) if editable else [],
            confirmations=confirmations(db, visit, scale, paired, reports) if editable else [],
            reports=reports,
            earlier=_earlier(db, visit) if visit.record.patient else [],
        )


def _image_view(db: sa.Connection, visit: Visit, image: VisitImage) -> ImageView:
    return ImageView(
        id=image.id,
        label=label(visit, image),
        source=image.source,
        eye=image.eye,
        keywords=image.keywords,
        grade=image.grade,
        chosen=image.chosen,
        text=image.text,
        written=image.written is not None,
        sentences=image.sentences,
        reading=image.reading,
        due=image.due,
        under_another_patient=under_another_patient(db, visit, image),
    )


def _earlier(db: sa.Connection, visit: Visit) -> list[EarlierVisit]:
    """Newest first, and the undated last."""
    patient = visit.record.patient
    others = list_visits(
        db,
        (visits.c.patient == patient) & (visits.c.id != visit.id),
        visits.c.state != VisitState.DISMISSED,
        order=[visits.c.id.desc()],
        limit=_MOST_EARLIER,
    )
    found = [_other_visit(db, visit, other) for other in others]
    shown = {image.image for other in (visit, *others) for image in other.images}
    days = defaultdict(list)
    for case in list_cases(db, cases.c.patient == patient, limit=_MOST_EARLIER):
        if case.image not in shown:
            image = EarlierImage("cases", case.id, case.record.eye, case.grade, case.report or "")
            days[case.record.date].append(image)
    found += [EarlierVisit(day, images) for day, images in days.items()]
    return sorted(found, key=lambda earlier: earlier.date or datetime.date.min, reverse=True)


def _other_visit(db: sa.Connection, visit: Visit, other: Visit) -> EarlierVisit:
    """Only what was signed is shown: a draft must not pass for the patient's history."""
    signed = {part.image: part for report in versions_of(db, other.id) for part in report.parts}
    images = [
        EarlierImage("images", image.id, part.eye, part.grade, part.text)
        if (part := signed.get(image.image))
        else EarlierImage("images", image.id, image.eye, None, "")
        for image in other.images
    ]
    can_join = joinable(visit, other) is not None
    return EarlierVisit(other.record.date, images, other.id, other.state, can_join)
