"""A head turns an image's features into a score for each grade."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from caselight.grading.base import Grader, Matrix, TrainingPart

Inputs = Sequence[Matrix]
"""The (cases, features) frozen features and, for a head that takes one, a prior's estimates."""


class Head:
    """This plain head is a grader on the frozen features."""

    inputs: ClassVar[int] = 1
    """How many it takes."""

    def __init__(self, name: str, grader: Grader) -> None:
        self.name, self.grader = name, grader

    def fit(self, part: TrainingPart, inputs: Inputs) -> None:
        """`inputs` are those of the part's cases."""
        self.grader.learn(part)

    def scores(self, inputs: Inputs, grades: int) -> Matrix:
        """Returns a column for every grade. One that was never seen scores just below the worst."""
        known = self._scores(inputs)
        lowest = known.min(axis=1, keepdims=True).astype(np.float64) - 1e-6
        scores = np.repeat(lowest, grades, axis=1)
        scores[:, self.grader.classes_] = known
        return scores

    def search_embeddings(self, inputs: Inputs) -> Matrix:
        """Returns the cases in the space where nearest cases are looked for."""
        return self.grader.search_embeddings(inputs[0])

    def _scores(self, inputs: Inputs) -> Matrix:
        return self.grader.scores(inputs[0])
