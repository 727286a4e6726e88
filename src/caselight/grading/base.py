"""What every grader is: a scikit-learn classifier that also shows the space it decides in."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from caselight.domain.state import State

Matrix = NDArray[np.floating]
Labels = NDArray[np.intp]

_FLOATS = [np.float64, np.float32, np.float16]
_ROWS_AT_ONCE = 1024


class Grader(ClassifierMixin, TransformerMixin, BaseEstimator):
    """Everything that is learnt is an array whose name ends in "_", so it needs no pickle."""

    copies_nearest_grade: ClassVar[bool] = False
    """Whether the grade is the nearest case's, which calibration must then leave alone."""
    distance = "euclidean"

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Learns. `groups` names each case's patient, for settings that are chosen by folds."""
        cases, y = validate_data(self, X, y, dtype=_FLOATS, ensure_min_samples=2)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        self._learn(cases, labels, np.arange(len(labels)) if groups is None else np.asarray(groups))
        return self

    def scores(self, X: ArrayLike) -> Matrix:
        """Returns (cases, classes) scores, which `Calibration` turns into probabilities."""
        return np.concatenate([self._scores(rows) for rows in self._checked(X)])

    def transform(self, X: ArrayLike) -> Matrix:
        """Returns the cases in the space where nearest cases are looked for."""
        return np.concatenate([self._embed(rows) for rows in self._checked(X)])

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        best = self.scores(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def state(self) -> State:
        learnt = {name: value for name, value in vars(self).items() if name.endswith("_")}
        arrays = {name: value for name, value in learnt.items() if isinstance(value, np.ndarray)}
        numbers = {name: value for name, value in learnt.items() if name not in arrays}
        return State({"settings": self.get_params(), "learnt": numbers}, arrays)

    @classmethod
    def from_state(cls, state: State) -> Self:
        grader = cls(**state.metadata["settings"])
        for name, value in (state.metadata["learnt"] | state.arrays).items():
            setattr(grader, name, value)
        return grader

    def _learn(self, cases: Matrix, labels: Labels, groups: NDArray[Any]) -> None:
        raise NotImplementedError

    def _scores(self, cases: Matrix) -> Matrix:
        raise NotImplementedError

    def _embed(self, cases: Matrix) -> Matrix:
        raise NotImplementedError

    def _checked(self, X: ArrayLike) -> list[Matrix]:
        check_is_fitted(self)
        return in_blocks(validate_data(self, X, dtype=_FLOATS, reset=False))


def in_blocks(cases: Matrix) -> list[Matrix]:
    """Views of a few rows each, so that 16-bit features are never widened all at once."""
    return [cases[start : start + _ROWS_AT_ONCE] for start in range(0, len(cases), _ROWS_AT_ONCE)]


def widened(cases: Matrix) -> Matrix:
    return cases.astype(np.promote_types(cases.dtype, np.float32), copy=False)
