"""`audit`: duplicates, doubtful grades and outliers, the worst first. It changes nothing."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from caselight.domain.case import Case, groups_of
from caselight.domain.progress import Progress, silent
from caselight.features.base import Extractor
from caselight.features.pixels import Pixels
from caselight.features.table import load_extractor
from caselight.grading.doubt import doubts
from caselight.grading.scope import Scope
from caselight.grading.selection import cross_validate
from caselight.grading.table import make_grader
from caselight.images.likeness import alike_pairs, fingerprint
from caselight.models.case_features import case_features, graded_cases
from caselight.models.damage import REMEDY, despite_damage
from caselight.models.model import weights_folder
from caselight.store.cases import list_cases
from caselight.store.schema import cases as case_rows
from caselight.store.store import Store

WORTH_A_LOOK = 0.1
"""The chance of a slip from which a grade is listed."""
_FEWEST_PATIENTS = 10
_PRINTED_TOGETHER = 2000


@dataclass(frozen=True)
class Finding:
    kind: str
    """damaged, duplicate, near_duplicate, doubtful_grade or outlier."""
    cases: tuple[int, ...]
    sources: tuple[str, ...]
    score: float
    """Higher is worse, within one kind."""
    message: str
    suggested_grade: str | None = None


def audit(
    store: Store, progress: Progress = silent, *, least_doubt: float = WORTH_A_LOOK
) -> list[Finding]:
    """With `least_doubt` 0, every graded case is listed, the most doubtful first."""
    with store.database.read() as db:
        cases = list_cases(db, case_rows.c.retired.is_(None))
    if len(cases) < 2:
        return []
    current = store.models.current()
    names = store.models.get(current).summary["features"] if current else {}
    grading, scope = (
        load_extractor(names.get(job, "dinov2-small"), weights_folder=weights_folder(store))
        for job in ("grader", "scope")
    )

    def findings(whole: Sequence[Case]) -> list[Finding]:
        kinds = (
            _duplicates(store, whole, progress),
            _doubtful_grades(store, grading, whole, least_doubt, progress),
            _outliers(store, scope, whole, progress),
        )
        return [each for found in kinds for each in sorted(found, key=lambda f: -f.score)]

    found, damaged = despite_damage(cases, findings)
    return [*(_finding("damaged", [case], 1, REMEDY) for case in damaged), *found]


def _duplicates(store: Store, cases: Sequence[Case], progress: Progress) -> Iterator[Finding]:
    by_image = defaultdict(list)
    for case in cases:
        by_image[case.image].append(case)
    for twins in by_image.values():
        if len(twins) > 1:
            yield _duplicate("duplicate", "The same file", twins, 1.0)
    distinct = [twins[0] for twins in by_image.values()]
    pixels = Pixels(crop=True)
    prints: list[NDArray[np.float32]] = []
    for start in range(0, len(distinct), _PRINTED_TOGETHER):
        table = case_features(store, pixels, distinct[start : start + _PRINTED_TOGETHER], progress)
        prints += map(fingerprint, table.vectors.reshape(-1, pixels.side, pixels.side, 3))
    for rows, likeness in alike_pairs(np.stack(prints)).items():
        pair = [distinct[row] for row in rows]
        yield _duplicate("near_duplicate", "Nearly the same picture", pair, likeness)


def _duplicate(kind: str, opening: str, cases: Sequence[Case], likeness: float) -> Finding:
    differing = [
        name
        for name, values in (
            ("patients", {case.record.patient for case in cases}),
            ("eyes", {case.record.eye for case in cases}),
            ("grades", {case.grade for case in cases}),
        )
        if len(values - {None}) > 1
    ]
    message = f"{opening}, under different {' and '.join(differing)}." if differing else None
    return _finding(kind, cases, likeness + len(differing), message or f"{opening} twice.")


def _doubtful_grades(
    store: Store, extractor: Extractor, cases: Sequence[Case], least: float, progress: Progress
) -> Iterator[Finding]:
    scale = store.scale
    cases = [case for case in cases if case.grade]
    present = {case.grade for case in cases}
    if scale is None or len(present) < 2 or len(set(groups_of(cases))) < _FEWEST_PATIENTS:
        return
    grades = tuple(grade for grade in scale.grades if grade in present)
    graded = graded_cases(store, [extractor], cases, grades, scale.ordered, progress)
    # Not the model's own grader: a tuned network has learnt the very slips that are looked for.
    trial = cross_validate(make_grader("ridge", ordered=scale.ordered), graded, 0, len(cases))
    chances, rivals = doubts(
        trial.calibration.probabilities(trial.scores),
        graded.labels[trial.rows],
        graded.groups[trial.rows],
        scale.ordered,
    )
    for row, chance, rival in zip(trial.rows, chances, rivals, strict=True):
        if chance >= least:
            message = f"Graded {cases[row].grade}; if that is a slip, {grades[rival]} is likeliest."
            yield _finding("doubtful_grade", [cases[row]], chance, message, grades[rival])


def _outliers(
    store: Store, extractor: Extractor, cases: Sequence[Case], progress: Progress
) -> Iterator[Finding]:
    kinds = case_features(store, extractor, cases, progress).kinds
    scope = Scope.fit(kinds, np.array(groups_of(cases)))
    for case, gap in zip(cases, scope.gaps(kinds), strict=True):
        if gap > scope.reach:
            yield _finding("outlier", [case], gap, "It looks unlike the library's other pictures.")


def _finding(
    kind: str, cases: Sequence[Case], score: float, message: str, grade: str | None = None
) -> Finding:
    ids, sources = tuple(case.id for case in cases), tuple(case.source for case in cases)
    return Finding(kind, ids, sources, round(float(score), 6), message, grade)
