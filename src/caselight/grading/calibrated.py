"""A head with its calibration and the names of its grades."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from caselight.domain.reading import Prediction
from caselight.domain.scale import Scale
from caselight.domain.state import State
from caselight.grading.base import Matrix
from caselight.grading.calibration import Calibration
from caselight.grading.head import Head, Inputs
from caselight.grading.registry import make_head


@dataclass(frozen=True)
class CalibratedGrader:
    head: Head
    calibration: Calibration
    grades: tuple[str, ...]
    """Those of the scale that had cases. A label is an index into this tuple."""

    def predict(self, inputs: Inputs, scale: Scale) -> Prediction:
        """Returns the prediction for the one image in `inputs`."""
        scores = self.head.scores(inputs, len(self.grades))
        return prediction(self.calibration, scores, self.grades, scale)

    def probabilities(self, inputs: Inputs) -> Matrix:
        return self.calibration.probabilities(self.head.scores(inputs, len(self.grades)))

    def state(self) -> State:
        return State.of(
            names=State({"grader": self.head.name, "grades": self.grades}),
            grader=self.head.grader.state(),
            calibration=self.calibration.state(),
        )

    @classmethod
    def from_state(cls, state: State) -> Self:
        names = state.part("names").metadata
        head = make_head(names["grader"])
        head.grader = head.grader.from_state(state.part("grader"))
        return cls(head, Calibration.from_state(state.part("calibration")), tuple(names["grades"]))


def prediction(
    calibration: Calibration, scores: Matrix, grades: tuple[str, ...], scale: Scale
) -> Prediction:
    """Returns the prediction for one row of scores, which has a column for each of `grades`."""
    learnt = dict(zip(grades, calibration.probabilities(scores)[0], strict=True))
    chances = np.array([learnt.get(grade, 0.0) for grade in scale.grades])
    plausible = [grades[i] for i in np.flatnonzero(calibration.plausible(scores)[0])]
    or_worse = {}
    if scale.ordered:
        plausible = list(scale.grades[scale.rank(plausible[0]) : scale.rank(plausible[-1]) + 1])
        or_worse = _by_grade(scale, chances[::-1].cumsum()[::-1])
    grade = grades[calibration.grades(scores)[0]]
    return Prediction(grade, _by_grade(scale, chances), tuple(plausible), or_worse)


def _by_grade(scale: Scale, chances: Matrix) -> dict[str, float]:
    return dict(zip(scale.grades, chances.round(8).tolist(), strict=True))
