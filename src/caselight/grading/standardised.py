"""What the graders beyond the paper's share: equal say for each feature, and for each grade."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from caselight.grading.base import Grader, Labels, Matrix, in_blocks, widened
from caselight.grading.subspace import principal_axes, sample_rows

_AXES = 192
_AXES_OF_LOOKS = 64


class StandardisedGrader(Grader):
    """Estimates the grade's rank if `ordered`, and else a share for each grade.

    With `ordered`, the sorted labels run from mildest to worst. Since all these graders estimate
    the same target, their estimates can be averaged.
    """

    def __init__(self, ordered: bool = False, random_state: int = 0) -> None:
        self.ordered = ordered
        self.random_state = random_state

    def _learn_estimate(self, cases: Matrix, labels: Labels) -> None:
        raise NotImplementedError

    def estimate(self, cases: Matrix) -> Matrix:
        raise NotImplementedError

    def _learn(self, cases: Matrix, labels: Labels, groups: NDArray[Any]) -> None:
        sample = self.learn_space(cases, labels)
        self._learn_estimate(cases, labels)
        self.learn_spread(self.estimate(sample[:: len(sample) // 500 + 1]))

    def learn_space(self, cases: Matrix, labels: Labels) -> Matrix:
        """Learns the standardising and the principal axes, and returns the sample that it took."""
        sample = widened(cases[sample_rows(labels, self.random_state)])
        self.learn_standardising(sample)
        self.axes_, _ = principal_axes((sample - self.mean_) / self.spread_, _AXES)
        return sample

    def learn_standardising(self, sample: Matrix) -> None:
        sample = widened(sample)
        self.mean_, self.spread_ = sample.mean(axis=0), self._spread(sample)

    def learn_spread(self, estimates: Matrix) -> None:
        self.estimate_spread_ = max(float(estimates.var(axis=0).sum()) ** 0.5, 1e-6)

    def _spread(self, sample: Matrix) -> Matrix:
        spread = sample.std(axis=0)
        # A feature that hardly varies, such as a corner pixel, must not be blown up into noise.
        floor = max(0.1 * float(spread.mean()), 1e-6)
        return np.asarray(np.maximum(spread, floor) * sample.shape[1] ** 0.5)

    def _scores(self, cases: Matrix) -> Matrix:
        estimates = self.estimate(cases)
        return scores_of(estimates, self._targets().T) if self.ordered else estimates

    def _embed(self, cases: Matrix) -> Matrix:
        return self.embed(cases, self.estimate(cases))

    def embed(self, cases: Matrix, estimates: Matrix) -> Matrix:
        """Returns search embeddings: half what is estimated of a case, and half how it looks."""
        axes = self.axes_[:_AXES_OF_LOOKS].T
        looks = np.concatenate([self._standardised(rows) @ axes for rows in in_blocks(cases)])
        return np.hstack([estimates / self.estimate_spread_, looks]).astype(looks.dtype)

    def _standardised(self, cases: Matrix) -> Matrix:
        """Returns the cases, scaled so that a typical one has length 1."""
        return np.asarray((widened(cases) - self.mean_) / self.spread_)

    def principal_weights(self, cases: Matrix) -> Matrix:
        return np.concatenate(
            [self._standardised(rows) @ self.axes_.T for rows in in_blocks(cases)]
        )

    def _targets(self) -> Matrix:
        """Returns the (classes, targets) values that a case of each class should be given."""
        if not self.ordered:
            return np.eye(len(self.classes_))
        numbered = np.issubdtype(self.classes_.dtype, np.integer)
        ranks = self.classes_ if numbered else np.arange(len(self.classes_))
        return np.asarray(ranks, np.float64)[:, None]


def scores_of(estimates: Matrix, ranks: NDArray[Any]) -> Matrix:
    """Returns −(estimate − rank)² / 2 for each rank, but for a term that all of a row share."""
    return np.asarray(estimates * ranks - ranks**2 / 2)


def balancing_weights(labels: Labels) -> Matrix:
    """Returns a weight for each case, so that every grade weighs the same in all."""
    sizes = np.bincount(labels)
    return np.asarray(len(labels) / np.count_nonzero(sizes) / sizes[labels])
