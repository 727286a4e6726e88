"""What the graders beyond the paper's share: equal say for each feature, and for each grade."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from caselight.grading.base import Grader, Labels, Matrix, TrainingPart, in_blocks, widened
from caselight.grading.subspace import principal_axes, sample_rows

_AXES = 192
_AXES_OF_LOOKS = 64


class Space:
    """A training part, scaled so that a typical case has length 1."""

    def __init__(self, part: TrainingPart, seed: int) -> None:
        self._cases, self.rows = part.cases, sample_rows(part.labels, seed)
        sample = widened(part.cases[self.rows])
        self.mean, spread = sample.mean(axis=0), sample.std(axis=0)
        # A feature that hardly varies, such as a corner pixel, must not be blown up into noise.
        floor = max(0.1 * float(spread.mean()), 1e-6)
        self.spread = np.maximum(spread, floor) * sample.shape[1] ** 0.5
        self._sample = _scaled(sample, self.mean, self.spread)

    def blocks(self) -> Iterator[Matrix]:
        """Gives all cases, a few rows at a time."""
        if len(self._sample) == len(self._cases):
            return iter(in_blocks(self._sample))
        return (_scaled(rows, self.mean, self.spread) for rows in in_blocks(self._cases))

    @cached_property
    def axes(self) -> Matrix:
        return principal_axes(self._sample, _AXES)

    @cached_property
    def principal_weights(self) -> Matrix:
        return np.concatenate([rows @ self.axes.T for rows in self.blocks()])


class StandardisedGrader(Grader):
    """Estimates the grade's rank if `ordered`, and else a share for each grade.

    With `ordered`, the sorted labels run from mildest to worst. Since all these graders estimate
    the same target, their estimates can be averaged.
    """

    def __init__(self, ordered: bool = False, random_state: int = 0) -> None:
        self.ordered = ordered
        self.random_state = random_state

    def _learn_estimate(self, part: TrainingPart) -> None:
        raise NotImplementedError

    def estimate(self, cases: Matrix) -> Matrix:
        raise NotImplementedError

    def _learn(self, part: TrainingPart) -> None:
        self._learn_estimate(part)
        if part.for_search:
            sample = part.cases[self.learn_space(part).rows]
            self.learn_search(part, self.estimate(sample[:: len(sample) // 500 + 1]))

    def learn_space(self, part: TrainingPart, *, with_axes: bool = False) -> Space:
        """Learns the standardising, and if asked the principal axes, which cost far more."""
        space = part.shared(Space, self.random_state)
        self.mean_, self.spread_ = space.mean, space.spread
        if with_axes:
            self.axes_ = space.axes
        return space

    def learn_search(self, part: TrainingPart, estimates: Matrix) -> None:
        """Learns what `embed` needs, given the estimates for some of the cases."""
        self.learn_space(part, with_axes=True)
        self.estimate_spread_ = max(float(estimates.var(axis=0).sum()) ** 0.5, 1e-6)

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
        return _scaled(cases, self.mean_, self.spread_)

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


def _scaled(cases: Matrix, mean: Matrix, spread: Matrix) -> Matrix:
    return np.asarray((widened(cases) - mean) / spread)


def scores_of(estimates: Matrix, ranks: NDArray[Any]) -> Matrix:
    """Returns −(estimate − rank)² / 2 for each rank, but for a term that all of a row share."""
    return np.asarray(estimates * ranks - ranks**2 / 2)


def balancing_weights(labels: Labels) -> Matrix:
    """Returns a weight for each case, so that every grade weighs the same in all."""
    sizes = np.bincount(labels)
    return np.asarray(len(labels) / np.count_nonzero(sizes) / sizes[labels])
