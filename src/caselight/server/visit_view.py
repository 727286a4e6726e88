"""One visit as the reading page shows it."""

from dataclasses import dataclass

from caselight.clinic.worklist.checks import blockers, confirmations, label
from caselight.clinic.worklist.identity import mismatch, under_another_patient
from caselight.domain.reading import Reading, Sentence
from caselight.domain.record import Eye, Record
from caselight.domain.report import Report
from caselight.domain.visit import EDITABLE, Visit, VisitImage, VisitState
from caselight.server.history import EarlierVisit, history_of
from caselight.store.store import Store
from caselight.store.transaction import Transaction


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
    earlier_omitted: int
    """The count of older images that `earlier` has no room for."""


def view_visit(store: Store, visit_id: int) -> VisitView:
    with store.read() as db:
        visit, scale, paired = db.visits.get(visit_id), db.settings.scale, db.settings.paired
        earlier, omitted = history_of(db, visit)
        editable = visit.state in EDITABLE
        reports = [] if visit.state == VisitState.OPEN else db.reports.of_visit(visit.id)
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
            confirmations=confirmations(db, visit, reports) if editable else [],
            reports=reports,
            earlier=earlier,
            earlier_omitted=omitted,
        )


def _image_view(db: Transaction, visit: Visit, image: VisitImage) -> ImageView:
    return ImageView(
        id=image.id,
        label=label(visit, image),
        source=image.source,
        eye=image.eye,
        keywords=image.keywords,
        grade=image.grade,
        chosen=image.has_doctors_grade,
        text=image.text,
        written=image.written is not None,
        sentences=image.sentences,
        reading=image.reading,
        due=image.due,
        under_another_patient=under_another_patient(db, visit, image),
    )
