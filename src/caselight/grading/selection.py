"""Choosing and calibrating a grader by cross-validation by patient."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from caselight.domain.errors import CaselightError
from caselight.domain.progress import Progress, silent
from caselight.domain.training import GradingSummary
from caselight.grading.base import Labels, Matrix
from caselight.grading.calibrated import CalibratedGrader
from caselight.grading.calibration import Calibration
from caselight.grading.folds import Rows, patient_folds
from caselight.grading.head import Head, Inputs
from caselight.grading.subspace import MOST_CASES_AT_ONCE
from caselight.metrics.grades import NO_GRADE, Graded

_ENOUGH_CHECKED = 3000
_SMALL_LIBRARY = 600
_REPEATS_WHEN_SMALL = 3


class TooFewCasesError(CaselightError):
    """No grader can be checked."""


@dataclass(frozen=True)
class GradedCases:
    inputs: Inputs
    labels: Labels
    """A case with NO_GRADE is scored like the others, but neither teaches nor checks."""
    groups: NDArray[Any]
    in_use: NDArray[np.bool_]
    """Pruned cases are never learnt from, but still check and calibrate."""
    unseen: NDArray[np.bool_]
    """Only patients that did not tune the network can check a grader that uses it."""
    grades: tuple[str, ...]
    ordered: bool
    priors: Mapping[str, Matrix] = field(default_factory=dict)
    """By the name of a head that takes one, the estimates that it starts from."""

    def inputs_of(self, head: Head) -> Inputs:
        return [*self.inputs, self.priors[head.name]] if head.inputs > 1 else self.inputs

    @property
    def metric(self) -> str:
        return "weighted kappa" if self.ordered else "balanced accuracy"

    @property
    def teaching(self) -> Rows:
        return np.flatnonzero(self.in_use & (self.labels != NO_GRADE))

    def take(self, rows: Rows) -> Self:
        columns = {
            name: getattr(self, name)[rows] for name in ("labels", "groups", "in_use", "unseen")
        }
        priors = {name: each[rows] for name, each in self.priors.items()}
        return replace(self, inputs=[each[rows] for each in self.inputs], priors=priors, **columns)

    def score(self, rows: Rows, given: Labels) -> float:
        graded = Graded(self.labels[rows], given, len(self.grades))
        return (graded.weighted_kappa() or 0.0) if self.ordered else graded.balanced_accuracy()


@dataclass(frozen=True)
class Trial:
    """Scores from graders that had not seen the patient."""

    scores: Matrix
    """A row for each case, with NaN for one that was never held out."""
    rows: Rows
    """The cases that have both scores and a grade."""
    calibration: Calibration
    score: float

    def probabilities(self) -> Matrix:
        return self.calibration.probabilities(self.scores)


def choose_grader(
    heads: Sequence[Head], cases: GradedCases, seed: int, progress: Progress = silent
) -> tuple[CalibratedGrader, Trial, GradingSummary]:
    """Returns the first head that none beats by more than chance, and a summary that says so."""
    candidates = {head.name: head for head in heads}
    sample = _sample(cases, seed) if len(candidates) > 1 else cases
    trials: dict[str, Trial] = {}
    for name, head in candidates.items():
        progress("Trying graders", len(trials), len(candidates) + 1)
        trials[name] = cross_validate(head, sample, seed)
    best = max(trials, key=lambda name: trials[name].score)
    noise = 0.2 / len(trials[best].rows) ** 0.5
    chosen = next(name for name in trials if trials[name].score >= trials[best].score - noise)

    progress("Trying graders", len(trials), len(candidates) + 1)
    head = candidates[chosen]
    trial = trials[chosen] if sample is cases else cross_validate(head, cases, seed)
    _fit(head, cases, cases.teaching)
    progress("Trying graders", len(candidates) + 1, len(candidates) + 1)
    summary: GradingSummary = {
        "chosen": chosen,
        "why": _why(chosen, best, cases.metric, len(trials)),
        "candidates": {name: round(each.score, 4) for name, each in trials.items()},
        "validation": {
            "metric": cases.metric,
            "score": round(trial.score, 4),
            "cases": len(trial.rows),
        },
    }
    return CalibratedGrader(head, trial.calibration, cases.grades), trial, summary


def fit_checked(head: Head, cases: GradedCases, seed: int) -> tuple[CalibratedGrader, Trial]:
    """Returns a head that needs no choosing, fitted and calibrated."""
    trial = cross_validate(head, cases, seed, repeats=1)
    _fit(head, cases, cases.teaching)
    return CalibratedGrader(head, trial.calibration, cases.grades), trial


def cross_validate(
    head: Head,
    cases: GradedCases,
    seed: int,
    enough: int | None = _ENOUGH_CHECKED,
    repeats: int = _REPEATS_WHEN_SMALL,
) -> Trial:
    """Stops once `enough` graded cases are checked. Only a small library's folds are repeated."""
    is_graded = cases.labels != NO_GRADE
    checked: list[Rows] = []
    found: list[Matrix] = []
    for learn, check in _folds(cases, seed, repeats if is_graded.sum() < _SMALL_LIBRARY else 1):
        _fit(head, cases, learn)
        checked.append(check)
        found.append(head.scores(cases.take(check).inputs_of(head), len(cases.grades)))
        if enough and sum(is_graded[rows].sum() for rows in checked) >= enough:
            break
    if not any(is_graded[rows].any() for rows in checked):
        raise TooFewCasesError(
            "Too few cases to check a grader on patients that it has not seen. Add graded cases "
            "of more patients: at least two for each grade."
        )
    rows, repeated = np.concatenate(checked), np.concatenate(found)
    # A case's repeats are no new evidence, so only the first of them calibrates.
    once, first = np.unique(rows, return_index=True)
    scores = np.full((len(cases.labels), len(cases.grades)), np.nan)
    scores[once] = repeated[first]
    once, counted = once[is_graded[once]], is_graded[rows]
    calibration = Calibration.fit(
        scores[once], cases.labels[once], cases.ordered, head.grader.copies_nearest_grade
    )
    score = cases.score(rows[counted], calibration.grades(repeated[counted]))
    return Trial(scores, once, calibration, score)


def _folds(cases: GradedCases, seed: int, repeats: int) -> Iterator[tuple[Rows, Rows]]:
    unseen = np.flatnonzero(cases.unseen)
    # With most cases on the learning side anyway, two folds are as good as five.
    count = 5 if cases.unseen.all() else 2
    for repeat in range(repeats):
        folds = patient_folds(cases.labels[unseen], cases.groups[unseen], count, seed + repeat)
        for _, check in folds:
            learn = np.setdiff1d(cases.teaching, unseen[check])
            if len(np.unique(cases.labels[learn])) > 1:
                yield learn, unseen[check]


def _fit(head: Head, cases: GradedCases, rows: Rows) -> None:
    learnt = cases if len(rows) == len(cases.labels) else cases.take(rows)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The number of unique classes")
        head.fit(learnt.inputs_of(head), learnt.labels, learnt.groups)


def _sample(cases: GradedCases, seed: int) -> GradedCases:
    if len(cases.labels) <= MOST_CASES_AT_ONCE:
        return cases
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(cases.labels != NO_GRADE))
    return cases.take(np.sort(rows[:MOST_CASES_AT_ONCE]))


def _why(chosen: str, best: str, metric: str, tried: int) -> str:
    if tried == 1:
        return "It was asked for."
    if chosen == best:
        return f"It had the best {metric} of {tried} graders on patients held out in turn."
    return (
        f"Its {metric} on patients held out in turn is within chance of the best ({best}), "
        "and it is the steadier of the two."
    )
