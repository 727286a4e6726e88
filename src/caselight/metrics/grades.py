"""How well grades agree with the truth. A figure that is undefined is None, never 0.

Grades are numbered by their place on the scale.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn import metrics

from caselight.metrics.intervals import Rows

PER_GRADE_METRICS = ("precision", "sensitivity", "specificity")
NO_GRADE = -1
"""Given to an image that was refused."""


@dataclass(frozen=True)
class Graded:
    truth: Rows
    given: Rows
    grades: int

    def accuracy(self) -> float:
        return float(metrics.accuracy_score(self.truth, self.given))

    def confusion(self) -> list[list[int]]:
        """Returns a row for each true grade.

        The columns are the grades given, and last NO_GRADE.
        """
        labels = [*range(self.grades), NO_GRADE]
        counts = metrics.confusion_matrix(self.truth, self.given, labels=labels)
        return [list(map(int, row)) for row in counts[:-1]]

    def per_grade(self) -> dict[str, list[float | None]]:
        labels = range(self.grades)
        precision, sensitivity, _, _ = metrics.precision_recall_fscore_support(
            self.truth, self.given, labels=labels, zero_division=np.nan
        )
        tables = metrics.multilabel_confusion_matrix(self.truth, self.given, labels=labels)
        specificity = [tn / (tn + fp) if tn + fp else np.nan for tn, fp in tables[:, 0]]
        columns = (precision, sensitivity, specificity)
        return {
            name: [None if np.isnan(value) else float(value) for value in column]
            for name, column in zip(PER_GRADE_METRICS, columns, strict=True)
        }

    def balanced_accuracy(self) -> float:
        """Returns the mean sensitivity of the grades that occur."""
        present = np.unique(self.truth)
        return float(metrics.recall_score(self.truth, self.given, labels=present, average="macro"))

    def weighted_kappa(self) -> float | None:
        """Returns quadratic kappa over the whole scale, so an absent grade is still a step."""
        if len(np.union1d(self.truth, self.given)) < 2:
            return None
        labels = range(self.grades)
        kappa = metrics.cohen_kappa_score(
            self.truth, self.given, labels=labels, weights="quadratic"
        )
        return float(kappa)

    def mcc(self) -> float | None:
        if min(len(np.unique(self.truth)), len(np.unique(self.given))) < 2:
            return None
        return float(metrics.matthews_corrcoef(self.truth, self.given))

    def auc(self, probabilities: NDArray[np.float64]) -> float | None:
        """Returns the mean AUC of each grade against the rest, from (cases, grades)."""
        present = np.unique(self.truth)
        if len(present) < 2:
            return None
        is_grade = self.truth[:, None] == present
        return float(metrics.roc_auc_score(is_grade, probabilities[:, present]))
