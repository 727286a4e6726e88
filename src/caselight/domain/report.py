"""Text that a clinician signed."""

import datetime
import uuid
from dataclasses import dataclass

from caselight.domain.errors import InvalidValueError
from caselight.domain.identity import Identity, differences, has_same_id
from caselight.domain.reading import BLANK
from caselight.domain.record import Eye, Record
from caselight.domain.scale import Scale


@dataclass(frozen=True, slots=True)
class Part:
    """What a report says of one image."""

    image: str
    """The SHA-256 of the original file."""
    eye: Eye | None
    grade: str | None
    text: str
    keywords: tuple[str, ...] = ()
    frame: int | None = None
    """The frame's number, from 1, where the image is one of a DICOM object's several."""


@dataclass(frozen=True, slots=True)
class Report:
    """One signed version of a visit's report. An amendment is the next version."""

    uid: str
    """A UUID, from which every exported identifier is derived, so that a retry is no copy."""
    visit: int
    version: int
    """The report is version 1, and its first amendment version 2."""
    record: Record
    parts: tuple[Part, ...]
    signer: str
    signed_at: datetime.datetime
    reason: str | None = None
    """Why it was amended."""
    model: int | None = None
    """The model that drafted it, if one did."""
    scale: Scale | None = None
    """The scale at its signing, whose wording and codes it keeps."""

    def __post_init__(self) -> None:
        if not self.signer.strip() or self.signed_at.tzinfo is None:
            raise InvalidValueError("A report needs its signer and the time of signing.")
        if not self.record.patient:
            raise InvalidValueError("Set the patient before signing.")
        if not any(part.grade or part.text.strip() for part in self.parts):
            raise InvalidValueError("Give a grade or some text before signing.")
        if any(BLANK in part.text for part in self.parts):
            raise InvalidValueError(f"Fill in or remove the blank {BLANK} before signing.")
        if self.version > 1 and not (self.reason or "").strip():
            raise InvalidValueError("Say why the report is amended.")


def is_one_record(first: Identity, second: Identity) -> bool:
    """Tells whether two identities belong in one patient's record in a PACS.

    A corrected name or birth date does, under the same ID. With both changed it is someone else.
    """
    return has_same_id(first, second) and not {"name", "birth_date"} <= {
        *differences(first, second)
    }


def derived_id(report_uid: str, purpose: str) -> uuid.UUID:
    """Returns an id that is the same on every export, so that a retry is known for what it is."""
    return uuid.uuid5(uuid.UUID(report_uid), purpose)


def dicom_uid(report_uid: str, purpose: str) -> str:
    return f"2.25.{derived_id(report_uid, purpose).int}"
