"""Choosing and calibrating a grader by cross-validation by patient."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from caselight.domain.errors import CaselightError
from caselight.domain.progress import Progress, silent
from caselight.grading.base import Grader, Labels, Matrix
from caselight.grading.calibrated import CalibratedGrader, scores_of
from caselight.grading.calibration import Calibration
from caselight.grading.folds import Rows, patient_folds
from caselight.grading.subspace import MOST_CASES_AT_ONCE
from caselight.grading.tuned import TunedGrader

_ENOUGH_CHECKED = 3000
_SMALL_LIBRARY = 600
_REPEATS_WHEN_SMALL = 3


class TooFewCasesError(CaselightError):
    """No grader can be checked."""


@dataclass(frozen=True)
class GradedCases:
    vectors: Matrix
    labels: Labels
    groups: NDArray[Any]
    in_use: NDArray[np.bool_]
    """Retired cases are never learnt from, but still check and calibrate."""
    unseen: NDArray[np.bool_]
    """Only patients that did not tune the network can check a grader that uses it."""
    grades: tuple[str, ...]
    ordered: bool
    network_outputs: int = 0
    """How many of the last features are a tuned network's estimate."""

    def vectors_for(self, grader: Grader) -> Matrix:
        """Only the tuned grader may see the network's outputs, which are too good on its cases."""
        hidden = 0 if isinstance(grader, TunedGrader) else self.network_outputs
        return self.vectors[:, : self.vectors.shape[1] - hidden]

    @property
    def metric(self) -> str:
        return "weighted kappa" if self.ordered else "balanced accuracy"

    def take(self, rows: Rows) -> Self:
        columns = ("vectors", "labels", "groups", "in_use", "unseen")
        return replace(self, **{name: getattr(self, name)[rows] for name in columns})

    def score(self, rows: Rows, given: Labels) -> float:
        from sklearn.metrics import balanced_accuracy_score, cohen_kappa_score

        with warnings.catch_warnings(action="ignore"):  # a rare grade may be absent from the rows
            if not self.ordered:
                return float(balanced_accuracy_score(self.labels[rows], given))
            labels = range(len(self.grades))
            kappa = cohen_kappa_score(self.labels[rows], given, labels=labels, weights="quadratic")
        return float(np.nan_to_num(kappa))


@dataclass(frozen=True)
class Trial:
    """Scores for `rows`, each from a grader that had not seen that patient."""

    rows: Rows
    scores: Matrix
    calibration: Calibration
    score: float


def choose_grader(
    candidates: Mapping[str, Grader], cases: GradedCases, seed: int, progress: Progress = silent
) -> tuple[CalibratedGrader, dict[str, Any]]:
    """The first candidate that none beats by more than chance, and a summary that says so."""
    sample = _sample(cases, seed) if len(candidates) > 1 else cases
    trials: dict[str, Trial] = {}
    for name, grader in candidates.items():
        progress("Trying graders", len(trials), len(candidates) + 1)
        trials[name] = cross_validate(grader, sample, seed)
    best = max(trials, key=lambda name: trials[name].score)
    noise = 0.2 / len(trials[best].rows) ** 0.5
    chosen = next(name for name in trials if trials[name].score >= trials[best].score - noise)

    progress("Trying graders", len(trials), len(candidates) + 1)
    grader = candidates[chosen]
    trial = trials[chosen] if sample is cases else cross_validate(grader, cases, seed)
    _fit(grader, cases, np.flatnonzero(cases.in_use))
    progress("Trying graders", len(candidates) + 1, len(candidates) + 1)
    summary = {
        "chosen": chosen,
        "why": _why(chosen, best, cases.metric, len(trials)),
        "candidates": {name: round(each.score, 4) for name, each in trials.items()},
        "validation": {
            "metric": cases.metric,
            "score": round(trial.score, 4),
            "cases": len(trial.rows),
        },
    }
    return CalibratedGrader(chosen, grader, trial.calibration, cases.grades), summary


def cross_validate(
    grader: Grader, cases: GradedCases, seed: int, enough: int = _ENOUGH_CHECKED
) -> Trial:
    checked: list[Rows] = []
    found: list[Matrix] = []
    for learn, check in _folds(cases, seed):
        _fit(grader, cases, learn)
        checked.append(check)
        found.append(scores_of(grader, cases.vectors_for(grader)[check], len(cases.grades)))
        if sum(map(len, checked)) >= enough:
            break
    if not checked:
        raise TooFewCasesError(
            "Too few cases to check a grader on patients that it has not seen. Add graded cases "
            "of more patients: at least two for each grade."
        )
    rows, scores = np.concatenate(checked), np.concatenate(found)
    # A case's repeats are no new evidence, so only the first of them calibrates.
    _, first = np.unique(rows, return_index=True)
    calibration = Calibration.fit(
        scores[first], cases.labels[rows[first]], cases.ordered, grader.copies_nearest_grade
    )
    return Trial(
        rows[first], scores[first], calibration, cases.score(rows, calibration.grades(scores))
    )


def _folds(cases: GradedCases, seed: int) -> Iterator[tuple[Rows, Rows]]:
    unseen = np.flatnonzero(cases.unseen)
    # With most cases on the learning side anyway, two folds are as good as five.
    count = 5 if cases.unseen.all() else 2
    for repeat in range(_REPEATS_WHEN_SMALL if len(cases.labels) < _SMALL_LIBRARY else 1):
        folds = patient_folds(cases.labels[unseen], cases.groups[unseen], count, seed + repeat)
        for _, check in folds:
            learn = np.setdiff1d(np.flatnonzero(cases.in_use), unseen[check])
            if len(np.unique(cases.labels[learn])) > 1:
                yield learn, unseen[check]


def _fit(grader: Grader, cases: GradedCases, rows: Rows) -> None:
    vectors = cases.vectors_for(grader)
    vectors = vectors if len(rows) == len(vectors) else vectors[rows]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The number of unique classes")
        grader.fit(vectors, cases.labels[rows], cases.groups[rows])


def _sample(cases: GradedCases, seed: int) -> GradedCases:
    if len(cases.labels) <= MOST_CASES_AT_ONCE:
        return cases
    rows = np.random.default_rng(seed).permutation(len(cases.labels))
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
