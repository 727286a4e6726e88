"""A DICOM object that is sent again with another header is the same image, perhaps corrected.

Three records are compared: what the earlier file said, what the visit says now, and what was sent.
Only what differs from both of the first two is news. So a repeat undoes no doctor's correction.
"""

from collections.abc import Collection
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

from caselight.clinic.worklist.editing import set_eye
from caselight.domain.errors import ConflictError
from caselight.domain.identity import Identity, differences
from caselight.domain.names import is_same_name
from caselight.domain.record import Record
from caselight.domain.visit import Visit, VisitImage, VisitState
from caselight.intake.entry import Entry
from caselight.intake.examine import header_record
from caselight.intake.resent import has_same_pixels
from caselight.store.images import ImageFiles
from caselight.store.transaction import Transaction

_OF_THE_PATIENT = (*Identity._fields, "age")


@dataclass(frozen=True)
class Resent:
    """An image on the worklist, and the record that it has now come with."""

    visit: Visit
    image: VisitImage
    header: Record
    """What the file that the library holds says."""
    sent: Record
    corrected_before: Collection[str]

    @property
    def held(self) -> Record:
        return self.visit.record_of(self.image)

    @cached_property
    def news(self) -> dict[str, Any]:
        """Returns the fields that were sent, and that neither the visit nor its file has so."""
        sent, known = self.sent, (asdict(self.header), asdict(self.held))
        said = {name: value for name, value in asdict(sent).items() if value is not None}
        if sent.patient is None and self.held.patient:  # a copy that was anonymised on its way
            said = {name: value for name, value in said.items() if name == "eye"}
        if sent.date and sent.birth_date:  # the age only follows from these
            said.pop("age", None)
        if any(is_same_name(sent.name, each["name"]) for each in known):
            said.pop("name", None)
        return {n: value for n, value in said.items() if all(value != each[n] for each in known)}

    @cached_property
    def corrections(self) -> set[str]:
        """Returns which of patient, date and eye the news contradicts, rather than completes."""
        found = {n for n in self.news.keys() & {"date", "eye"} if getattr(self.held, n)}
        is_of_patient = not self.news.keys().isdisjoint(Identity._fields)
        return found | {"patient"} if is_of_patient and _differ(self.sent, self.held) else found

    @property
    def is_overruled(self) -> bool:
        """Tells whether it contradicts what someone has put in the place of the file's word."""
        return any(
            _differ(self.header, self.held)
            if fact == "patient"
            else getattr(self.header, fact) != getattr(self.held, fact)
            for fact in self.corrections
        )

    @property
    def record(self) -> Record:
        """Returns the image's record with the news. Another patient keeps nothing of the first."""
        is_new = "patient" in self.corrections
        record = replace(self.held, **{n: getattr(self.sent, n) for n in _OF_THE_PATIENT if is_new})
        if not self.news.keys().isdisjoint(("date", "birth_date")):
            record = replace(record, age=self.sent.age or record.age)
        return replace(record, **self.news)

    def __str__(self) -> str:
        # Without the patient's details, since the notice may outlast their erasure.
        told = {"eye": f"as the {self.sent.eye} eye", "date": f"with the date {self.sent.date}"}
        if "patient" in self.corrections:
            told["patient"] = "for another patient"
        what = [told[n] for n in told if n in self.news or n in self.corrections]
        what = what or [f"with a new {' and '.join(self.news).replace('_', ' ')}"]
        return f"This image is in visit {self.visit.id}, and has come again {' and '.join(what)}."

    @property
    def warning(self) -> str | None:
        """Returns why the news is only listed, where the sender has done nothing wrong."""
        if undone := sorted(self.corrections.intersection(self.corrected_before)):
            return (
                f"{self} An earlier file had corrected its {' and '.join(undone)}, so this may be "
                "an old one, and nothing was changed. Check that visit."
            )
        if self.news and not self.corrections and self.visit.state != VisitState.OPEN:
            return f"{self} Its report is signed, so nothing was changed. Amend it if that matters."
        return None


def find_resent(db: Transaction, files: ImageFiles, entry: Entry, image: str) -> Resent | None:
    """Returns the image on the worklist that is the same object as the entry, if there is one."""
    if entry.instance is None:
        return None
    visits = db.visits.with_instance(entry.instance)
    held = [(v, one) for v in visits for one in v.images if one.instance == entry.instance]
    for visit, one in sorted(held, key=lambda pair: pair[1].image != image):
        file = entry.file if one.image == image else files.path(one.image)
        if one.image == image or has_same_pixels(file, entry.file):
            header = header_record(file)
            if one.image == image and header.patient is None:
                return None  # whose it is comes from elsewhere, as for any other kind of file
            corrected = db.instance_marks.corrected(entry.instance)
            return Resent(visit, one, header, entry.record, corrected)
    return None


def apply_news(db: Transaction, resent: Resent, image: str) -> int | None:
    """Updates the visit and returns it, or takes the image out for its caller to place anew."""
    visit, held, corrections = resent.visit, resent.image, resent.corrections
    is_open, leaves = visit.state == VisitState.OPEN, bool(corrections - {"eye"})
    notes = [each for each in visit.decisions.notes if held.id in each.images]
    is_written_on = visit.edited_revision and any(not each.is_empty for each in notes)
    if not is_open or resent.is_overruled or (leaves and is_written_on):
        raise ConflictError(
            f"{resent} A doctor has worked on it, so nothing was changed. Check that visit, and "
            f"{'correct' if is_open else 'amend'} it."
        )
    assert held.instance is not None
    db.instance_marks.add_corrected(held.instance, corrections)
    if leaves:
        db.visits.remove_image(visit, held.id)
        db.log.add("moved an image, as its sender asked, from", f"visit {visit.id}")
        return None
    db.visits.update_image(held.id, image=image, due=True)
    decisions = set_eye(db, visit, held, resent.record.eye).decisions
    db.log.add("corrected an image, as its sender asked, in", f"visit {visit.id}")
    return db.visits.update(visit.id, resent.record, decisions=decisions).id


def _differ(first: Record, second: Record) -> bool:
    return first.patient != second.patient or bool(differences(first.identity, second.identity))
