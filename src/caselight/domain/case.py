"""One image of one patient, with what is known of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from caselight.domain.record import Record


class Retired(StrEnum):
    """Why a case is out of use."""

    PRUNED = "pruned"
    BY_HAND = "by hand"
    WITHDRAWN = "withdrawn"
    """An amendment took its grade away."""
    UNGRADABLE = "ungradable"
    """A signed report calls its site so. It teaches only what cannot be judged."""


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
    other_grades: Mapping[str, str] = field(default_factory=dict)
    """By scale, for those after the main one."""
    organ: str | None = None
    series: str | None = None
    """Shared by images that were graded together. Their grades hold for the site, not for each."""
    details: Mapping[str, str] = field(default_factory=dict)
    """A table's other columns, such as the camera, by heading."""

    @property
    def is_trusted(self) -> bool:
        """Tells whether it may score a model. Of the retired cases, only the pruned are sound."""
        return self.retired in (None, Retired.PRUNED)
