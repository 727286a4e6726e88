"""`prune`: retire the cases that help least. Nothing is deleted, and it can be undone."""

import math
from dataclasses import dataclass, replace

import numpy as np

from caselight.domain.errors import CaselightError
from caselight.domain.progress import Progress, silent
from caselight.grading.selection import cross_validate
from caselight.grading.usefulness import most_useful_first
from caselight.models.case_features import graded_cases
from caselight.models.damage import despite_damage
from caselight.models.model import load_model
from caselight.store.cases import change_case, list_cases
from caselight.store.schema import cases as case_rows
from caselight.store.store import Store

PRUNED = "pruned"
_SIZES_SHOWN = (0.1, 0.25, 0.5, 0.75, 1.0)
_FEWEST_OF_A_GRADE = 2


@dataclass(frozen=True)
class Pruning:
    retire: list[int]
    curve: list[dict[str, float]]
    """For each share to `keep`: its `cases`, its `score`, and that of as many at `random`."""
    metric: str


def plan_pruning(store: Store, keep: float, progress: Progress = silent) -> Pruning:
    """Which of the graded cases in use to retire. Every size is scored on all cases."""
    if not 0 < keep <= 1:
        raise CaselightError(f"Give the share to keep, above 0 and up to 1 (0.25), not {keep:g}.")
    model = load_model(store)
    if model.grader is None:
        raise CaselightError("Pruning goes by grading accuracy, and this model gives no grades.")
    grades, seed = model.grader.grades, model.options.seed
    with store.database.read() as db:
        cases = list_cases(db, case_rows.c.grade.in_(grades))
    ordered = model.grader.calibration.ordered
    extractors = model.grading_extractors
    graded, damaged = despite_damage(
        cases, lambda whole: graded_cases(store, extractors, whole, grades, ordered, progress)
    )
    cases = [case for case in cases if case not in damaged]
    in_use = np.flatnonzero(graded.in_use)
    if len(in_use) < 2 * _FEWEST_OF_A_GRADE * len(grades):
        raise CaselightError(f"{len(in_use)} graded cases in use are too few to prune.")
    ranked = in_use[most_useful_first(graded.vectors[in_use], graded.labels[in_use], seed)]
    shuffled = np.random.default_rng(seed).permutation(in_use)

    def count_of(share: float) -> int:
        return max(math.ceil(share * len(in_use)), _FEWEST_OF_A_GRADE * len(grades))

    grader = model.grader.grader
    shares = sorted({*_SIZES_SHOWN, keep})
    curve = []
    for share in shares:
        point = {"keep": share, "cases": count_of(share)}
        for name, order in (("score", ranked), ("random", shuffled)):
            kept = np.isin(np.arange(len(cases)), order[: count_of(share)])
            point[name] = round(cross_validate(grader, replace(graded, in_use=kept), seed).score, 4)
        curve.append(point)
        progress("Scoring each size", len(curve), len(shares))
    return Pruning([cases[row].id for row in ranked[count_of(keep) :]], curve, graded.metric)


def apply_pruning(store: Store, pruning: Pruning, by: str) -> int:
    """Returns how many were retired. A case retired meanwhile for another reason stays so."""
    planned = set(pruning.retire)
    with store.database.write() as db:
        ids = [c.id for c in list_cases(db, case_rows.c.retired.is_(None)) if c.id in planned]
        for case_id in ids:
            change_case(db, case_id, by, retired=PRUNED)
    return len(ids)


def undo_pruning(store: Store, by: str) -> int:
    """Returns how many came back. Cases retired by hand stay retired."""
    with store.database.write() as db:
        pruned = list_cases(db, case_rows.c.retired == PRUNED)
        for case in pruned:
            change_case(db, case.id, by, retired=None)
    return len(pruned)
