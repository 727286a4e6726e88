"""What makes a grader a scikit-learn classifier, for use outside a library.

Importing scikit-learn takes longer than reading an image, so a model holds the plain graders.
"""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from caselight.grading.base import Grader, Matrix, TrainingPart

_FLOATS = [np.float64, np.float32, np.float16]


class Estimator(ClassifierMixin, TransformerMixin, BaseEstimator, Grader):
    """Checks what it is given, and leaves the rest to the grader that it is mixed with."""

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """`groups` names each case's patient, for settings that are chosen by folds."""
        cases, grades = validate_data(self, X, y, dtype=_FLOATS, ensure_min_samples=2)
        check_classification_targets(grades)
        return self.learn(TrainingPart(cases, grades, groups))

    def scores(self, X: ArrayLike) -> Matrix:
        return super().scores(self._checked(X))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        best = self.scores(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def transform(self, X: ArrayLike) -> Matrix:
        return self.search_embeddings(self._checked(X))

    def _checked(self, X: ArrayLike) -> Matrix:
        check_is_fitted(self)
        return np.asarray(validate_data(self, X, dtype=_FLOATS, reset=False))
