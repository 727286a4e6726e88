"""Whether a picture is of the library's kind."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from caselight.domain.state import State
from caselight.grading.base import Matrix, in_blocks

_MOST_CASES = 3000
_NEIGHBOUR = 5  # so that a few stray pictures in the library do not let their like in
_REACH = 0.25


@dataclass(frozen=True)
class Scope:
    """The test is the cosine distance to the fifth-nearest case, between scope embeddings.

    A cut at the library's own percentile would refuse other cameras. It lies a fixed reach beyond
    the typical case instead, which is about halfway to the nearest foreign picture.
    """

    embeddings: NDArray[np.float16]
    reach: float
    cut: float
    """The reach, or more where over a hundredth of the library's own cases lie beyond it."""

    @classmethod
    def fit(cls, embeddings: NDArray[np.float16], groups: NDArray[Any]) -> Self:
        rows = np.random.default_rng(0).permutation(len(embeddings))[:_MOST_CASES]
        wide = embeddings[rows].astype(np.float32)
        gaps = np.where(groups[rows, None] == groups[rows], np.inf, 1 - wide @ wide.T)
        own = _to_neighbour(gaps)
        own = own[np.isfinite(own)] if np.isfinite(own).any() else np.array([_REACH])
        return cls(embeddings[rows], *_limits(own))

    @classmethod
    def summarised(cls, embeddings: NDArray[np.float16]) -> Self:
        """Returns a scope that keeps no case, but only the direction of their mean."""
        mean = embeddings.mean(axis=0, keepdims=True, dtype=np.float32)
        centre = (mean / np.linalg.norm(mean)).astype(np.float16)
        return cls(centre, *_limits(cls(centre, 0, 0).gaps(embeddings)))

    def gaps(self, embeddings: Matrix) -> Matrix:
        likeness = (rows.astype(np.float32) @ self._wide.T for rows in in_blocks(embeddings))
        return np.concatenate([_to_neighbour(1 - rows) for rows in likeness])

    def holds(self, embedding: NDArray[np.float16]) -> bool:
        return bool(self.gaps(embedding[None])[0] <= self.cut)

    def state(self) -> State:
        return State({"reach": self.reach, "cut": self.cut}, {"embeddings": self.embeddings})

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(state.arrays["embeddings"], **state.metadata)

    @cached_property
    def _wide(self) -> NDArray[np.float32]:
        return self.embeddings.astype(np.float32)


def _limits(own: Matrix) -> tuple[float, float]:
    """Returns the reach and the cut, from the gaps of the library's own cases."""
    reach = float(np.median(own)) + _REACH
    return reach, max(reach, float(np.quantile(own, 0.99)))


def _to_neighbour(gaps: Matrix) -> Matrix:
    rank = min(_NEIGHBOUR - 1, gaps.shape[1] // 4)
    return np.partition(gaps, rank, axis=1)[:, rank].copy()
