"""How well the findings are told from the image, against what the doctors said of each case."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from caselight.domain.protocol import Protocol
from caselight.metrics.grades import auc
from caselight.metrics.intervals import Figure, bootstrap
from caselight.models.finding_labels import Ticks, labels_of
from caselight.studies.evaluate.answers import Answer

_FEWEST_PATIENTS = 5
_RESAMPLES = 200


@dataclass(frozen=True)
class FindingFigures:
    cases: int
    """The images of which it is known whether they have it."""
    present: int
    expected: float
    """The sum of their probabilities, which is near `present` if those are calibrated."""
    auc: Figure


def finding_figures(
    answers: Sequence[Answer], ticks: Ticks, protocol: Protocol, seed: int
) -> dict[str, FindingFigures]:
    """Scores each finding that was predicted, and that enough patients have and lack."""
    names = sorted({name for answer in answers for name in answer.reading.finding_probabilities})
    table = labels_of([answer.case for answer in answers] if names else [], names, ticks, protocol)
    groups, figures = np.array([answer.group for answer in answers]), {}
    for name, labels in zip(names, table.T, strict=True):
        chances = np.array([a.reading.finding_probabilities.get(name, np.nan) for a in answers])
        known = ~np.isnan(labels + chances)
        if min(len(set(groups[known & (labels == each)])) for each in (0, 1)) >= _FEWEST_PATIENTS:
            figures[name] = _scored(labels[known] == 1, chances[known], groups[known], seed)
    return figures


def _scored(has: np.ndarray, chances: np.ndarray, groups: np.ndarray, seed: int) -> FindingFigures:
    area = bootstrap(lambda rows: {"auc": auc(has[rows], chances[rows])}, groups, seed, _RESAMPLES)
    return FindingFigures(len(has), int(has.sum()), round(float(chances.sum()), 1), area["auc"])
