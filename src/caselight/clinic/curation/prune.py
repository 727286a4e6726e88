"""`prune`: retires the cases that help least. Nothing is deleted, and it can be undone."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from caselight.domain.case import Retired
from caselight.domain.errors import CaselightError
from caselight.domain.scale import MAIN
from caselight.grading.selection import cross_validate
from caselight.grading.usefulness import most_useful_first
from caselight.models.damage import despite_damage
from caselight.models.dataset import Dataset
from caselight.models.feature_source import FeatureSource
from caselight.models.registry import load_model
from caselight.models.training.advice import main_cases
from caselight.store.store import Store

_SIZES_SHOWN = (0.1, 0.25, 0.5, 0.75, 1.0)
_FEWEST_OF_A_GRADE = 2


@dataclass(frozen=True)
class Pruning:
    retire: list[int]
    curve: list[dict[str, int | float]]
    """For each share to `keep`: its `cases`, its `score`, and that of as many at `random`."""
    metric: str


def plan_pruning(store: Store, keep: float, features: FeatureSource) -> Pruning:
    """Returns which of the graded cases in use to retire. Every size is scored on all cases."""
    if not 0 < keep <= 1:
        raise CaselightError(f"Give the share to keep, above 0 and up to 1 (0.25), not {keep:g}.")
    model = load_model(store)
    if (main := model.predictor.fitted_main) is None:
        raise CaselightError(
            "Pruning goes by grading accuracy, and this model has learnt no grades."
        )
    grader = main.grader
    seed, fewest = model.manifest.options.seed, _FEWEST_OF_A_GRADE * len(grader.grades)
    dataset, scale = Dataset.of_library(store), store.protocol.scale_named(MAIN)
    given = zip(dataset.cases, dataset.grades_on(scale), strict=True)
    cases = [case for case, grade in given if grade in grader.grades]

    graded, damaged = despite_damage(
        cases, lambda whole: main_cases(model, replace(dataset, cases=whole), features)
    )
    cases = [case for case in cases if case not in damaged]
    in_use = graded.teaching
    if len(in_use) < 2 * fewest:
        raise CaselightError(f"{len(in_use)} graded cases in use are too few to prune.")
    ranked = in_use[most_useful_first(graded.inputs[0][in_use], graded.labels[in_use], seed)]
    shuffled = np.random.default_rng(seed).permutation(in_use)

    def count_of(share: float) -> int:
        return max(math.ceil(share * len(in_use)), fewest)

    @cache  # all the cases, which take longest, are the same in either order
    def score_with(rows: frozenset[int]) -> float:
        kept = replace(graded, in_use=np.isin(np.arange(len(cases)), [*rows]))
        return round(cross_validate(grader.head, kept, seed).score, 4)

    shares = sorted({*_SIZES_SHOWN, keep})
    curve = []
    for share in shares:
        point = {"keep": share, "cases": count_of(share)}
        for name, order in (("score", ranked), ("random", shuffled)):
            point[name] = score_with(frozenset(order[: count_of(share)].tolist()))
        curve.append(point)
        features.progress("Scoring each size", len(curve), len(shares))
    return Pruning([cases[row].id for row in ranked[count_of(keep) :]], curve, graded.metric)


def apply_pruning(store: Store, pruning: Pruning) -> int:
    """Returns how many were retired. A case retired meanwhile for another reason stays so."""
    planned = set(pruning.retire)
    with store.write() as db:
        ids = [case.id for case in db.cases.all() if case.id in planned and not case.retired]
        for case_id in ids:
            db.cases.change(case_id, retired=Retired.PRUNED)
        db.log.add(f"pruned {len(ids)} cases")
    return len(ids)


def undo_pruning(store: Store, cases: Sequence[int] | None = None) -> int:
    """Returns how many of these, or of all, came back. Cases retired by hand stay retired."""
    with store.write() as db:
        pruned = {case.id for case in db.cases.all() if case.retired == Retired.PRUNED}
        ids = sorted(pruned if cases is None else pruned.intersection(cases))
        for case_id in ids:
            db.cases.change(case_id, retired=None)
        db.log.add(f"restored {len(ids)} pruned cases")
    return len(ids)
