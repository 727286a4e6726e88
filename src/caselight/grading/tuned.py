"""A tuned network's own estimate, averaged with ridge regression on the frozen features."""

import numpy as np

from caselight.grading.base import Matrix
from caselight.grading.ridge import RidgeGrader

_NETWORK_SHARE = 0.7


class TunedGrader(RidgeGrader):
    """The last `outputs` features are the network's estimate of the target.

    The ridge half learns anew at every training, so a day's cases count while the network is
    kept. It never sees the network's outputs, which look too good on the cases that tuned it.
    """

    def __init__(self, ordered: bool = False, outputs: int = 0, random_state: int = 0) -> None:
        super().__init__(ordered, random_state)
        self.outputs = outputs

    def _spread(self, sample: Matrix) -> Matrix:
        spread = super()._spread(sample)
        spread[len(spread) - self.outputs :] = np.inf
        return spread

    def _estimate(self, cases: Matrix) -> Matrix:
        frozen = super()._estimate(cases)
        if not self.outputs:
            return frozen
        network = cases[:, -self.outputs :].astype(np.float64)
        if not self.ordered:
            network = network[:, self.classes_]
        return _NETWORK_SHARE * network + (1 - _NETWORK_SHARE) * frozen
