"""Telling the eye or the organ from the picture."""

from dataclasses import dataclass
from typing import Self

from caselight.domain.state import State
from caselight.features.base import Features
from caselight.grading.calibrated import CalibratedGrader


@dataclass(frozen=True)
class SiteTeller:
    grader: CalibratedGrader
    """Its grades are the sites."""
    reads: str
    """The field of `Features` that it takes."""
    sure_from: dict[str, float]
    """By site, the probability from which it is told. A site that is missing is never told."""

    def tell(self, features: Features) -> str | None:
        [chances] = self.grader.probabilities([getattr(features, self.reads)[None]])
        site = self.grader.grades[chances.argmax()]
        return site if site in self.sure_from and chances.max() >= self.sure_from[site] else None

    def state(self) -> State:
        settings = {"reads": self.reads, "sure_from": self.sure_from}
        return State.of(grader=self.grader.state(), settings=State(settings))

    @classmethod
    def from_state(cls, state: State) -> Self:
        grader = CalibratedGrader.from_state(state.part("grader"))
        return cls(grader, **state.part("settings").metadata)
