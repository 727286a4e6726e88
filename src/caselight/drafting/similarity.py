"""A small embedding of an image's features, in which similar images lie close."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from caselight.domain.state import State
from caselight.drafting.base import Example

Floats = NDArray[np.float32]
_MOST_SAMPLES = 2_000
_AT_ONCE = 256


@dataclass(frozen=True)
class ImageSpace:
    """A projection of standardised features onto their principal axes, at unit length."""

    mean: Floats
    axes: Floats
    """The projection: (features, dimensions)."""

    @classmethod
    def learn(cls, examples: Sequence[Example], dimensions: int) -> Self:
        from scipy.linalg import eigh  # reading does not pay for its import

        if not examples:  # a library that has only a starter
            return cls(np.zeros(0, np.float32), np.zeros((0, 1), np.float32))
        step = -(-len(examples) // _MOST_SAMPLES)
        vectors = np.array([example.vector for example in examples[::step]], np.float32)
        mean, spread = vectors.mean(axis=0), vectors.std(axis=0)
        spread += 0.01 * spread.mean() + 1e-6
        standard = (vectors - mean) / spread
        # Through the samples' Gram matrix, which is far smaller than the features' covariance.
        largest = max(len(standard) - dimensions, 0), len(standard) - 1
        powers, mixes = eigh((standard @ standard.T).astype(np.float64), subset_by_index=largest)
        powers, mixes = powers[::-1], mixes[:, ::-1]
        lengths = np.sqrt(np.maximum(powers, 1e-4 * powers[0]) + 1e-9)
        # Half-way to equal variance on every axis, so that the first few do not decide alone.
        axes = standard.T @ (mixes / lengths**1.5).astype(np.float32)
        return cls(mean, axes / spread[:, None])

    def turned_to(
        self, examples: Sequence[Example], targets: Floats, dimensions: int
    ) -> tuple["ImageSpace", float]:
        """Returns a space in which images are near if a ridge regression gives like `targets`.

        With it comes how much images surely tell: the mean cosine of held-out estimates and
        targets, less two standard errors.
        """
        embeddings, targets = self.embed_all(examples), targets - targets.mean(axis=0)
        spread = embeddings.T @ embeddings
        ridge = np.trace(spread) / len(spread) + 1e-6
        solved = np.linalg.solve(spread + ridge * np.eye(len(spread)), embeddings.T)
        weights = solved @ targets
        leverages = np.einsum("ij,ji->i", embeddings, solved)[:, None]
        held_out = embeddings @ weights - leverages * targets
        cosines = (unit(held_out) * unit(targets)).sum(axis=1)
        telling = float(cosines.mean() - 2 * cosines.std() / len(cosines) ** 0.5)
        # Only inner products matter, so a square root of their matrix serves, and is smaller.
        powers, turns = np.linalg.eigh(weights @ weights.T)
        root = (turns * np.sqrt(np.maximum(powers, 0)))[:, -dimensions:]
        return ImageSpace(self.mean, (self.axes @ root).astype(np.float32)), telling

    def embed(self, example: Example) -> Floats:
        embedding: Floats = self.embed_all([example])[0]
        return embedding

    def embed_all(self, examples: Sequence[Example]) -> Floats:
        embeddings = np.empty((len(examples), self.axes.shape[1]), np.float32)
        for start in range(0, len(examples), _AT_ONCE):
            vectors = [e.vector[: len(self.mean)] for e in examples[start : start + _AT_ONCE]]
            embeddings[start : start + _AT_ONCE] = (np.array(vectors) - self.mean) @ self.axes
        return unit(embeddings)

    def state(self) -> State:
        return State({}, {"mean": self.mean, "axes": np.ascontiguousarray(self.axes)})

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(**state.arrays)


def unit(vectors: Floats) -> Floats:
    lengths: Floats = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors / (lengths + np.float32(1e-12))
