"""What a source holds: an entry for each image, and a cause for each thing left out."""

from dataclasses import dataclass, field
from pathlib import Path

from caselight.domain.record import Record


@dataclass(frozen=True, slots=True)
class Entry:
    source: str
    """The image's name as the user knows it."""
    file: Path
    record: Record = field(default_factory=Record)
    keywords: tuple[str, ...] = ()
    grade: str | None = None
    """As it was written. `Scale.parse` understands it."""
    report: str | None = None
    split: str | None = None
    where: str = ""
    """Such as "row 12", for messages."""


@dataclass(frozen=True, slots=True)
class LeftOut:
    source: str
    cause: str
    where: str = ""
