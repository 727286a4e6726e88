"""What a new case's report is likely to say, from the reports of cases like it."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from caselight.domain.state import State
from caselight.drafting.agreement import Expectation, grams
from caselight.drafting.base import Example
from caselight.drafting.sharing import Holdings, patient_of, shared_by_several
from caselight.drafting.similarity import Floats, ImageSpace, unit
from caselight.text.negation import findings
from caselight.text.words import words

# Chosen by cross-validation, by patient, on a small graded library and a large captioned one.
_IMAGE_DIMENSIONS, _WORDING_DIMENSIONS = 256, 64
_NEIGHBOURS = 300
_SHARPNESS = 3.0
_MOST_WORDS = 500
_GAP = "_"


@dataclass(frozen=True)
class Forecast:
    space: ImageSpace
    places: Floats
    grades: list[str | None]
    terms: list[str]
    """The keywords' terms. A denied one is another term than the affirmed one."""
    term_holders: Holdings
    reports: list[str]
    """Their words, with a gap for each one that is not shared."""
    rarities: dict[str, float]
    shares: Floats
    """A patient with many images counts for less in each."""

    @classmethod
    def learn(cls, examples: Sequence[Example]) -> Self:
        said = [words(example.report or "") for example in examples]
        held = [grams(text) for text in said]
        reports_with = Counter(gram for own in held for gram in own)
        rarities = {
            gram: round((1 - math.log(reports_with[gram], len(examples) + 1)) ** 2, 4)
            for gram in shared_by_several(held, examples)
        }
        space = ImageSpace.learn(examples, _IMAGE_DIMENSIONS)
        space = space.turned_to(examples, _word_table(said, rarities), _WORDING_DIMENSIONS)
        holders: dict[str, list[int]] = {}
        for row, example in enumerate(examples):
            for term in _keyword_terms(example):
                holders.setdefault(term, []).append(row)
        patients = [patient_of(example, row) for row, example in enumerate(examples)]
        images = Counter(patients)
        return cls(
            space,
            space.places(examples),
            [example.grade for example in examples],
            list(holders),
            Holdings.of(holders.values()),
            [" ".join(word if word in rarities else _GAP for word in text) for text in said],
            rarities,
            np.array([images[patient] ** -0.5 for patient in patients], np.float32),
        )

    def weights(self, example: Example) -> Floats:
        """A weight for each case that was learnt from. They sum to 1, and most are 0."""
        likeness = self.places @ self.space.place(example)
        likeness += self.keyword_likeness(example)
        if example.grade:
            likeness += [grade == example.grade for grade in self.grades]
        nearest = np.argsort(-likeness, kind="stable")[:_NEIGHBOURS]
        weights = np.zeros_like(likeness)
        weights[nearest] = np.exp(_SHARPNESS * (likeness[nearest] - likeness.max()))
        weights *= self.shares
        return np.asarray(weights / weights.sum(), np.float32)

    def expectation(self, weights: Floats) -> Expectation:
        rows = np.flatnonzero(weights)
        return Expectation(
            [self.reports[row].split() for row in rows], weights[rows], self.rarities
        )

    def keyword_likeness(self, example: Example) -> Floats:
        """The cosine of the keywords' terms, each weighted by its rarity."""
        overlap = np.zeros(len(self.places), np.float32)
        own = 1e-9
        for term in _keyword_terms(example):
            rows = self.term_holders[self._terms[term]] if term in self._terms else overlap[:0]
            weight = self._rarity(len(rows)) ** 2
            overlap[rows.astype(int)] += weight
            own += weight
        likeness: Floats = overlap / np.sqrt(own * self._term_norms, dtype=np.float32)
        return likeness

    def _rarity(self, holders: int) -> float:
        return float(np.log((len(self.places) + 1) / (holders + 1)) + 1)

    @cached_property
    def _term_norms(self) -> Floats:
        weights = np.array([self._rarity(n) ** 2 for n in np.diff(self.term_holders.starts)])
        return (self.term_holders.totals(weights, len(self.places)) + 1e-9).astype(np.float32)

    @cached_property
    def _terms(self) -> dict[str, int]:
        return {term: number for number, term in enumerate(self.terms)}

    def state(self) -> State:
        own = State(
            {
                "grades": self.grades,
                "terms": self.terms,
                "reports": self.reports,
                "rarities": self.rarities,
            },
            {"places": self.places, "shares": self.shares},
        )
        return State.of(
            own=own,
            space=self.space.state(),
            term_holders=self.term_holders.state(),
        )

    @classmethod
    def from_state(cls, state: State) -> Self:
        own = state.part("own")
        return cls(
            space=ImageSpace.from_state(state.part("space")),
            term_holders=Holdings.from_state(state.part("term_holders")),
            places=own.arrays["places"],
            shares=own.arrays["shares"],
            **own.metadata,
        )


def _word_table(said: list[list[str]], shared: dict[str, float]) -> Floats:
    """(reports, words): which of the commonest words each report has, the rarer weighing more."""
    common = sorted((gram for gram in shared if gram.isalnum()), key=shared.__getitem__)
    common = common[:_MOST_WORDS]
    weights = np.array([shared[word] ** 0.5 for word in common], np.float32)
    return np.array([unit(np.isin(common, text) * weights) for text in said], np.float32)


def _keyword_terms(example: Example) -> list[str]:
    found = (finding for keyword in example.keywords for finding in findings(keyword))
    return sorted({f"no {term}" if f.denied else term for f in found for term in f.terms})
