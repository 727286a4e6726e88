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


@dataclass(frozen=True)
class Example:
    """One image as a drafter sees it. Only those that it learns from have a report."""

    vector: NDArray[np.float32]
    grid: NDArray[np.float16] | None = None
    """The features of each region: (regions, channels)."""
    keywords: tuple[str, ...] = ()
    grade: str | None = None
    """The case's own grade in training; the model's in reading."""
    record: Record = field(default_factory=Record)
    report: str | None = None
    case: int | None = None
    group: int | None = None
    """A number that all of one patient's cases share."""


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
