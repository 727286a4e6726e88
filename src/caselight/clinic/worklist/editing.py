"""A doctor's changes to a visit. Each names the revision that it was based on."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import NotRequired, TypedDict

from caselight.clinic.worklist.identity import held_twice
from caselight.domain.errors import ConflictError, InvalidValueError
from caselight.domain.record import Eye
from caselight.domain.scale import Scale
from caselight.domain.visit import EDITABLE, Visit, VisitImage, VisitState
from caselight.store.store import Store
from caselight.store.transaction import Transaction
from caselight.text.grades import grade_in_keywords

_WHY_NOT = {
    VisitState.OPEN: "This visit is open and has no signed report.",
    VisitState.SIGNED: "This report is signed and locked. Correct it with an amendment.",
    VisitState.AMENDING: "This visit has a signed report, which is being amended.",
    VisitState.DISMISSED: "This visit was taken off the worklist. Put it back first.",
}


class ImageEdit(TypedDict):
    """Only the keys that are present change."""

    eye: NotRequired[Eye | None]
    keywords: NotRequired[Sequence[str]]
    grade: NotRequired[str | None]
    text: NotRequired[str | None]
    """None gives up the doctor's words for the draft."""


@contextmanager
def changing(
    store: Store, visit_id: int, revision: int, states: Sequence[VisitState] = EDITABLE
) -> Iterator[tuple[Transaction, Visit]]:
    """Gives a transaction on a visit that nobody has edited since `revision`."""
    with store.write() as db:
        visit = db.visits.get(visit_id)
        if visit.state not in states:
            raise ConflictError(_WHY_NOT[visit.state])
        if not visit.edited_revision <= revision <= visit.revision:
            who = visit.edited_by or "Someone"
            raise ConflictError(f"{who} changed this visit since you opened it.")
        yield db, visit


def edit(
    store: Store,
    visit_id: int,
    revision: int,
    images: Mapping[int, ImageEdit],
    reason: str | None = None,
) -> Visit:
    with changing(store, visit_id, revision) as (db, visit):
        for image_id, changes in images.items():
            _edit_image(db, visit.image(image_id), changes, db.settings.scale)
        if not db.log.has_lately("edited", f"visit {visit.id}"):
            db.log.add("edited", f"visit {visit.id}")
        is_stated = reason is not None and visit.state == VisitState.AMENDING
        return db.visits.update(visit.id, reason=reason if is_stated else visit.reason)


def dismiss(store: Store, visit_id: int, revision: int) -> Visit:
    """Takes a visit off the worklist without a report. Nothing is deleted."""
    with changing(store, visit_id, revision, [VisitState.OPEN]) as (db, visit):
        db.log.add("dismissed", f"visit {visit.id}")
        return db.visits.update(visit.id, state=VisitState.DISMISSED)


def reopen(store: Store, visit_id: int, revision: int) -> Visit:
    with changing(store, visit_id, revision, [VisitState.DISMISSED]) as (db, visit):
        if held_twice(db, visit, visit.record.patient):
            raise ConflictError("This patient now has the same image in another visit. Read that.")
        for image in visit.images:  # the model or the scale may have changed meanwhile
            named = grade_in_keywords(image.keywords, db.settings.scale)
            if image.reading and image.reading.model != db.settings.model:
                db.visits.mark_due(image, reading=None)
            db.visits.update_image(image.id, keyword_grade=named)
        db.log.add("reopened", f"visit {visit.id}")
        return db.visits.update(visit.id, state=VisitState.OPEN)


def _edit_image(
    db: Transaction, image: VisitImage, changes: ImageEdit, scale: Scale | None
) -> None:
    new = replace(image, eye=changes.get("eye", image.eye))
    if "keywords" in changes:
        words = (" ".join(keyword.split()) for keyword in changes["keywords"])
        new = replace(new, keywords=tuple(dict.fromkeys(filter(None, words))))
    if "grade" in changes:
        new = replace(new, chosen=True, chosen_grade=_on_scale(changes["grade"], scale))
    if new != image:
        db.visits.mark_due(image)
    db.visits.update_image(
        image.id,
        eye=new.eye,
        keywords=new.keywords,
        keyword_grade=grade_in_keywords(new.keywords, scale),
        chosen=new.chosen,
        chosen_grade=new.chosen_grade,
        written=changes.get("text", image.written),
    )


def _on_scale(grade: str | None, scale: Scale | None) -> str | None:
    if grade is None:
        return None
    if scale is None:
        raise InvalidValueError("This library has no scale, so its images get no grade.")
    return scale.parse(grade)
