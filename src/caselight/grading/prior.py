"""Heads that start from a prior: an estimate that a tuned network or a starter has already made."""

from typing import ClassVar

import numpy as np

from caselight.grading.base import Matrix, TrainingPart, in_blocks
from caselight.grading.head import Head, Inputs
from caselight.grading.linear import Linear
from caselight.grading.methods.ridge import Ridge
from caselight.grading.standardised import scores_of


class PriorHead(Head):
    """Adds ridge regression on the frozen features to its second input.

    That input is the expected rank on an ordered scale, and else has a column for each grade. The
    ridge learns anew at every training, so a day's cases count while the prior stays as it is.
    """

    inputs = 2
    grader: Ridge
    prior_share: ClassVar[float]
    ridge_share: ClassVar[float]

    def fit(self, part: TrainingPart, inputs: Inputs) -> None:
        labels, prior = part.classes[part.labels], inputs[1]
        truth = labels[:, None] if self.grader.ordered else np.eye(prior.shape[1])[labels]
        self.grader.regress(part, self._targets(truth.astype(float), prior))
        if part.for_search:
            step = len(labels) // 500 + 1
            self.grader.learn_search(part, self._estimates([each[::step] for each in inputs]))

    def scores(self, inputs: Inputs, grades: int) -> Matrix:
        estimates = self._estimates(inputs)
        return scores_of(estimates, np.arange(grades)) if self.grader.ordered else estimates

    def search_embeddings(self, inputs: Inputs) -> Matrix:
        return self.grader.embed(inputs[0], self._estimates(inputs))

    def as_linear(self, key: str, prior: Linear) -> Linear:
        """Returns the whole estimate, given the frozen features' key and the second input."""
        ridge = self.grader.as_linear(key).times(self.ridge_share)
        return ridge.plus(prior.times(self.prior_share))

    def _targets(self, truth: Matrix, prior: Matrix) -> Matrix:
        return truth

    def _estimates(self, inputs: Inputs) -> Matrix:
        ridge = np.concatenate([self.grader.estimate(rows) for rows in in_blocks(inputs[0])])
        return self.prior_share * inputs[1].astype(np.float64) + self.ridge_share * ridge


class TunedHead(PriorHead):
    """A weighted mean, since the network has seen the ridge's cases and leaves little over."""

    prior_share, ridge_share = 0.7, 0.3


class StarterHead(PriorHead):
    """The ridge learns what another clinic's estimate leaves over on this one's patients."""

    prior_share, ridge_share = 1.0, 1.0

    def _targets(self, truth: Matrix, prior: Matrix) -> Matrix:
        return truth - prior


class UncheckedHead(PriorHead):
    """A starter's estimate as it came. It is never fitted, and has no space of its own."""

    def as_linear(self, key: str, prior: Linear) -> Linear:
        return prior

    def _estimates(self, inputs: Inputs) -> Matrix:
        return inputs[1].astype(np.float64)
