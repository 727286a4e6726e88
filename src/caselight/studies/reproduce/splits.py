"""The papers' splits. Cases with the same group number always stay on one side."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from caselight.domain.errors import CaselightError
from caselight.grading.folds import patient_folds
from caselight.metrics.intervals import Rows
from caselight.studies.reproduce.study import Study

TEST_TENTHS = {"60:40": (0, 2, 5, 7), "70:30": (0, 3, 6)}
"""Tenths are dealt out in turn, so these lie far apart: a rare grade then reaches both sides."""

_FEWEST_GROUPS = 10
_FEWEST_IN_A_GRADE = 3
_FEWEST_TO_TEST = 2


class CaptionSplit(NamedTuple):
    train: Rows
    valid: Rows
    test: Rows
    description: str


def grading_split(labels: Rows, groups: Rows, ratio: str, seed: int) -> tuple[Rows, Rows]:
    """Returns the rows to learn from and those to test, with each grade shared out in the ratio."""
    tested = np.isin(_tenths(labels, groups, seed), TEST_TENTHS[ratio])
    return np.flatnonzero(~tested), np.flatnonzero(tested)


def check_enough_to_grade(labels: Rows, groups: Rows, grades: Sequence[str], units: str) -> None:
    """Refuses too few groups for a split. `units` names them: images or patients."""
    if len(grades) < 2:
        raise CaselightError(f"Grading needs two grades or more, and all cases are {grades[0]}.")
    _check_enough_groups(groups, units)
    sizes = {grade: len(set(groups[labels == label])) for label, grade in enumerate(grades)}
    if few := [f"{grade} has {n}" for grade, n in sizes.items() if n < _FEWEST_IN_A_GRADE]:
        raise CaselightError(
            f"Too few {units} for a split: each grade needs {_FEWEST_IN_A_GRADE}, and "
            f"{', '.join(few[:10])}. Add cases, or choose other grades with --grades."
        )


def caption_split(study: Study, seed: int) -> CaptionSplit:
    """Returns the source's own split if it has one, or else 60/20/20 by patient."""
    groups = study.groups
    _check_enough_groups(groups, "patients")
    tenths = _tenths(np.zeros_like(groups), groups, seed)
    if any(entry.split == "test" for entry in study.entries):
        parts, description = _own_split(study, groups, seed), "the source's own"
    else:
        parts = np.where(tenths < 6, "train", np.where(tenths < 8, "valid", "test"))
        description = "60/20/20 by patient"
    train, valid, test = (np.flatnonzero(parts == part) for part in ("train", "valid", "test"))
    for name, rows, fewest in (
        ("train", train, _FEWEST_GROUPS // 2),
        ("test", test, _FEWEST_TO_TEST),
    ):
        if (count := len(set(groups[rows]))) < fewest:
            raise CaselightError(
                f"Too few patients for a split: the {name} part has {count}, and needs {fewest}."
            )
    return CaptionSplit(train, valid, test, f"{description}, {len(train)}/{len(valid)}/{len(test)}")


def _own_split(study: Study, groups: Rows, seed: int) -> np.ndarray:
    parts = np.array([entry.split or "" for entry in study.entries], dtype=object)
    if stray := int((~np.isin(parts, ("train", "valid", "test"))).sum()):
        study.notes.append(f"{stray} images are not in train, valid or test, and are not used.")
    learnt = np.isin(parts, ("train", "valid"))
    if leaked := int(((parts == "test") & np.isin(groups, groups[learnt])).sum()):
        study.notes.append(
            f"In the source's split, {leaked} test images share a patient or a photograph with "
            "train or valid, so the figures are optimistic. Without a split column, the split is "
            "by patient."
        )
    train = np.flatnonzero(parts == "train")
    if "valid" not in parts and len(set(groups[train])) >= _FEWEST_GROUPS:
        parts[train[_tenths(np.zeros_like(train), groups[train], seed) < 2]] = "valid"
    return parts


def _check_enough_groups(groups: Rows, units: str) -> None:
    if (count := len(set(groups))) < _FEWEST_GROUPS:
        raise CaselightError(
            f"Too few {units} for a split: there are {count}, and it takes {_FEWEST_GROUPS}."
        )


def _tenths(labels: Rows, groups: Rows, seed: int) -> Rows:
    tenths = np.zeros_like(labels)
    for tenth, (_, rows) in enumerate(patient_folds(labels, groups, 10, seed)):
        tenths[rows] = tenth
    return tenths
