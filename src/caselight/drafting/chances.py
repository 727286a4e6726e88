"""How likely each term is to be true of an image, and from where on that can be trusted."""

from collections.abc import Collection
from dataclasses import dataclass
from math import isqrt
from typing import Self

import numpy as np
from numpy.typing import NDArray

from caselight.drafting.sharing import SEVERAL
from caselight.drafting.similarity import Floats
from caselight.drafting.sources import Sources
from caselight.drafting.usage import Usage

PRECISION = 0.8
"""The share of borrowed findings that must have been right, on patients who were held out."""
_LEAST_THRESHOLD = 0.5
_FEWEST_NEIGHBOURS = 5
_MOST_HELD_OUT = 500


@dataclass(frozen=True)
class Trust:
    """The chance from which a finding is written unasked, and how that fared."""

    threshold: float | None = None
    """None where no chance was right often enough."""
    precision: float | None = None
    tried: int = 0

    @classmethod
    def learn(cls, usage: Usage, sources: Sources, given: Collection[str]) -> Self:
        """Holds out each patient in turn. The `given` terms state the grade, and do not count."""
        counted = np.array([term not in given for term in usage.terms], bool)
        truths, chances, hits = usage.affirmed.T.tocsr(), [np.zeros(0)], [np.zeros(0, bool)]
        for row in range(0, len(sources.cases), len(sources.cases) // _MOST_HELD_OUT + 1):
            near = nearest(sources, sources.embeddings[row], sources.grades[row], without=row)
            likely = np.flatnonzero(counted & ((shares := usage.shares(near)) >= _LEAST_THRESHOLD))
            chances.append(shares[likely])
            hits.append(np.isin(likely, truths[[row]].indices))
        chance, hit = np.concatenate(chances), np.concatenate(hits)
        for threshold in np.unique(chance).tolist():
            passed = hit[chance >= threshold]
            if len(passed) >= SEVERAL and passed.mean() >= PRECISION:
                return cls(threshold, round(float(passed.mean()), 3), len(passed))
        return cls()


def nearest(
    sources: Sources, embedding: Floats, grade: str | None, without: int | None = None
) -> NDArray[np.intp]:
    """Returns the reports on the most similar images of one grade, each of another patient."""
    rows = sources.of_grade(grade)
    if without is not None:
        rows = rows[sources.patients[rows] != sources.patients[without]]
    rows = rows[np.argsort(-(sources.embeddings[rows] @ embedding), kind="stable")]
    firsts = np.sort(np.unique(sources.patients[rows], return_index=True)[1])
    return rows[firsts[: max(_FEWEST_NEIGHBOURS, 2 * isqrt(len(rows)))]]
