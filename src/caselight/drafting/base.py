"""What every drafter takes and gives."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray

from caselight.domain.progress import Progress, silent
from caselight.domain.record import Record
from caselight.domain.state import State
from caselight.findings.mention import Mention, Statement


@dataclass(frozen=True)
class Admission:
    """What a statement that has grounds does for a draft."""

    mentions: tuple[Mention, ...] = ()
    answers: frozenset[int] = frozenset()
    """The points that it makes."""
    implies: frozenset[int] = frozenset()
    """The points that need no saying beside it, though other statements may make them too."""
    topics: frozenset[str] = frozenset()
    is_guess: bool = True
    """Whether any of it rests on similar cases alone."""

    @property
    def made(self) -> frozenset[int]:
        return self.answers | self.implies


class Brief:
    """What a draft must say, and what it may. This one asks for nothing, and allows anything."""

    @property
    def points(self) -> list[str]:
        """Returns the sentences that will be added, each unless the draft has made its point."""
        return []

    @property
    def resemblance(self) -> NDArray[np.float64] | float:
        """Returns for each report its share of the findings that the image shows."""
        return 0.0

    def admit(self, statement: str) -> Admission | None:
        return Admission()

    def completed(self, text: str) -> str:
        """Returns the draft that a drafter's text would become."""
        return text

    def clash(self, one: Admission, other: Admission) -> bool:
        return False


@dataclass(frozen=True)
class Example:
    """One image as a drafter sees it. Only those that it learns from have a report."""

    vector: NDArray[np.float32]
    grid: NDArray[np.float16] | None = None
    """The features of each region: (regions, channels)."""
    keywords: tuple[str, ...] = ()
    grade: str | None = None
    """The case's own grade in training; the site's in reading."""
    record: Record = field(default_factory=Record)
    report: str | None = None
    case: int | None = None
    group: int | None = None
    """A number that all of one patient's cases share."""
    statements: tuple[Statement, ...] = ()
    """The keywords as they were read."""
    about_findings: tuple[str, ...] = ()
    """The clauses of its report that speak only of the protocol's findings and structures."""
    brief: Brief = field(default_factory=Brief)

    @property
    def affirmed(self) -> tuple[str, ...]:
        """Returns the keywords that only say what is there."""
        return tuple(
            statement.text
            for statement in self.statements
            if all(each.status == "present" and not each.ambiguous for each in statement.mentions)
        )


class Drafter(ABC):
    """A method that turns features and keywords into text, which the guard then checks."""

    @abstractmethod
    def fit(
        self, train: Sequence[Example], valid: Sequence[Example], progress: Progress = silent
    ) -> Self:
        """Learn from `train`. `valid` holds other patients, and may be empty."""

    @abstractmethod
    def draft(self, examples: Sequence[Example], beams: int = 3) -> list[str]:
        """Returns prose for each example, the same whatever else is in the batch."""

    @abstractmethod
    def state(self) -> State: ...

    @classmethod
    @abstractmethod
    def from_state(cls, state: State) -> Self: ...
