"""Learning findings from the image: ridge regression, stacked with a network and a starter."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from caselight.domain.training import FindingSummary
from caselight.grading.base import Matrix, TrainingPart
from caselight.grading.folds import Rows, patient_folds
from caselight.grading.linear import Linear, Vectors
from caselight.grading.methods.ridge import Ridge, can_leave_out
from caselight.grading.selection import GradedCases
from caselight.grading.stacking import stack
from caselight.grading.subspace import MOST_CASES_AT_ONCE
from caselight.metrics.grades import auc
from caselight.models.finding_labels import FindingLabels
from caselight.models.learnt_findings import LearntFindings

_WORTH_SHARING = 1000
"""Folds that share their equations share their standardising too, which would tell on few cases."""


@dataclass(frozen=True)
class Prior:
    """A network's or a starter's estimates of some findings."""

    findings: LearntFindings
    unseen: NDArray[np.bool_]
    """Whether each case's patient can check it."""


def learn_findings(
    labels: FindingLabels,
    cases: GradedCases,
    key: str,
    priors: Sequence[Prior],
    vectors: Vectors,
    seed: int,
) -> tuple[LearntFindings, dict[str, FindingSummary]]:
    """Returns the findings, and how well each is told. `key` is that of the frozen features."""
    names, table = labels.names, labels.table
    known = np.flatnonzero(~np.isnan(table).all(axis=1))
    shares = np.nanmean(table, axis=0)
    targets = np.where(np.isnan(table), shares, table)

    rarest = np.where(table[known] == 1, shares, 1).min(axis=1)
    folds = patient_folds(rarest, cases.groups[known], 5, seed)
    checks = [known[check] for _, check in folds[: 2 if len(known) > MOST_CASES_AT_ONCE else None]]
    ridges = _ridges(cases.inputs[0], targets, known[cases.in_use[known]], checks)
    held_out = np.full(table.shape, np.nan)
    for check, ridge in zip(checks, ridges, strict=False):
        held_out[check] = ridge.as_linear(key).of({key: cases.inputs[0][check]})
    own = LearntFindings(names, next(ridges).as_linear(key))

    # Findings are stacked together if they have the same sources, and so the same held-out cases.
    by_sources = defaultdict(list)
    for name in names:
        by_sources[tuple(name in prior.findings.names for prior in priors)].append(name)
    parts, summaries = [], {}
    for has, some in by_sources.items():
        its = [prior for prior, is_used in zip(priors, has, strict=True) if is_used]
        rows = np.logical_and.reduce([~np.isnan(held_out[:, 0]), *(p.unseen for p in its)])
        columns = [names.index(name) for name in some]
        sources = [each.only(some).log_odds for each in (own, *(p.findings for p in its))]
        estimates = np.stack([held_out[:, columns], *(s.of(vectors) for s in sources[1:])])[:, rows]
        truth = table[rows][:, columns]
        weights, intercept = stack(estimates, truth, shares[columns])
        weighted = (source.times(each) for source, each in zip(sources, weights, strict=True))
        parts.append(LearntFindings(some, reduce(Linear.plus, weighted, Linear({}, intercept))))
        stacked = np.einsum("sf,scf->fc", weights, estimates)
        for name, column, odds, was in zip(some, columns, stacked, truth.T, strict=True):
            area = auc(was[~np.isnan(was)] == 1, odds[~np.isnan(was)])
            patients = len(set(cases.groups[table[:, column] == 1]))
            summaries[name] = FindingSummary(patients=patients, auc=area and round(area, 3))
    return reduce(LearntFindings.beside, parts), dict(sorted(summaries.items()))


def _ridges(vectors: Matrix, targets: Matrix, rows: Rows, checks: list[Rows]) -> Iterator[Ridge]:
    """Gives a regression on these rows without each of the `checks`, and then one on them all."""
    shared = None
    if len(rows) >= _WORTH_SHARING and can_leave_out(len(rows), vectors.shape[1]):
        rows = rows[
            np.argsort(sum(n * np.isin(rows, c) for n, c in enumerate(checks, 1)), stable=True)
        ]
        shared = TrainingPart(vectors[rows], np.zeros(len(rows)))
    for check in (*checks, rows[:0]):
        ridge, is_out = Ridge(ordered=True), np.isin(rows, check)
        if shared and is_out.any():
            ridge.regress_without(shared, targets[rows], np.flatnonzero(is_out))
        else:
            rest = rows[~is_out]
            ridge.regress(shared or TrainingPart(vectors[rest], np.zeros(len(rest))), targets[rest])
        yield ridge
