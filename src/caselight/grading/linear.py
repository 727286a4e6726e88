"""Estimates that are linear in the vectors of some extractors.

Ridge regression, a tuned network's outputs and any weighted sum of them all have this form. It
holds no case, so it is what a starter carries.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from caselight.domain.state import State
from caselight.grading.base import Matrix, in_blocks, widened

Vectors = Mapping[str, Matrix]
"""By an extractor's key, a (cases, features) matrix."""


@dataclass(frozen=True)
class Linear:
    weights: dict[str, Matrix]
    """By an extractor's key: (features, estimates)."""
    intercept: Matrix

    @classmethod
    def columns(cls, key: str, width: int, wanted: slice) -> Self:
        """Returns the estimates that are simply some of one extractor's features."""
        weights = np.eye(width)[:, wanted]
        return cls({key: weights}, np.zeros(weights.shape[1]))

    def of(self, vectors: Vectors) -> Matrix:
        parts = (
            np.concatenate([widened(rows) @ weights for rows in in_blocks(vectors[key])])
            for key, weights in self.weights.items()
        )
        return np.asarray(sum(parts) + self.intercept)

    def times(self, factors: Matrix | float) -> "Linear":
        return Linear({k: w * factors for k, w in self.weights.items()}, self.intercept * factors)

    def plus(self, other: "Linear") -> "Linear":
        keys = self.weights | other.weights
        summed = {k: np.add(self.weights.get(k, 0), other.weights.get(k, 0)) for k in keys}
        return Linear(summed, self.intercept + other.intercept)

    def rearranged(self, names: Sequence[str], wanted: Sequence[str]) -> "Linear":
        """Returns the estimates of `names` in the order wanted, with 0 for any that it lacks."""
        table = np.array([[name == each for each in wanted] for name in names], float)
        return Linear({k: w @ table for k, w in self.weights.items()}, self.intercept @ table)

    def state(self) -> State:
        arrays = {f"weights {n}": weights for n, weights in enumerate(self.weights.values())}
        return State({"keys": list(self.weights)}, arrays | {"intercept": self.intercept})

    @classmethod
    def from_state(cls, state: State) -> Self:
        keys = enumerate(state.metadata["keys"])
        return cls({k: state.arrays[f"weights {n}"] for n, k in keys}, state.arrays["intercept"])
