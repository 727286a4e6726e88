"""The cases that a model is fitted to, whether they come from a library or from a study."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from caselight.domain.case import Case
from caselight.domain.scale import Scale
from caselight.features.base import Extractor
from caselight.grading.selection import GradedCases
from caselight.models.feature_source import FeatureSource
from caselight.models.model import Tuning
from caselight.store.store import Store


@dataclass(frozen=True)
class Dataset:
    cases: Sequence[Case]
    """Pruned ones are never learnt from, but check and calibrate."""
    scale: Scale | None
    paired: bool

    @classmethod
    def of_library(cls, store: Store) -> Self:
        with store.read() as db:
            trusted = [case for case in db.cases.all() if case.is_trusted]
            return cls(trusted, db.settings.scale, bool(db.settings.paired))

    @property
    def in_use(self) -> list[Case]:
        return [case for case in self.cases if not case.retired]


def graded_cases(
    cases: Sequence[Case],
    features: FeatureSource,
    extractors: Sequence[Extractor],
    grades: tuple[str, ...],
    ordered: bool,
    tuning: Tuning | None = None,
) -> GradedCases:
    """Returns the cases as arrays. Those of patients who tuned a network cannot check it."""
    groups = features.groups(cases)
    tuned_on = tuning.record.tuned_on if tuning and tuning.network in extractors else []
    return GradedCases(
        inputs=[features.table(extractor, cases).vectors for extractor in extractors],
        labels=np.array([grades.index(str(case.grade)) for case in cases]),
        groups=groups,
        in_use=np.array([not case.retired for case in cases]),
        unseen=~np.isin(groups, groups[np.isin([case.id for case in cases], tuned_on)]),
        grades=grades,
        ordered=ordered,
    )
