"""Signing and amending. The report and the cases that it gives the library are one transaction."""

import datetime
import uuid
from dataclasses import asdict
from typing import Any

import sqlalchemy as sa

from caselight.clinic.archive.pairing import pairing
from caselight.clinic.worklist.checks import blockers, confirmations
from caselight.clinic.worklist.editing import changing, finish_change
from caselight.domain.errors import ConflictError, InvalidValueError
from caselight.domain.reading import Status
from caselight.domain.record import Record
from caselight.domain.report import Part, Report
from caselight.domain.visit import Visit, VisitImage, VisitState
from caselight.store.access_log import log
from caselight.store.cases import cases_of_image, change_case, insert_case
from caselight.store.reports import insert_report, versions_of
from caselight.store.store import Store
from caselight.store.visits import get_visit, record_columns, update_image, update_visit

WITHDRAWN = "withdrawn"
"""Why a case is retired when an amendment took its grade away."""
_Values = dict[str, Any]


def sign(store: Store, visit_id: int, revision: int, by: str, *, confirmed: bool = False) -> Report:
    """Sign exactly the revision that the doctor saw: the report, or its next amendment."""
    scale, paired = store.scale, pairing(store)
    with changing(store, visit_id, revision) as (db, visit):
        if revision != visit.revision:
            raise ConflictError("A new image or reading came in. Look at the visit again.")
        if problems := blockers(visit, scale, paired):
            raise InvalidValueError(" ".join(problems))
        earlier = versions_of(db, visit.id)
        report = _report(visit, earlier, by)
        if not confirmed and (doubts := confirmations(db, visit, scale, paired, earlier)):
            raise InvalidValueError(f"Confirm these before signing: {' '.join(doubts)}")
        insert_report(db, report)
        for image in visit.images:
            joins = image.grade is not None if scale else bool(image.text.strip())
            before = _last_signed(earlier, image)
            if joins:
                _freeze(db, image, _keep_case(db, visit, image, by, before))
            else:
                _freeze(db, image, _withdraw_case(db, image, by, before))
            if not earlier:  # by an amendment, the model may have learnt from this very image
                _count_changes(db, image)
        update_visit(db, visit.id, by, state=VisitState.SIGNED, reason=None)
        log(db, by, "signed an amendment to" if earlier else "signed", f"visit {visit.id}")
    return report


def begin_amendment(store: Store, visit_id: int, revision: int, by: str) -> Visit:
    """Unlock a working copy. The signed report stands until the amendment is signed."""
    with changing(store, visit_id, revision, [VisitState.SIGNED]) as (db, visit):
        update_visit(db, visit.id, by, state=VisitState.AMENDING)
        log(db, by, "began an amendment to", f"visit {visit.id}")
        return get_visit(db, visit.id)


def discard_amendment(store: Store, visit_id: int, revision: int, by: str) -> Visit:
    scale = store.scale
    with changing(store, visit_id, revision, [VisitState.AMENDING]) as (db, visit):
        report = versions_of(db, visit.id)[-1]
        parts = {part.image: part for part in report.parts}
        for image in visit.images:
            part = parts[image.image]
            signed = {"chosen_grade": part.grade, "written": part.text, "keywords": part.keywords}
            update_image(db, image.id, eye=part.eye, due=False, **signed)
        log(db, by, "discarded an amendment to", f"visit {visit.id}")
        record = record_columns(report.record)
        return finish_change(
            db, visit.id, by, scale, state=VisitState.SIGNED, reason=None, **record
        )


def _report(visit: Visit, earlier: list[Report], by: str) -> Report:
    parts = tuple(image.part() for image in visit.images)
    if earlier and (earlier[-1].record, earlier[-1].parts) == (visit.record, parts):
        raise InvalidValueError("The amendment changes nothing. Change something, or discard it.")
    readings = [image.reading for image in visit.images if image.reading]
    models = [reading.model for reading in readings if reading.status == Status.READ]
    return Report(
        uid=str(uuid.uuid4()),
        visit=visit.id,
        version=earlier[-1].version + 1 if earlier else 1,
        record=visit.record,
        parts=parts,
        signer=by,
        signed_at=datetime.datetime.now(datetime.UTC),
        reason=visit.reason and visit.reason.strip(),
        model=max(filter(None, models), default=None),
    )


def _freeze(db: sa.Connection, image: VisitImage, case: int | None) -> None:
    """What was signed is the doctor's own from here on, whatever a later model reads."""
    part = image.part()
    update_image(
        db, image.id, chosen=True, chosen_grade=part.grade, written=part.text, due=False, case=case
    )


def _count_changes(db: sa.Connection, image: VisitImage) -> None:
    if reading := image.reading:
        update_image(
            db,
            image.id,
            model=reading.model,
            grade_changed=image.grade != reading.grade if reading.grade else None,
            text_changed=image.text.split() != reading.draft.split() if reading.draft else None,
        )


def _keep_case(db: sa.Connection, visit: Visit, image: VisitImage, by: str, before: _Values) -> int:
    record, part = visit.record_of(image), image.part()
    known = cases_of_image(db, image.image)
    theirs = next((case for case in known if case.record.patient == record.patient), None)
    linked = next((case for case in known if case.id == image.case), None)
    case = theirs or linked
    if case is None:
        said = {"grade": part.grade, "report": part.text or None, "signed": True}
        return insert_case(db, image.image, image.source, record, keywords=part.keywords, **said)
    if linked and linked is not case:
        _withdraw_case(db, image, by, before)
    values = _case_values(record, part)
    if case is theirs:
        # It may have come with the archive: a blank clears only what an earlier version said.
        cleared = before if case is linked else {}
        values = _stated(values) | {name: values[name] for name in cleared}
    retired = None if case.retired == WITHDRAWN else case.retired
    change_case(db, case.id, by, retired=retired, signed=True, **values)
    return case.id


def _withdraw_case(db: sa.Connection, image: VisitImage, by: str, before: _Values) -> int | None:
    if image.case is not None:
        text = {"report": None} if "report" in before else {}
        change_case(db, image.case, by, grade=None, retired=WITHDRAWN, **text)
    return image.case


def _last_signed(earlier: list[Report], image: VisitImage) -> _Values:
    """What the version before this one said of the image."""
    if not earlier:
        return {}
    part = next(part for part in earlier[-1].parts if part.image == image.image)
    return _stated(_case_values(earlier[-1].record, part))


def _case_values(record: Record, part: Part) -> _Values:
    said = {"grade": part.grade, "report": part.text or None, "keywords": part.keywords}
    return asdict(record) | {"eye": part.eye} | said


def _stated(values: _Values) -> _Values:
    return {name: value for name, value in values.items() if value not in (None, ())}
