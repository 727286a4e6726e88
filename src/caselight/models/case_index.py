"""Where a library's cases lie in a predictor's search space."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from caselight.domain.case import Case
from caselight.grading.base import Matrix
from caselight.grading.nearest import NearestIndex
from caselight.models.feature_source import FeatureSource
from caselight.models.predictor import Predictor

_EMBEDDED_TOGETHER = 5000


@dataclass(frozen=True)
class CaseIndex:
    case_ids: NDArray[np.int64]
    embeddings: Matrix
    distance: str

    @classmethod
    def of(cls, cases: Sequence[Case], predictor: Predictor, features: FeatureSource) -> Self:
        blocks = []
        for start in range(0, len(cases), _EMBEDDED_TOGETHER):
            some = cases[start : start + _EMBEDDED_TOGETHER]
            vectors = features.vectors(predictor.extractors, some)
            scope = features.table(predictor.scope_extractor, some).scope_embeddings
            blocks.append(predictor.search_embeddings(vectors, scope))
        ids = np.array([case.id for case in cases], np.int64)
        embeddings = np.concatenate(blocks or [np.empty((0, 1))])
        return cls(ids, embeddings.astype(np.float32), predictor.distance)

    def nearest(
        self, embedding: Matrix, count: int, allowed: NDArray[np.bool_]
    ) -> dict[int, float]:
        """Returns case ids with their distances. `allowed` is indexed by case id."""
        if not len(self.case_ids):  # a library that has only a starter
            return {}
        [(rows, found)] = self._search.search(embedding[None], count, allowed[self.case_ids])
        return dict(zip(self.case_ids[rows].tolist(), found.tolist(), strict=True))

    @cached_property
    def _search(self) -> NearestIndex:
        return NearestIndex(self.embeddings, self.distance)
