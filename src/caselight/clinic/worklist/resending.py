"""A DICOM object that is sent again with another header is the same image, perhaps corrected."""

from dataclasses import dataclass

from caselight.clinic.worklist.editing import set_eye
from caselight.domain.errors import ConflictError
from caselight.domain.identity import is_same_person
from caselight.domain.record import Record
from caselight.domain.visit import Visit, VisitImage, VisitState
from caselight.intake.entry import Entry
from caselight.intake.examine import header_record
from caselight.intake.resent import has_same_pixels
from caselight.store.images import ImageFiles
from caselight.store.transaction import Transaction


@dataclass(frozen=True)
class EarlierCopy:
    visit: Visit
    image: VisitImage
    header: Record
    """What the first file said. Where the doctor has corrected that, a repeat does not undo it."""

    def is_moved_by(self, sent: Record) -> bool:
        is_repeated = sent.patient is None or sent.identity == self.header.identity
        return not (is_repeated or is_same_person(sent.identity, self.visit.record.identity))

    def is_corrected_by(self, sent: Record) -> bool:
        return self.is_moved_by(sent) or sent.eye not in (None, self.header.eye, self.image.eye)


def earlier_copy(
    db: Transaction, files: ImageFiles, entry: Entry, image: str
) -> EarlierCopy | None:
    """Returns the image on the worklist that is the same object in another file."""
    visits = db.visits.with_instance(entry.instance) if entry.instance else []
    held = [(v, one) for v in visits for one in v.images if one.instance == entry.instance]
    for visit, one in held if all(one.image != image for _, one in held) else ():
        if has_same_pixels(file := files.path(one.image), entry.file):
            return EarlierCopy(visit, one, header_record(file))
    return None


def apply_correction(db: Transaction, copy: EarlierCopy, sent: Record, image: str) -> int | None:
    """Corrects the eye and returns the visit, or takes the image out to be placed anew."""
    visit, held = copy.visit, copy.image
    is_open, is_moved = visit.state == VisitState.OPEN, copy.is_moved_by(sent)
    if is_open and not is_moved:
        db.visits.update_image(held.id, image=image)
        decisions = set_eye(db, visit, held, sent.eye).decisions
        db.log.add("corrected an eye in", f"visit {visit.id}")
        return db.visits.update(visit.id, decisions=decisions).id
    notes = [each for each in visit.decisions.notes if held.id in each.images]
    if is_open and not (visit.edited_revision and any(not each.is_empty for each in notes)):
        db.visits.remove_image(visit, held.id)
        db.log.add("moved an image to another patient from", f"visit {visit.id}")
        return None
    what = "for another patient" if is_moved else f"as the {sent.eye} eye"
    raise ConflictError(
        f"This image is in visit {visit.id}, and has now come again {what}. A doctor has worked on "
        f"it, so nothing was changed. Check that visit, and {'correct' if is_open else 'amend'} it."
    )
