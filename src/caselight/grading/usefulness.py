"""Ranking cases by how much they help a grader."""

import numpy as np

from caselight.grading.base import Labels, Matrix, TrainingPart
from caselight.grading.distances import distances
from caselight.grading.standardised import Space

_RANKED_TOGETHER = 2500


def most_useful_first(vectors: Matrix, labels: Labels, seed: int = 0) -> Labels:
    """Ranks the cases. Grades take turns by the root of their size, so rare ones stay longest.

    A case's rank never depends on how well others are then graded. If it did, the kept cases would
    carry the retired ones' answers, and scoring on those would flatter the pruned library.
    """
    points = Space(TrainingPart(vectors, labels), seed).principal_weights
    rng = np.random.default_rng(seed)
    turn = np.empty(len(labels))
    for grade in np.unique(labels):
        members = rng.permutation(np.flatnonzero(labels == grade))
        for rows in np.array_split(members, -(-len(members) // _RANKED_TOGETHER)):
            centred = points[rows] - points[rows].mean(axis=0)
            turn[rows[_herded(centred @ centred.T)]] = (
                np.arange(len(rows)) / len(rows) * len(members) ** 0.5
            )
    return np.argsort(turn, kind="stable")


def most_representative_first(points: Matrix) -> list[int]:
    """Ranks by herding under a Gaussian kernel, which matches their spread as well."""
    squares = distances(points, points, "euclidean") ** 2
    likeness = np.exp(-squares / max(float(np.median(squares)), 1e-12))
    means = likeness.mean(axis=0)
    return _herded(likeness - means - means[:, None] + means.mean())


def _herded(likeness: Matrix) -> list[int]:
    """Ranks by herding (Welling 2009): each case brings the kept ones' mean nearest to all's.

    It takes the inner products of the centred cases.
    """
    cost = np.diag(likeness) / 2
    order = []
    for _ in likeness:
        order.append(best := int(cost.argmin()))
        cost += likeness[best]
        cost[best] = np.inf
    return order
