"""`audit`: doubtful identities, duplicates, doubtful grades and outliers. It changes nothing."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from caselight.domain.case import Case
from caselight.domain.groups import identity_doubts
from caselight.domain.scale import Scale
from caselight.features.base import Extractor
from caselight.features.pixels import Pixels
from caselight.grading.doubt import doubts
from caselight.grading.registry import make_head
from caselight.grading.scope import Scope
from caselight.grading.selection import cross_validate
from caselight.images.likeness import alike_pairs, fingerprint
from caselight.models.damage import REMEDY, despite_damage
from caselight.models.dataset import Dataset, graded_cases
from caselight.models.feature_source import FeatureSource
from caselight.models.manifest import current_manifest
from caselight.store.store import Store

_WORTH_A_LOOK = 0.1
"""The chance of a slip from which a grade is listed."""
_FEWEST_PATIENTS = 10
_PRINTED_TOGETHER = 2000

Problem = Literal[
    "damaged",
    "shared_id",
    "same_person",
    "duplicate",
    "near_duplicate",
    "doubtful_grade",
    "outlier",
]


@dataclass(frozen=True)
class AuditEntry:
    kind: Problem
    cases: tuple[int, ...]
    sources: tuple[str, ...]
    score: float
    """Higher is worse, within one kind."""
    message: str
    suggested_grade: str | None = None

    @property
    def key(self) -> str:
        return f"{self.kind} {' '.join(map(str, sorted(self.cases)))}"


def audit(store: Store, features: FeatureSource, *, every_grade: bool = False) -> list[AuditEntry]:
    """Returns the worst first. With `every_grade`, all graded cases are ranked by their doubt."""
    dataset, manifest = Dataset.of_library(store), current_manifest(store)
    store.log("audited the library")
    if len(dataset.in_use) < 2:
        return []
    grading, scope = (
        features.extractor(manifest.features[job].name if manifest else "dinov2-small")
        for job in ("grader", "scope")
    )
    least_doubt = 0 if every_grade else _WORTH_A_LOOK

    def entries(whole: Sequence[Case]) -> list[AuditEntry]:
        sections = (
            _identities(whole),
            _duplicates(features, whole),
            _doubtful_grades(features, grading, whole, dataset.scale, least_doubt),
            _outliers(features, scope, whole),
        )
        return [each for found in sections for each in sorted(found, key=lambda e: -e.score)]

    found, damaged = despite_damage(dataset.in_use, entries)
    return [*(_entry("damaged", [case], 1, REMEDY) for case in damaged), *found]


def accept_audit_entry(store: Store, key: str) -> None:
    """Records that the cases are right as they are, so that the reading room does not ask again."""
    with store.write() as db:
        accepted = {*(db.settings.get("accepted_findings") or ()), key}
        db.settings.set("accepted_findings", sorted(accepted))
        db.log.add("accepted a finding of the audit")


def _identities(cases: Sequence[Case]) -> Iterator[AuditEntry]:
    first_cases = {case.record.identity: case for case in reversed(cases)}
    for doubt in identity_doubts(case.record.identity for case in cases):
        theirs = [first_cases[identity] for identity in doubt.identities]
        yield _entry(doubt.kind, theirs, 2 if doubt.kind == "shared_id" else 1, doubt.message)


def _duplicates(features: FeatureSource, cases: Sequence[Case]) -> Iterator[AuditEntry]:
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
        table = features.table(pixels, distinct[start : start + _PRINTED_TOGETHER])
        prints += map(fingerprint, table.vectors.reshape(-1, pixels.side, pixels.side, 3))
    for rows, likeness in alike_pairs(np.stack(prints)).items():
        pair = [distinct[row] for row in rows]
        yield _duplicate("near_duplicate", "Nearly the same picture", pair, likeness)


def _duplicate(kind: Problem, opening: str, cases: Sequence[Case], likeness: float) -> AuditEntry:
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
    return _entry(kind, cases, likeness + len(differing), message or f"{opening} twice.")


def _doubtful_grades(
    features: FeatureSource,
    extractor: Extractor,
    cases: Sequence[Case],
    scale: Scale | None,
    least: float,
) -> Iterator[AuditEntry]:
    cases = [case for case in cases if case.grade]
    present = {case.grade for case in cases}
    if scale is None or len(present) < 2 or len(set(features.groups(cases))) < _FEWEST_PATIENTS:
        return
    grades = tuple(grade for grade in scale.grades if grade in present)
    graded = graded_cases(cases, features, [extractor], grades, scale.ordered)
    # Not the model's own grader: a tuned network has learnt the very slips that are looked for.
    trial = cross_validate(make_head("ridge", ordered=scale.ordered), graded, 0, len(cases))
    chances, rivals = doubts(
        trial.calibration.probabilities(trial.scores),
        graded.labels[trial.rows],
        graded.groups[trial.rows],
        scale.ordered,
    )
    for row, chance, rival in zip(trial.rows, chances, rivals, strict=True):
        if chance >= least:
            message = f"Graded {cases[row].grade}; if that is a slip, {grades[rival]} is likeliest."
            yield _entry("doubtful_grade", [cases[row]], chance, message, grades[rival])


def _outliers(
    features: FeatureSource, extractor: Extractor, cases: Sequence[Case]
) -> Iterator[AuditEntry]:
    embeddings = features.table(extractor, cases).scope_embeddings
    scope = Scope.fit(embeddings, features.groups(cases))
    for case, gap in zip(cases, scope.gaps(embeddings), strict=True):
        if gap > scope.reach:
            yield _entry("outlier", [case], gap, "It looks unlike the library's other pictures.")


def _entry(
    kind: Problem, cases: Sequence[Case], score: float, message: str, grade: str | None = None
) -> AuditEntry:
    ids, sources = tuple(case.id for case in cases), tuple(case.source for case in cases)
    return AuditEntry(kind, ids, sources, round(float(score), 6), message, grade)
