"""One image of one patient, with what is known of it."""

from dataclasses import dataclass, field
from enum import StrEnum

from caselight.domain.record import Record


class Retired(StrEnum):
    """Why a case is out of use."""

    PRUNED = "pruned"
    BY_HAND = "by hand"
    WITHDRAWN = "withdrawn"
    """An amendment took its grade away."""


@dataclass(frozen=True, slots=True)
class Case:
    id: int
    image: str
    """The SHA-256 of the original file."""
    source: str
    record: Record = field(default_factory=Record)
    keywords: tuple[str, ...] = ()
    grade: str | None = None
    report: str | None = None
    split: str | None = None
    retired: Retired | None = None
    signed: bool = False
    """Whether the grade and the text come from a report that was signed here."""

    @property
    def is_trusted(self) -> bool:
        """Tells whether it may score a model. Of the retired cases, only the pruned are sound."""
        return self.retired in (None, Retired.PRUNED)
