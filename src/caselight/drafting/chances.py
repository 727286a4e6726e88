"""How likely each term is to be true of an image, and from where on that can be trusted."""

from dataclasses import dataclass
from itertools import compress
from math import isqrt

import numpy as np
from numpy.typing import NDArray

from caselight.drafting.incidence import Numbers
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

    def of(self, nearest: Numbers, grade: str | None) -> NDArray[np.float64]:
        """Returns for each term the share of the first few reports of a grade that affirm it.

        Each of them is another patient's.
        """
        rows = self.sources.of_grade(grade, nearest)
        firsts = np.sort(np.unique(self.sources.patients[rows], return_index=True)[1])
        return self.usage.shares(rows[firsts[: max(_FEWEST_NEIGHBOURS, isqrt(2 * len(firsts)))]])

    def thresholds(self) -> dict[str, float]:
        """Returns, for each term that has one, the least chance at which it was mostly right.

        Each patient is held out in turn. One miss is counted in, so that luck is not enough.
        """
        sources, thresholds = self.sources, {}
        rows = np.arange(0, len(sources.cases), len(sources.cases) // _MOST_HELD_OUT + 1)
        chances = np.array([self._held_out(row) for row in rows.tolist()])
        for number in np.flatnonzero((chances >= _THRESHOLDS[0]).any(axis=0)).tolist():
            chance, hits = chances[:, number], np.isin(rows, self.usage.affirmed.row(number))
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

    def _held_out(self, row: int) -> NDArray[np.float64]:
        sources = self.sources
        nearest = sources.nearest_first(sources.embeddings[row])
        others = nearest[sources.patients[nearest] != sources.patients[row]]
        return self.of(others, sources.grades[row])
