"""How much of each fault a library's grades bear."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from caselight.domain.case import Case
from caselight.domain.protocol import Protocol
from caselight.domain.quality import Fault
from caselight.features.base import Extractor
from caselight.features.clarity import TRIED_STRENGTHS, SpoiltFeatures
from caselight.grading.base import TrainingPart
from caselight.grading.methods.ridge import Ridge
from caselight.images.clarity import contrast
from caselight.models.feature_source import FeatureSource

_FEWEST_TO_TRY = 60
"""With fewer patients, a grader's answers say too little of what the grades need."""
_UNTRIED = 0.35
_TRIED = 12
_BEARABLE = 0.4
"""How far a fault may move an estimate, as a share of how far the cases' estimates lie apart."""
_FEWEST_OF_A_GRADE = 5
_HAZY = 0.5


def hazy_grades(
    protocol: Protocol, cases: Sequence[Case], measures: NDArray[np.floating]
) -> tuple[str, ...]:
    """Returns the main scale's grades of which haze is the sign, and no fault.

    The terms tell where the scale names its disease. Elsewhere they are the grades whose pictures
    have under half the contrast of another grade's.
    """
    terms, scale = protocol.terms, protocol.scales[0]
    if scale.disease and scale.disease in terms.findings:
        blurs = any(Fault.BLUR in terms.kind(n).explains for n in terms.lineage(scale.disease))
        return tuple(grade for grade in scale.grades if blurs and grade not in scale.healthy)
    grades, contrasts = np.array([case.grade for case in cases]), contrast(measures)
    common = [grade for grade in scale.grades if (grades == grade).sum() >= _FEWEST_OF_A_GRADE]
    usual = {grade: float(np.median(contrasts[grades == grade])) for grade in common}
    return tuple(grade for grade in common if usual[grade] < _HAZY * max(usual.values()))


def tolerances(
    protocol: Protocol,
    cases: Sequence[Case],
    groups: NDArray[np.intp],
    features: FeatureSource,
    extractor: Extractor,
) -> dict[Fault, float]:
    """Returns the strength at which each fault moves the estimate for held-out patients too far.

    It stays among the tried strengths: a weak grader's indifference proves nothing beyond them.
    """
    scale, tried = protocol.scales[0], _of_every_grade(cases)
    labels = np.array([scale.rank(str(case.grade)) for case in cases])
    held_out = np.isin(groups, groups[[*tried, *range(0, len(cases), 8)]])
    if len(set(groups)) < _FEWEST_TO_TRY or len(set(labels[~held_out])) < 2:
        return dict.fromkeys(Fault, _UNTRIED)
    vectors = features.table(extractor, cases).vectors.astype(np.float32)
    part = TrainingPart(vectors[~held_out], labels[~held_out], for_search=False)
    grader = Ridge(scale.ordered).learn(part)
    copies = features.table(SpoiltFeatures(extractor), [cases[row] for row in tried]).vectors
    spoilt = grader.estimate(copies.reshape(-1, copies.shape[-1])).reshape(*copies.shape[:-1], -1)
    moved = ((spoilt - grader.estimate(vectors[tried])[:, None, None]) ** 2).sum(axis=-1)
    spread = max(grader.estimate(vectors[held_out]).var(axis=0).sum(), 1e-9)
    harms = np.maximum.accumulate(np.sqrt(moved.mean(axis=0) / spread), axis=1)
    return {
        fault: round(float(np.interp(_BEARABLE, harm, TRIED_STRENGTHS)), 2)
        for fault, harm in zip(Fault, harms, strict=True)
    }


def _of_every_grade(cases: Sequence[Case]) -> list[int]:
    """Returns the rows of each grade's first case, then of each one's second, and so on."""
    seen: Counter[str | None] = Counter()
    turns = []
    for case in cases:
        turns.append(seen[case.grade])
        seen[case.grade] += 1
    return sorted(range(len(cases)), key=turns.__getitem__)[:_TRIED]
