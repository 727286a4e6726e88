"""Choosing and calibrating a grader by cross-validation by patient."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, count
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from caselight.domain.errors import CaselightError
from caselight.domain.progress import Progress, silent
from caselight.domain.training import GradingSummary
from caselight.grading.base import Labels, Matrix, TrainingPart
from caselight.grading.calibrated import CalibratedGrader
from caselight.grading.calibration import Calibration
from caselight.grading.folds import Rows, patient_folds
from caselight.grading.head import Head, Inputs
from caselight.grading.subspace import MOST_CASES_AT_ONCE
from caselight.metrics.grades import NO_GRADE, Graded

_Fold = tuple[Rows, Rows]
"""The rows to learn from, and those to check."""
_ENOUGH_CHECKED = 3000
_SMALL_LIBRARY = 600
_REPEATS_WHEN_SMALL = 3
_CHANCE, _HOPE = 0.2, 1.0
"""Over the root of the cases: a lead that means nothing, and one that no repeat will make up."""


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
    checked = _trials(heads, sample, seed, _ENOUGH_CHECKED, _REPEATS_WHEN_SMALL, progress)
    trials = dict(zip(candidates, checked, strict=True))
    best = max(trials, key=lambda name: trials[name].score)
    noise = _CHANCE / len(trials[best].rows) ** 0.5
    chosen = next(name for name in trials if trials[name].score >= trials[best].score - noise)

    head = candidates[chosen]
    trial = trials[chosen] if sample is cases else cross_validate(head, cases, seed)
    _fit([head], cases, cases.teaching, for_search=True)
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
    """Returns a head that needs no choosing, fitted and calibrated. It finds no nearest cases."""
    trial = cross_validate(head, cases, seed, repeats=1)
    _fit([head], cases, cases.teaching)
    return CalibratedGrader(head, trial.calibration, cases.grades), trial


def cross_validate(
    head: Head,
    cases: GradedCases,
    seed: int,
    enough: int | None = _ENOUGH_CHECKED,
    repeats: int = _REPEATS_WHEN_SMALL,
) -> Trial:
    """Stops once `enough` graded cases are checked. Only a small library's folds are repeated."""
    return _trials([head], cases, seed, enough, repeats, silent)[0]


def _trials(
    heads: Sequence[Head],
    cases: GradedCases,
    seed: int,
    enough: int | None,
    repeats: int,
    progress: Progress,
) -> list[Trial]:
    """Tries all heads on one fold before the next, so that they share what they have in common."""
    is_small = (cases.labels != NO_GRADE).sum() < _SMALL_LIBRARY
    rounds = [_folds(cases, seed + repeat, enough) for repeat in range(repeats if is_small else 1)]
    if not (rounds := [folds for folds in rounds if any(_graded(cases, c) for _, c in folds)]):
        raise TooFewCasesError(
            "Too few cases to check a grader on patients that it has not seen. Add graded cases "
            "of more patients: at least two for each grade."
        )
    total, done = sum(map(len, rounds)), count(1)
    found: dict[Head, list[tuple[Rows, Matrix]]] = {head: [] for head in heads}

    def tried(some: Sequence[Head], folds: Iterable[_Fold]) -> dict[Head, Trial]:
        for learn, check in folds:
            _fit(some, cases, learn)
            held = cases.take(check)
            for head in some:
                found[head].append((check, head.scores(held.inputs_of(head), len(cases.grades))))
            progress("Trying graders", next(done), total)
        return {head: _trial(head, cases, found[head]) for head in some}

    trials = tried(heads, rounds[0])
    if rounds[1:]:
        trials |= tried(_contenders(trials), chain(*rounds[1:]))
    return list(trials.values())


def _contenders(trials: Mapping[Head, Trial]) -> list[Head]:
    """Returns the heads that further repeats could still get chosen."""
    best, to_beat, heads = max(each.score for each in trials.values()), -np.inf, []
    for head, trial in trials.items():
        unit = len(trial.rows) ** -0.5
        hope = min(trial.score + _HOPE * unit, 1)
        if hope >= best and hope > to_beat:
            heads.append(head)
        to_beat = max(to_beat, trial.score + _CHANCE * unit)
    return heads


def _trial(head: Head, cases: GradedCases, found: Sequence[tuple[Rows, Matrix]]) -> Trial:
    is_graded = cases.labels != NO_GRADE
    rows, repeated = map(np.concatenate, zip(*found, strict=True))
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


def _folds(cases: GradedCases, seed: int, enough: int | None) -> list[_Fold]:
    unseen, folds, checked = np.flatnonzero(cases.unseen), [], 0
    # With most cases on the learning side anyway, two folds are as good as five.
    parts = 5 if cases.unseen.all() else 2
    for _, check in patient_folds(cases.labels[unseen], cases.groups[unseen], parts, seed):
        learn = np.setdiff1d(cases.teaching, unseen[check])
        if len(np.unique(cases.labels[learn])) > 1 and checked < (enough or np.inf):
            folds.append((learn, unseen[check]))
            checked += _graded(cases, unseen[check])
    return folds


def _graded(cases: GradedCases, rows: Rows) -> int:
    return int((cases.labels[rows] != NO_GRADE).sum())


def _fit(heads: Sequence[Head], cases: GradedCases, rows: Rows, for_search: bool = False) -> None:
    learnt = cases if len(rows) == len(cases.labels) else cases.take(rows)
    part = TrainingPart(learnt.inputs[0], learnt.labels, learnt.groups, for_search=for_search)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The number of unique classes")
        for head in heads:
            head.fit(part, learnt.inputs_of(head))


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
