"""A tuned network's own estimate, averaged with ridge regression on the frozen features."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from caselight.grading.base import Labels, Matrix, in_blocks
from caselight.grading.head import Head, Inputs
from caselight.grading.ridge import RidgeGrader

_NETWORK_SHARE = 0.7


class TunedHead(Head):
    """The second input is the network's estimate of the same target as the ridge's.

    The ridge learns anew at every training, so a day's cases count while the network is kept.
    """

    inputs = 2
    grader: RidgeGrader

    def fit(self, inputs: Inputs, labels: Labels, groups: NDArray[Any]) -> None:
        super().fit(inputs, labels, groups)
        step = len(labels) // 500 + 1
        self.grader.learn_spread(self._estimates([each[::step] for each in inputs]))

    def search_embeddings(self, inputs: Inputs) -> Matrix:
        return self.grader.embed(inputs[0], self._estimates(inputs))

    def _scores(self, inputs: Inputs) -> Matrix:
        return self.grader.scores_from(self._estimates(inputs))

    def _estimates(self, inputs: Inputs) -> Matrix:
        frozen = np.concatenate([self.grader.estimate(rows) for rows in in_blocks(inputs[0])])
        network = inputs[1] if self.grader.ordered else inputs[1][:, self.grader.classes_]
        return _NETWORK_SHARE * network.astype(np.float64) + (1 - _NETWORK_SHARE) * frozen
