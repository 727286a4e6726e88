"""How well grades agree with the truth. A figure that is undefined is None, never 0.

Grades are numbered by their place on the scale.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from caselight.metrics.intervals import Rows

PER_GRADE_METRICS = ("precision", "sensitivity", "specificity")
NO_GRADE = -1
"""Given to an image that was refused."""


@dataclass(frozen=True)
class Graded:
    truth: Rows
    given: Rows
    grades: int

    def accuracy(self) -> float:
        return float(np.mean(self.truth == self.given))

    def confusion(self) -> list[list[int]]:
        """Returns a row for each true grade. The columns are the grades given, then NO_GRADE."""
        return [list(map(int, row)) for row in self._counts]

    def per_grade(self) -> dict[str, list[float | None]]:
        right, true = np.diag(self._counts), self._counts.sum(axis=1)
        given, others = self._counts.sum(axis=0)[:-1], len(self.truth) - true
        ratios = ((right, given), (right, true), (others - given + right, others))
        return {
            name: [float(part / whole) if whole else None for part, whole in zip(*its, strict=True)]
            for name, its in zip(PER_GRADE_METRICS, ratios, strict=True)
        }

    def balanced_accuracy(self) -> float:
        """Returns the mean sensitivity of the grades that occur."""
        true = self._counts.sum(axis=1)
        return float(np.mean(np.diag(self._counts)[true > 0] / true[true > 0]))

    def weighted_kappa(self) -> float | None:
        """Returns quadratic kappa over the whole scale, so an absent grade is still a step."""
        counts, ranks = self._counts[:, :-1], np.arange(self.grades)
        costs = (ranks[:, None] - ranks) ** 2
        by_chance = counts.sum(axis=1) @ costs @ counts.sum(axis=0)
        return float(1 - (costs * counts).sum() * counts.sum() / by_chance) if by_chance else None

    def mcc(self) -> float | None:
        count, given = len(self.truth), self._counts.sum(axis=0)
        true = np.append(self._counts.sum(axis=1), 0)
        spread = ((count**2 - true @ true) * (count**2 - given @ given)) ** 0.5
        return float((np.trace(self._counts) * count - true @ given) / spread) if spread else None

    def auc(self, probabilities: NDArray[np.float64]) -> float | None:
        """Returns the mean AUC of each grade against the rest, from (cases, grades)."""
        each = [
            auc(self.truth == grade, probabilities[:, grade]) for grade in np.unique(self.truth)
        ]
        return float(np.mean(np.array(each))) if len(each) > 1 else None

    @cached_property
    def _counts(self) -> NDArray[np.float64]:
        counts = np.zeros((self.grades, self.grades + 1))
        np.add.at(counts, (self.truth, self.given), 1)
        return counts


def auc(is_positive: NDArray[np.bool_], scores: NDArray[np.float64]) -> float | None:
    """Returns the chance that a positive case scores above a negative one. A tie counts half."""
    positive, negative = scores[is_positive], np.sort(scores[~is_positive])
    if not (len(positive) and len(negative)):
        return None
    below = np.searchsorted(negative, positive) + np.searchsorted(negative, positive, "right")
    return float(below.mean() / 2 / len(negative))
