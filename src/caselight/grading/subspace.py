"""What the esophagitis paper's three methods share: project, then take the nearest case's grade."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from caselight.grading.base import Grader, Labels, Matrix, in_blocks, widened
from caselight.grading.distances import DISTANCES, distances

MOST_COMPONENTS = 100
MOST_CASES_AT_ONCE = 5000
"""No step builds a cases-by-cases matrix of more cases than this."""


class SubspaceGrader(Grader):
    """`components_` is (components, features): the method's basis images, one in each row."""

    copies_nearest_grade = True

    def __init__(
        self, n_components: int | None = None, distance: str = "euclidean", random_state: int = 0
    ) -> None:
        self.n_components = n_components
        self.distance = distance
        self.random_state = random_state

    def _basis(self, centred: Matrix, labels: Labels, groups: NDArray[Any]) -> Matrix:
        raise NotImplementedError

    def _learn(self, cases: Matrix, labels: Labels, groups: NDArray[Any]) -> None:
        if self.distance not in DISTANCES:
            raise ValueError(f"distance is {self.distance!r}; choose from {', '.join(DISTANCES)}")
        rows = sample_rows(labels, self.random_state)
        sample = widened(cases[rows])
        self.mean_ = sample.mean(axis=0)
        centred = sample - self.mean_
        self.components_ = self._basis(centred, labels[rows], groups[rows])
        if self.distance == "mahalanobis":
            self.whitening_ = _whitening(centred @ self.components_.T)
        self.cases_ = np.concatenate([self._embed(block) for block in in_blocks(cases)])
        self.labels_ = labels

    def _embed(self, cases: Matrix) -> Matrix:
        weights: Matrix = (widened(cases) - self.mean_) @ self.components_.T
        return weights @ self.whitening_ if self.distance == "mahalanobis" else weights

    def _scores(self, cases: Matrix) -> Matrix:
        """Returns how much farther each grade's nearest case is than the nearest of all."""
        embeddings = self._embed(cases)
        nearest = np.column_stack(
            [
                distances(embeddings, self.cases_[self.labels_ == label], self.distance).min(axis=1)
                for label in range(len(self.classes_))
            ]
        )
        usual = np.maximum(nearest.mean(axis=1, keepdims=True), 1e-12)
        return np.asarray((nearest.min(axis=1, keepdims=True) - nearest) / usual)


def principal_axes(centred: Matrix, count: int) -> tuple[Matrix, Matrix]:
    """Returns up to `count` unit axes (axes, features), and the length of the data along each.

    With M cases of N features and M < N, the eigenvectors v of the small M×M matrix L = AᵀA give
    those of the N×N covariance as u = Av, so the cost follows the number of cases.
    """
    cases, features = centred.shape
    count = min(count, cases - 1, features)
    if 10 * count < min(cases, features) and min(cases, features) > 1000:
        from sklearn.utils.extmath import randomized_svd

        _, lengths, axes = randomized_svd(centred, count, n_iter=3, random_state=0)
        return axes, lengths
    small = centred @ centred.T if cases < features else centred.T @ centred
    values, vectors = np.linalg.eigh(small)
    values, vectors = values[::-1][:count], vectors[:, ::-1][:, :count]
    real = max(1, int((values > values[0] * 100 * np.finfo(small.dtype).eps).sum()))
    lengths = np.sqrt(np.maximum(values[:real], 1e-24))
    vectors = np.ascontiguousarray(vectors[:, :real].T)
    return (vectors @ centred / lengths[:, None] if cases < features else vectors), lengths


def sample_rows(labels: Labels, seed: int, most: int = MOST_CASES_AT_ONCE) -> Labels | slice:
    """Returns all rows, or `most` of them, dropping the commonest grades' cases first."""
    if len(labels) <= most:
        return slice(None)
    order = np.random.default_rng(seed).permutation(len(labels))
    turn = np.empty(len(labels))
    for label in np.unique(labels):
        members = order[labels[order] == label]
        turn[members] = np.arange(len(members))
    return np.sort(np.argsort(turn, kind="stable")[:most])


def _whitening(weights: Matrix) -> Matrix:
    values, vectors = np.linalg.eigh(weights.T @ weights / len(weights))
    return np.asarray(vectors / np.sqrt(np.maximum(values, values.max() * 1e-9 + 1e-24)))
