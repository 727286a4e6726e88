"""Ranking cases by how much they help a grader."""

import numpy as np

from caselight.grading.base import Labels, Matrix
from caselight.grading.ridge import RidgeGrader

_RANKED_TOGETHER = 2500
_NOISE = 1.0


def most_useful_first(vectors: Matrix, labels: Labels, seed: int = 0) -> Labels:
    """Each next case is the one that best stands for the cases that are not yet stood for.

    Grades take turns by the root of their size, so rare ones are kept whole for longest. A case's
    rank never depends on how well others are then graded. If it did, the kept cases would carry
    the retired ones' answers, and scoring on those would flatter the pruned library.
    """
    points = RidgeGrader(random_state=seed).fit(vectors, labels).principal_weights(vectors)
    shuffled = np.random.default_rng(seed).permutation(len(labels))
    parts = -(-len(labels) // _RANKED_TOGETHER)
    turn = np.empty(len(labels))
    for rows in np.array_split(shuffled, parts):
        turn[rows[_greedy_order(points[rows], labels[rows])]] = np.linspace(0, 1, len(rows))
    return np.argsort(turn, kind="stable")


def _greedy_order(points: Matrix, labels: Labels) -> list[int]:
    """Greedy A-optimal design: most lower a linear model's summed variance over all the cases."""
    sizes = np.bincount(labels)
    taken = np.zeros(len(sizes))
    importance = np.square(points).sum(axis=0)  # the axes are principal, so this is all of XᵀX
    leverage = points / _NOISE  # each row times the posterior covariance
    free = np.ones(len(labels), bool)
    order = []
    for _ in labels:
        grade = np.where(taken < sizes, taken / np.sqrt(np.maximum(sizes, 1)), np.inf).argmin()
        rows = np.flatnonzero(free & (labels == grade))
        rivals = leverage[rows]
        doubts = 1 + np.einsum("ij,ij->i", rivals, points[rows])
        best = (np.square(rivals) @ importance / doubts).argmax()
        leverage -= np.outer(leverage @ points[rows[best]], rivals[best] / doubts[best])
        free[rows[best]] = False
        taken[grade] += 1
        order.append(int(rows[best]))
    return order
