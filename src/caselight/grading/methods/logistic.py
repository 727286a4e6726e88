"""Multinomial logistic regression on the leading principal components."""

import numpy as np

from caselight.domain.odds import softmax
from caselight.grading.base import Matrix, TrainingPart
from caselight.grading.standardised import StandardisedGrader


class Logistic(StandardisedGrader):
    """Its scores ignore a scale's order, which suits grades that look unlike their neighbours."""

    def _learn_estimate(self, part: TrainingPart) -> None:
        from sklearn.linear_model import LogisticRegression

        fitted = LogisticRegression(C=10, class_weight="balanced", max_iter=300)
        fitted.fit(self.learn_space(part, with_axes=True).principal_weights, part.labels)
        self.coef_, self.intercept_ = fitted.coef_.T, fitted.intercept_
        if len(self.classes_) == 2:
            self.coef_, self.intercept_ = self.coef_ * [-0.5, 0.5], self.intercept_ * [-0.5, 0.5]

    def _scores(self, cases: Matrix) -> Matrix:
        return np.asarray(self.principal_weights(cases) @ self.coef_ + self.intercept_)

    def estimate(self, cases: Matrix) -> Matrix:
        return np.asarray(softmax(self._scores(cases)) @ self._targets())
