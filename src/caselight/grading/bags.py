"""Multiple-instance learning: which of the stills that were graded together show their grade.

A grade given to several stills says only that at least one shows it. As in Andrews and others'
MI-SVM, a grader and its choice of stills are bettered in turn, here always on held-out patients.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from caselight.grading.base import Labels, Matrix
from caselight.grading.folds import Rows
from caselight.grading.registry import make_head
from caselight.grading.selection import GradedCases, TooFewCasesError, cross_validate
from caselight.metrics.grades import NO_GRADE

_SHARES_OF_BEST = (1.0, 0.5, 0.5)
"""For each round, how much of its bag's best support a still needs. The first takes the best."""


def shown_labels(cases: GradedCases, bags: Sequence[Rows], severities: Matrix, seed: int) -> Labels:
    """Returns the labels, with NO_GRADE for each still that does not seem to show its bag's.

    A healthy bag is healthy in every still, and stays whole.
    """
    is_ranked = np.ptp(severities) > 0
    is_mildest = (severities == severities.min()) & is_ranked
    bags = [bag for bag in bags if not is_mildest[cases.labels[bag[0]]]]
    # Row g marks what supports the grade g: itself and, on an ordered scale, any worse one.
    supports = severities >= severities[:, None] if cases.ordered else np.eye(len(severities))
    head, labels = make_head("ridge", ordered=cases.ordered, random_state=seed), cases.labels
    with suppress(TooFewCasesError):  # the choice of a grader says so
        for share in _SHARES_OF_BEST if bags else ():
            trial = cross_validate(
                head, replace(cases, labels=labels), seed, repeats=1, enough=None
            )
            support = (trial.probabilities() * supports[cases.labels]).sum(axis=1)
            labels = cases.labels.copy()
            for bag in bags:
                labels[bag[support[bag] < share * support[bag].max()]] = NO_GRADE
    return labels
