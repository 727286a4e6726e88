"""Signing and amending. The report and the cases that it gives the library are one transaction."""

import datetime
import uuid
from dataclasses import asdict
from typing import Any

from caselight.clinic.worklist.checks import blockers, confirmations
from caselight.clinic.worklist.editing import changing
from caselight.domain.case import Retired
from caselight.domain.errors import ConflictError, InvalidValueError
from caselight.domain.reading import Status
from caselight.domain.record import Record
from caselight.domain.report import Part, Report
from caselight.domain.scale import Scale
from caselight.domain.visit import Visit, VisitImage, VisitState
from caselight.store.store import Store
from caselight.store.transaction import Transaction

_Values = dict[str, Any]


def sign(store: Store, visit_id: int, revision: int, *, confirmed: bool = False) -> Report:
    """Signs exactly the revision that the doctor saw: the report, or its next amendment."""
    with changing(store, visit_id, revision) as (db, visit):
        scale, earlier = db.settings.scale, db.reports.of_visit(visit.id)
        if revision != visit.revision:
            raise ConflictError("A new image or reading came in. Look at the visit again.")
        if problems := blockers(visit, scale, db.settings.paired):
            raise InvalidValueError(" ".join(problems))
        report = _report(visit, earlier, store.by, scale)
        if not confirmed and (doubts := confirmations(db, visit, earlier)):
            raise InvalidValueError(f"Confirm these before signing: {' '.join(doubts)}")
        db.reports.insert(report)
        for image in visit.images:
            joins = image.grade is not None if scale else bool(image.text.strip())
            before = _last_signed(earlier, image)
            if joins:
                _freeze(db, image, _keep_case(db, visit, image, before))
            else:
                _freeze(db, image, _withdraw_case(db, image, before))
            if not earlier:  # by an amendment, the model may have learnt from this very image
                _count_changes(db, image)
        db.visits.update(visit.id, state=VisitState.SIGNED, reason=None)
        db.log.add("signed an amendment to" if earlier else "signed", f"visit {visit.id}")
    return report


def begin_amendment(store: Store, visit_id: int, revision: int) -> Visit:
    """Unlocks a working copy. The signed report stands until the amendment is signed."""
    with changing(store, visit_id, revision, [VisitState.SIGNED]) as (db, visit):
        db.log.add("began an amendment to", f"visit {visit.id}")
        return db.visits.update(visit.id, state=VisitState.AMENDING)


def discard_amendment(store: Store, visit_id: int, revision: int) -> Visit:
    with changing(store, visit_id, revision, [VisitState.AMENDING]) as (db, visit):
        report = db.reports.of_visit(visit.id)[-1]
        parts = {part.image: part for part in report.parts}
        for image in visit.images:
            part = parts[image.image]
            signed = {"chosen_grade": part.grade, "written": part.text, "keywords": part.keywords}
            db.visits.update_image(image.id, eye=part.eye, keyword_grade=None, due=False, **signed)
        db.log.add("discarded an amendment to", f"visit {visit.id}")
        return db.visits.update(visit.id, report.record, state=VisitState.SIGNED, reason=None)


def _report(visit: Visit, earlier: list[Report], by: str, scale: Scale | None) -> Report:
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
        scale=scale,
    )


def _freeze(db: Transaction, image: VisitImage, case: int | None) -> None:
    # What was signed is the doctor's own from here on, whatever a later model reads.
    part = image.part()
    db.visits.update_image(
        image.id, chosen=True, chosen_grade=part.grade, written=part.text, due=False, case=case
    )


def _count_changes(db: Transaction, image: VisitImage) -> None:
    if reading := image.reading:
        db.visits.update_image(
            image.id,
            model=reading.model,
            grade_changed=image.grade != reading.grade if reading.grade else None,
            text_changed=image.text.split() != reading.draft.split() if reading.draft else None,
        )


def _keep_case(db: Transaction, visit: Visit, image: VisitImage, before: _Values) -> int:
    record, part = visit.record_of(image), image.part()
    known = db.cases.of_image(image.image)
    theirs = next((case for case in known if case.record.patient == record.patient), None)
    linked = next((case for case in known if case.id == image.case), None)
    case = theirs or linked
    if case is None:
        said = {"grade": part.grade, "report": part.text or None, "signed": True}
        return db.cases.insert(
            image.image, image.source, record, image.instance, keywords=part.keywords, **said
        )
    if linked and linked is not case:
        _withdraw_case(db, image, before)
    values = _case_values(record, part)
    if case is theirs:
        # It may have come with the archive: a blank clears only what an earlier version said.
        cleared = before if case is linked else {}
        values = _stated(values) | {name: values[name] for name in cleared}
    retired = None if case.retired == Retired.WITHDRAWN else case.retired
    db.cases.change(case.id, retired=retired, signed=True, **values)
    return case.id


def _withdraw_case(db: Transaction, image: VisitImage, before: _Values) -> int | None:
    if image.case is not None:
        text = {"report": None} if "report" in before else {}
        db.cases.change(image.case, grade=None, retired=Retired.WITHDRAWN, **text)
    return image.case


def _last_signed(earlier: list[Report], image: VisitImage) -> _Values:
    """Returns what the version before this one said of the image."""
    if not earlier:
        return {}
    part = next(part for part in earlier[-1].parts if part.image == image.image)
    return _stated(_case_values(earlier[-1].record, part))


def _case_values(record: Record, part: Part) -> _Values:
    said = {"grade": part.grade, "report": part.text or None, "keywords": part.keywords}
    return asdict(record) | {"eye": part.eye} | said


def _stated(values: _Values) -> _Values:
    return {name: value for name, value in values.items() if value not in (None, ())}
