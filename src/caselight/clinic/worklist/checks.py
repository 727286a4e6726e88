"""What stands between a visit and its signature."""

from collections.abc import Sequence
from dataclasses import replace

from caselight.clinic.worklist.identity import mismatch, under_another_patient
from caselight.domain.headings import image_heading
from caselight.domain.reading import BLANK
from caselight.domain.record import Record
from caselight.domain.report import Report
from caselight.domain.scale import Scale
from caselight.domain.visit import Visit, VisitImage, VisitState
from caselight.store.transaction import Transaction
from caselight.text.demographics import contradicts_age, contradicts_sex
from caselight.text.grades import contradicts_grade
from caselight.text.sides import Side, sides_in


def blockers(visit: Visit, scale: Scale | None, paired: bool | None) -> list[str]:
    """Returns what must be mended first."""
    problems = []
    if visit.record.patient is None:
        problems.append("Set the patient.")
    for image in visit.images:
        if paired and image.eye is None:
            problems.append(f"{label(visit, image)}: say which eye it is.")
        if paired is None and image.eye is None:
            problems.append(
                f"{label(visit, image)}: say which eye it is. If these are not eyes, an "
                "administrator says so under Setup."
            )
        if image.grade is not None and image.grade not in (scale.grades if scale else ()):
            problems.append(
                f"{label(visit, image)}: the scale has changed. Choose the grade again."
            )
        if BLANK in image.text:
            problems.append(f"{label(visit, image)}: fill in or remove the blank {BLANK}.")
    if not any(image.grade or image.text.strip() for image in visit.images):
        problems.append("Give a grade or some text.")
    if visit.state == VisitState.AMENDING and not (visit.reason or "").strip():
        problems.append("Say why the report is amended.")
    return problems


def confirmations(db: Transaction, visit: Visit, earlier: Sequence[Report]) -> list[str]:
    """Returns what the doctor may sign, but only knowingly. Nothing is asked twice."""
    scale, paired = db.settings.scale, db.settings.paired
    signed = {part.image: part for part in earlier[-1].parts} if earlier else {}
    record_is_new = not earlier or earlier[-1].record != visit.record
    doubts = [doubt] if record_is_new and (doubt := mismatch(db, visit)) else []
    for image in visit.images:
        before, found = signed.get(image.image), []
        if record_is_new and under_another_patient(db, visit, image):
            found.append("the very same image is filed under another patient.")
        is_changed = before is None or replace(image.part(), frame=before.frame) != before
        if is_changed:
            found += _doubts(image, scale, paired is not False, before.text if before else "")
        if record_is_new or is_changed:
            found += _against_record(image, visit.record)
        doubts += [f"{label(visit, image)}: {doubt}" for doubt in found]
    return doubts


def label(visit: Visit, image: VisitImage) -> str:
    return image_heading([one.eye for one in visit.images], visit.images.index(image))


def _against_record(image: VisitImage, record: Record) -> list[str]:
    return [
        f"the text gives {what} that the record does not."
        for what, contradicts in (("an age", contradicts_age), ("a sex", contradicts_sex))
        if contradicts(image.text, record, image.keywords)
    ]


def _doubts(image: VisitImage, scale: Scale | None, paired: bool, signed_text: str) -> list[str]:
    if not image.grade and not image.text.strip():
        return ["the report says nothing of this image."]
    doubts = []
    if image.keyword_grade not in (None, image.grade):
        doubts.append(f"a keyword says {image.keyword_grade}, which is not the grade you chose.")
    if scale and image.grade and contradicts_grade(image.text, image.grade, scale):
        doubts.append(f"the text does not agree with the grade, which is {image.grade}.")
    if paired and image.eye and sides_in(image.text) - {Side(image.eye), Side.BOTH}:
        doubts.append("the text names the other eye.")
    marked = [one.text for one in image.sentences if one.check and one.text not in signed_text]
    if marked:
        doubts.append(f"only similar cases support this. “{' '.join(marked)}”")
    return doubts
