"""How likely each term is to be true of an image, and from where on that can be trusted."""

from dataclasses import dataclass
from itertools import compress
from math import isqrt

import numpy as np
from numpy.typing import NDArray

from caselight.drafting.similarity import Floats
from caselight.drafting.sources import Sources
from caselight.drafting.usage import Usage

PRECISION = 0.8
"""The share of held-out patients in whom a borrowed term must have been right."""
_THRESHOLDS = (0.5, 0.6, 0.7, 0.8, 0.9)
_TIED = 0.15
_FEWEST_NEIGHBOURS = 5
_MOST_HELD_OUT = 500


@dataclass(frozen=True)
class Chances:
    usage: Usage
    sources: Sources

    def of(
        self, embedding: Floats, grade: str | None, without: int | None = None
    ) -> NDArray[np.float64]:
        """Returns for each term the share of the nearest reports of a grade that affirm it."""
        sources = self.sources
        rows = sources.of_grade(grade)
        if without is not None:
            rows = rows[sources.patients[rows] != sources.patients[without]]
        nearest_first = np.argsort(-(sources.embeddings[rows] @ embedding), kind="stable")
        return self.usage.shares(self._nearest(rows[nearest_first]))

    def thresholds(self) -> dict[str, float]:
        """Returns, for each term that has one, the least chance at which it was mostly right.

        Each patient is held out in turn. One miss is counted in, so that luck is not enough.
        """
        sources, thresholds = self.sources, {}
        rows = np.arange(0, len(sources.cases), len(sources.cases) // _MOST_HELD_OUT + 1)
        chances = np.array(
            [self.of(sources.embeddings[r], sources.grades[r], r) for r in rows.tolist()]
        )
        for number in np.flatnonzero((chances >= _THRESHOLDS[0]).any(axis=0)):
            chance, hits = chances[:, number], self.usage.affirmed[[number]].toarray()[0, rows]
            for threshold in _THRESHOLDS:
                passed = hits[chance >= threshold]
                if passed.sum() >= PRECISION * (len(passed) + 1):
                    thresholds[self.usage.terms[number]] = threshold
                    break
        return thresholds

    def tied_to_grades(self) -> frozenset[str]:
        """Returns the terms that some grade's reports have markedly more often than the rest."""
        groups = [self.sources.of_grade(grade) for grade in set(self.sources.grades) if grade]
        overall = self.usage.shares(self.sources.of_grade(None))
        leads = np.max(
            [0 * overall, *(self.usage.shares(rows) - overall for rows in groups)], axis=0
        )
        return frozenset(compress(self.usage.terms, leads >= _TIED))

    def _nearest(self, rows: NDArray[np.intp]) -> NDArray[np.intp]:
        """Returns the first few of these rows, each of another patient."""
        firsts = np.sort(np.unique(self.sources.patients[rows], return_index=True)[1])
        return rows[firsts[: max(_FEWEST_NEIGHBOURS, isqrt(2 * len(firsts)))]]
