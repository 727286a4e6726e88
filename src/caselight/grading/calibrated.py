"""A grader with its calibration and the names of its grades."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from caselight.domain.scale import Scale
from caselight.domain.state import State
from caselight.grading.base import Grader, Matrix
from caselight.grading.calibration import Calibration
from caselight.grading.table import GRADERS


@dataclass(frozen=True)
class Opinion:
    grade: str
    probabilities: dict[str, float]
    plausible: tuple[str, ...]
    or_worse: dict[str, float]

    @property
    def runner_up(self) -> str:
        others = (grade for grade in self.probabilities if grade != self.grade)
        return max(others, key=self.probabilities.__getitem__)


@dataclass(frozen=True)
class CalibratedGrader:
    name: str
    grader: Grader
    calibration: Calibration
    grades: tuple[str, ...]
    """Those of the scale that had cases. A label is a place in this tuple."""

    def opinion(self, vector: Matrix, scale: Scale) -> Opinion:
        scores = scores_of(self.grader, vector[None], len(self.grades))
        learnt = dict(zip(self.grades, self.calibration.probabilities(scores)[0], strict=True))
        chances = np.array([learnt.get(grade, 0.0) for grade in scale.grades])
        plausible = [self.grades[i] for i in np.flatnonzero(self.calibration.plausible(scores)[0])]
        or_worse = {}
        if scale.ordered:
            plausible = list(scale.grades[scale.rank(plausible[0]) : scale.rank(plausible[-1]) + 1])
            or_worse = _by_grade(scale, chances[::-1].cumsum()[::-1])
        grade = self.grades[self.calibration.grades(scores)[0]]
        return Opinion(grade, _by_grade(scale, chances), tuple(plausible), or_worse)

    def evidence(self, vectors: Matrix, grade: str) -> Matrix:
        """The log odds of the grade; on an ordered scale, of that grade or a worse one."""
        vectors = np.where(np.isnan(vectors), self.grader.mean_, vectors)
        chances = self.calibration.probabilities(scores_of(self.grader, vectors, len(self.grades)))
        label, labels = self.grades.index(grade), np.arange(len(self.grades))
        counted = labels >= label if self.calibration.ordered and label else labels == label
        return np.asarray(np.log(chances @ counted + 1e-300) - np.log(chances @ ~counted + 1e-300))

    def state(self) -> State:
        return State.of(
            names=State({"grader": self.name, "grades": self.grades}),
            grader=self.grader.state(),
            calibration=self.calibration.state(),
        )

    @classmethod
    def from_state(cls, state: State) -> Self:
        names = state.part("names").metadata
        return cls(
            names["grader"],
            GRADERS[names["grader"]].from_state(state.part("grader")),
            Calibration.from_state(state.part("calibration")),
            tuple(names["grades"]),
        )


def scores_of(grader: Grader, vectors: Matrix, grades: int) -> Matrix:
    """A column for every grade. One that the grader never saw scores just below the worst."""
    known = grader.scores(vectors)
    scores = np.repeat(known.min(axis=1, keepdims=True).astype(np.float64) - 1e-6, grades, axis=1)
    scores[:, grader.classes_] = known
    return scores


def _by_grade(scale: Scale, chances: Matrix) -> dict[str, float]:
    return dict(zip(scale.grades, chances.round(8).tolist(), strict=True))
