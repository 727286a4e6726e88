"""Where to cut a risk, so that a wanted share of those who need referral get one."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from caselight.domain.odds import logit
from caselight.domain.state import State
from caselight.grading.base import Matrix
from caselight.grading.calibration import Calibration


@dataclass(frozen=True)
class Threshold:
    calibration: Calibration
    cut: float
    """The calibrated probability from which to refer."""

    @classmethod
    def fit(cls, risks: ArrayLike, referable: NDArray[np.bool_], sensitivity: float) -> Self:
        """Learns from held-out risks, by the conformal rule.

        A new referable case falls below the kth lowest of n with a chance of k / (n + 1).
        """
        calibration = Calibration.fit(_scores(risks), referable.astype(np.intp), True, False)
        found = np.sort(cls(calibration, 0).probabilities(risks)[referable])
        lowest_kept = max(int((1 - sensitivity) * (len(found) + 1) + 1e-9), 1)
        return cls(calibration, float(found[lowest_kept - 1]))

    def probabilities(self, risks: ArrayLike) -> Matrix:
        return self.calibration.probabilities(_scores(risks))[:, 1].round(8)

    def state(self) -> State:
        return State.of(cut=State({"cut": self.cut}), calibration=self.calibration.state())

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(Calibration.from_state(state.part("calibration")), **state.part("cut").metadata)


def _scores(risks: ArrayLike) -> Matrix:
    odds = logit(np.clip(risks, 1e-8, 1 - 1e-8))
    return np.column_stack([np.zeros_like(odds), odds])
