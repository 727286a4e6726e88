"""Fisherfaces (Belhumeur and others 1997), the esophagitis paper's PCA-LDA.

After PCA, find the classes − 1 directions w that make wᵀ S_B w / wᵀ S_W w largest, where S_B is
the scatter of the grades' means and S_W the scatter of the cases around their grade's mean.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from caselight.grading.base import Labels, Matrix
from caselight.grading.distances import distances
from caselight.grading.folds import patient_folds
from caselight.grading.subspace import MOST_COMPONENTS, Sample, SubspaceGrader

_COUNTS_TRIED = (10, 20, 40, 60, MOST_COMPONENTS)
_SHRINKAGE = 1e-4  # keeps S_W invertible


class Fisher(SubspaceGrader):
    """`n_components` principal components go into LDA.

    The original keeps cases − classes of them, which fits the training cases perfectly and
    little else. By default the count is chosen by folds inside the training part.
    """

    def _basis(self, sample: Sample) -> Matrix:
        labels, groups = sample.labels, sample.groups
        room = max(1, len(labels) - len(self.classes_))
        axes = sample.axes(min(self.n_components or MOST_COMPONENTS, room))
        weights = sample.centred @ axes.T
        count = len(axes) if self.n_components else self._best_count(weights, labels, groups)
        self.principal_count_ = count
        directions = _discriminants(weights[:, :count], labels).astype(axes.dtype)
        return np.asarray(directions.T @ axes[:count])

    def _best_count(self, weights: Matrix, labels: Labels, groups: NDArray[Any]) -> int:
        fewest = len(self.classes_) - 1
        counts = sorted({min(max(count, fewest), weights.shape[1]) for count in _COUNTS_TRIED})
        worth = 1 / np.bincount(labels)[labels]
        right = np.zeros(len(counts))
        for learn, check in patient_folds(labels, groups, 3, self.random_state):
            for index, count in enumerate(counts):
                kept = weights[:, :count]
                embeddings = kept @ _discriminants(kept[learn], labels[learn])
                nearest = distances(embeddings[check], embeddings[learn], self.distance).argmin(
                    axis=1
                )
                right[index] += worth[check] @ (labels[learn][nearest] == labels[check])
        return counts[int(right.argmax())]


def _discriminants(weights: Matrix, labels: Labels) -> Matrix:
    """Returns (components, classes − 1) directions, scaled to equal scatter within grades."""
    _, labels, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    means = (labels == np.arange(len(sizes))[:, None]) @ weights / sizes[:, None]
    around_means = weights - means[labels]
    apart = means - weights.mean(axis=0)
    within = around_means.T @ around_means
    apart *= np.sqrt(sizes)[:, None]
    floor = _SHRINKAGE * (np.trace(within) + np.square(apart).sum()) / len(within) + 1e-24
    # S_B = apartᵀ apart, so the eigenproblem shrinks to classes × classes.
    solved = np.linalg.solve(within + floor * np.eye(len(within)), apart.T)
    ratios, mixes = np.linalg.eigh(apart @ solved)
    leading = slice(-1, -1 - max(1, min(len(sizes) - 1, len(within))), -1)
    scale = np.sqrt(len(labels) / np.maximum(ratios[leading], 1e-12))
    return np.asarray(solved @ mixes[:, leading] * scale)
