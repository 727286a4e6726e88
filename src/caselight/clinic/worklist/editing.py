"""A doctor's changes to a visit. Each names the revision that it was based on."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NotRequired

import sqlalchemy as sa
from typing_extensions import TypedDict

from caselight.clinic.worklist.identity import held_twice
from caselight.domain.errors import ConflictError, InvalidValueError, NotFoundError
from caselight.domain.record import Eye
from caselight.domain.scale import Scale
from caselight.domain.visit import Visit, VisitImage, VisitState, urgency
from caselight.store.access_log import log, log_once
from caselight.store.store import Store
from caselight.store.visits import (
    get_visit,
    mark_due,
    update_image,
    update_visit,
)
from caselight.text.grades import grades_in

EDITABLE = (VisitState.OPEN, VisitState.AMENDING)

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
) -> Iterator[tuple[sa.Connection, Visit]]:
    """A transaction on a visit that nobody has edited since `revision`."""
    with store.database.write() as db:
        visit = get_visit(db, visit_id)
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
    by: str,
    images: Mapping[int, ImageEdit],
    reason: str | None = None,
) -> Visit:
    scale = store.scale
    with changing(store, visit_id, revision) as (db, visit):
        for image_id, changes in images.items():
            _edit_image(db, image_of(visit, image_id), changes, scale)
        log_once(db, by, "edited", f"visit {visit.id}")
        if reason is not None and visit.state == VisitState.AMENDING:
            return finish_change(db, visit.id, by, scale, reason=reason)
        return finish_change(db, visit.id, by, scale)


def dismiss(store: Store, visit_id: int, revision: int, by: str) -> Visit:
    """Take a visit off the worklist without a report. Nothing is deleted."""
    with changing(store, visit_id, revision, [VisitState.OPEN]) as (db, visit):
        log(db, by, "dismissed", f"visit {visit.id}")
        update_visit(db, visit.id, by, state=VisitState.DISMISSED)
        return get_visit(db, visit.id)


def reopen(store: Store, visit_id: int, revision: int, by: str) -> Visit:
    with changing(store, visit_id, revision, [VisitState.DISMISSED]) as (db, visit):
        if held_twice(db, visit, visit.record.patient):
            raise ConflictError("This patient now has the same image in another visit. Read that.")
        log(db, by, "reopened", f"visit {visit.id}")
        update_visit(db, visit.id, by, state=VisitState.OPEN)
        return get_visit(db, visit.id)


def finish_change(
    db: sa.Connection, visit_id: int, by: str | None, scale: Scale | None, **values: Any
) -> Visit:
    """Count a revision, and move the visit to its new place on the worklist."""
    images = get_visit(db, visit_id).images
    update_visit(db, visit_id, by, urgency=urgency(images, scale), **values)
    return get_visit(db, visit_id)


def image_of(visit: Visit, image_id: int) -> VisitImage:
    for image in visit.images:
        if image.id == image_id:
            return image
    raise NotFoundError(f"Image {image_id} is not in visit {visit.id}.")


def grade_in_keywords(keywords: Sequence[str], scale: Scale | None) -> str | None:
    """Keywords that name one grade are the doctor's choice of it."""
    named = {grade for keyword in keywords for grade in grades_in(keyword, scale)} if scale else ()
    return next(iter(named)) if len(named) == 1 else None


def _edit_image(
    db: sa.Connection, image: VisitImage, changes: ImageEdit, scale: Scale | None
) -> None:
    new = replace(image, eye=changes.get("eye", image.eye))
    if "keywords" in changes:
        words = (" ".join(keyword.split()) for keyword in changes["keywords"])
        new = replace(new, keywords=tuple(dict.fromkeys(filter(None, words))))
        grade = grade_in_keywords(new.keywords, scale)
        if grade and grade != grade_in_keywords(image.keywords, scale):
            new = replace(new, chosen=True, chosen_grade=grade)
    if "grade" in changes:
        new = replace(new, chosen=True, chosen_grade=_on_scale(changes["grade"], scale))
    if new != image:
        mark_due(db, image)
    update_image(
        db,
        image.id,
        eye=new.eye,
        keywords=new.keywords,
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
