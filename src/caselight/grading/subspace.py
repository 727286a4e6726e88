"""What the esophagitis paper's three methods share: project, then take the nearest case's grade."""

from functools import cached_property

import numpy as np

from caselight.grading.base import Grader, Labels, Matrix, TrainingPart, widened
from caselight.grading.distances import DISTANCES, distances

MOST_COMPONENTS = 100
MOST_CASES_AT_ONCE = 5000
"""No step builds a cases-by-cases matrix of more cases than this."""


class Sample:
    """As much of a training part as a basis is learnt from, around its mean."""

    def __init__(self, part: TrainingPart, seed: int) -> None:
        rows = sample_rows(part.labels, seed)
        cases, self.labels, self.groups = (
            widened(part.cases[rows]),
            part.labels[rows],
            part.groups[rows],
        )
        self.mean = cases.mean(axis=0)
        self.centred = cases - self.mean

    def axes(self, count: int) -> Matrix:
        """Returns up to `count` principal axes."""
        if count > MOST_COMPONENTS:
            return principal_axes(self.centred, count)
        return self._usual_axes[:count]

    @cached_property
    def _usual_axes(self) -> Matrix:
        return principal_axes(self.centred, MOST_COMPONENTS)


class SubspaceGrader(Grader):
    """`components_` is (components, features): the method's basis images, one in each row."""

    copies_nearest_grade = True

    def __init__(
        self, n_components: int | None = None, distance: str = "euclidean", random_state: int = 0
    ) -> None:
        self.n_components = n_components
        self.distance = distance
        self.random_state = random_state

    def _basis(self, sample: Sample) -> Matrix:
        raise NotImplementedError

    def _learn(self, part: TrainingPart) -> None:
        if self.distance not in DISTANCES:
            raise ValueError(f"distance is {self.distance!r}; choose from {', '.join(DISTANCES)}")
        sample = part.shared(Sample, self.random_state)
        self.mean_, self.components_ = sample.mean, self._basis(sample)
        if self.distance == "mahalanobis":
            self.whitening_ = _whitening(sample.centred @ self.components_.T)
        self.cases_, self.labels_ = self.search_embeddings(part.cases), part.labels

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


def principal_axes(centred: Matrix, count: int) -> Matrix:
    """Returns up to `count` unit axes (axes, features), the longest first.

    With M cases of N features and M < N, the eigenvectors v of the small M×M matrix L = AᵀA give
    those of the N×N covariance as u = Av, so the cost follows the number of cases.
    """
    cases, features = centred.shape
    count = min(count, cases - 1, features)
    if 10 * count < min(cases, features) and min(cases, features) > 1000:
        from sklearn.utils.extmath import randomized_svd

        return np.asarray(randomized_svd(centred, count, n_iter=3, random_state=0)[2])
    small = centred @ centred.T if cases < features else centred.T @ centred
    values, vectors = np.linalg.eigh(small)
    values, vectors = values[::-1][:count], vectors[:, ::-1][:, :count]
    real = max(1, int((values > values[0] * 100 * np.finfo(small.dtype).eps).sum()))
    lengths = np.sqrt(np.maximum(values[:real], 1e-24))
    vectors = np.ascontiguousarray(vectors[:, :real].T)
    return np.asarray(vectors @ centred / lengths[:, None] if cases < features else vectors)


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
