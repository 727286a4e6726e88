"""How likely each recorded grade is to be wrong."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from caselight.grading.base import Labels, Matrix

_ERROR_RATE = 0.03
_SMOOTHING = 3.0


def doubts(
    probabilities: Matrix, labels: Labels, groups: NDArray[Any], ordered: bool
) -> tuple[Matrix, Labels]:
    """Returns the chance that each grade is a slip, and the likeliest grade in its place.

    `probabilities` come from graders that had not seen the patient. On an ordered scale a
    neighbouring grade is a difference of opinion, and only a slip of two or more counts.
    """
    grades = np.arange(probabilities.shape[1])
    beliefs = probabilities * _from_fellow_cases(labels, groups, len(grades))
    apart = np.abs(grades - labels[:, None])
    rivals = beliefs * (apart >= (2 if ordered and len(grades) > 3 else 1))
    slip = _ERROR_RATE * rivals.sum(axis=1) / (len(grades) - 1)
    as_recorded = (1 - _ERROR_RATE) * beliefs[np.arange(len(labels)), labels]
    return slip / (slip + as_recorded + 1e-300), rivals.argmax(axis=1)


def _from_fellow_cases(labels: Labels, groups: NDArray[Any], count: int) -> Matrix:
    """Returns how well each grade would go with the patient's other cases, as this library has it.

    Two eyes mostly share a grade, so one far from its fellow is worth a second look.
    """
    _, patient = np.unique(groups, return_inverse=True)
    own = np.eye(count)[labels]
    totals = np.zeros((patient.max() + 1, count))
    np.add.at(totals, patient, own)
    fellows = totals[patient] - own
    fellows /= np.maximum(fellows.sum(axis=1, keepdims=True), 1)
    together = own.T @ fellows + _SMOOTHING * (own.sum(axis=0) + 1) / (len(labels) + count)
    return np.asarray(np.exp(fellows @ np.log(together / together.sum(axis=1, keepdims=True)).T))
