"""What stands between a visit and its signature."""

from collections.abc import Sequence

from caselight.domain.reading import BLANK
from caselight.domain.report import Report
from caselight.domain.scale import Scale
from caselight.domain.visit import Visit, VisitImage, VisitState
from caselight.text.grades import contradicts_grade
from caselight.text.sides import Side, sides_in


def blockers(visit: Visit, scale: Scale | None, paired: bool) -> list[str]:
    """What must be mended first."""
    problems = []
    if visit.record.patient is None:
        problems.append("Set the patient.")
    for image in visit.images:
        if paired and image.eye is None:
            problems.append(f"{label(visit, image)}: say which eye it is.")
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


def confirmations(
    visit: Visit, scale: Scale | None, paired: bool, earlier: Sequence[Report]
) -> list[str]:
    """What the doctor may sign, but only knowingly. Nothing is asked twice of one visit."""
    signed = {part.image: part for part in earlier[-1].parts} if earlier else {}
    doubts = []
    for image in visit.images:
        before = signed.get(image.image)
        if before != image.part():
            found = _doubts(image, scale, paired, before.text if before else "")
            doubts += [f"{label(visit, image)}: {doubt}" for doubt in found]
    return doubts


def label(visit: Visit, image: VisitImage) -> str:
    """Such as "Left eye", "Left eye, image 2" or "Image 3"."""
    alike = [other.id for other in visit.images if other.eye == image.eye]
    if image.eye is None:
        return f"Image {visit.images.index(image) + 1}"
    eye = f"{image.eye.capitalize()} eye"
    return eye if len(alike) == 1 else f"{eye}, image {alike.index(image.id) + 1}"


def _doubts(image: VisitImage, scale: Scale | None, paired: bool, signed_text: str) -> list[str]:
    if not image.grade and not image.text.strip():
        return ["the report says nothing of this image."]
    doubts = []
    if scale and image.grade and contradicts_grade(image.text, image.grade, scale):
        doubts.append(f"the text does not agree with the grade, which is {image.grade}.")
    if paired and image.eye and sides_in(image.text) - {Side(image.eye), Side.BOTH}:
        doubts.append("the text names the other eye.")
    marked = [one.text for one in image.sentences if one.check and one.text not in signed_text]
    if marked:
        doubts.append(f"only similar cases support this. “{' '.join(marked)}”")
    return doubts
