"""What is known of the patient and the examination."""

import datetime
from dataclasses import dataclass, fields, replace
from enum import StrEnum

from caselight.domain.identity import Identity


class Eye(StrEnum):
    LEFT = "left"
    RIGHT = "right"


class Sex(StrEnum):
    FEMALE = "female"
    MALE = "male"
    OTHER = "other"


@dataclass(frozen=True, slots=True)
class Record:
    """Every field is None where it is not known. Nothing here is ever guessed."""

    patient: str | None = None
    name: str | None = None
    birth_date: datetime.date | None = None
    date: datetime.date | None = None
    eye: Eye | None = None
    age: int | None = None
    sex: Sex | None = None
    issuer: str | None = None
    """Who gave the patient their ID: DICOM's Issuer of Patient ID."""

    @property
    def identity(self) -> Identity:
        return Identity(self.patient, self.issuer, self.name, self.birth_date, self.sex)

    def filled_from(self, other: "Record") -> "Record":
        known = {f.name: v for f in fields(self) if (v := getattr(self, f.name)) is not None}
        return replace(other, **known)
