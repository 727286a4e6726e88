"""Every case votes for its grade, the similar ones loudly, and each grade has an equal voice."""

import numpy as np

from caselight.domain.odds import softmax
from caselight.grading.base import Matrix, TrainingPart
from caselight.grading.distances import unit_rows
from caselight.grading.standardised import StandardisedGrader, balancing_weights

_SHARPNESS = 15.0  # a case whose cosine is 0.05 lower has half the vote


class Vote(StandardisedGrader):
    """The paper's nearest-case rule, softened. It does best on small libraries of mixed looks."""

    def _learn_estimate(self, part: TrainingPart) -> None:
        self.cases_ = unit_rows(self.learn_space(part, with_axes=True).principal_weights)
        self.labels_ = part.labels

    def estimate(self, cases: Matrix) -> Matrix:
        loudness = _SHARPNESS * unit_rows(self.principal_weights(cases)) @ self.cases_.T
        if not self.ordered:
            loudness += np.log(balancing_weights(self.labels_))
        return np.asarray(softmax(loudness) @ self._targets()[self.labels_])
