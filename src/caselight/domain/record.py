"""What is known of the patient and the examination."""

import datetime
from dataclasses import dataclass
from enum import StrEnum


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
