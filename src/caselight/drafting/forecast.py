"""What a new case's report is likely to say, from the reports of cases like it."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array, vstack
from sklearn.feature_extraction.text import TfidfTransformer

from caselight.domain.state import State
from caselight.drafting.agreement import Expectation, grams
from caselight.drafting.base import Example
from caselight.drafting.incidence import incidence, incidence_from, incidence_state
from caselight.drafting.sharing import patient_of, shared_by_several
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
    """The cases that were learnt from, to be weighted by how like a new one each is."""

    space: ImageSpace
    embeddings: Floats
    grades: list[str | None]
    terms: list[str]
    """The keywords' terms. A denied one is another term than the affirmed one."""
    term_holders: csr_array
    """Which cases have each term: (terms, cases)."""
    reports: list[str]
    """Each report's words, with a gap for each one that is not shared."""
    rarities: dict[str, float]
    """Each shared n-gram's squared inverse document frequency, from 0 to 1."""
    shares: Floats
    """Each case's weight, which is less where its patient has many images."""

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
            space.embed_all(examples),
            [example.grade for example in examples],
            list(holders),
            incidence(holders.values(), len(examples)),
            [" ".join(word if word in rarities else _GAP for word in text) for text in said],
            rarities,
            np.array([images[patient] ** -0.5 for patient in patients], np.float32),
        )

    def weights(self, example: Example) -> Floats:
        """Returns a weight for each case that was learnt from. They sum to 1, and most are 0."""
        likeness = self.embeddings @ self.space.embed(example)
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
        """Returns for each case the cosine of its keywords' TF-IDF vector and the example's."""
        weighting, cases = self._tf_idf
        numbers = [self._terms.get(term, len(self.terms)) for term in _keyword_terms(example)]
        # Unknown terms share the last column, whose square must count them.
        own = np.sqrt(np.bincount(numbers, minlength=len(self.terms) + 1))
        return np.asarray(cases @ weighting.transform([own]).toarray()[0], np.float32)

    @cached_property
    def _tf_idf(self) -> tuple[TfidfTransformer, csr_array]:
        counts = vstack([self.term_holders, csr_array((1, len(self.grades)))]).T
        weighting = TfidfTransformer().fit(counts)
        return weighting, weighting.transform(counts)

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
            {"places": self.embeddings, "shares": self.shares},
        )
        return State.of(
            own=own,
            space=self.space.state(),
            term_holders=incidence_state(self.term_holders),
        )

    @classmethod
    def from_state(cls, state: State) -> Self:
        own = state.part("own")
        return cls(
            space=ImageSpace.from_state(state.part("space")),
            term_holders=incidence_from(state.part("term_holders"), len(own.arrays["shares"])),
            embeddings=own.arrays["places"],
            shares=own.arrays["shares"],
            **own.metadata,
        )


def _word_table(said: list[list[str]], shared: dict[str, float]) -> Floats:
    """Returns (reports, words): which common words each report has, the rarer weighing more."""
    common = sorted((gram for gram in shared if gram.isalnum()), key=shared.__getitem__)
    common = common[:_MOST_WORDS]
    weights = np.array([shared[word] ** 0.5 for word in common], np.float32)
    return np.array([unit(np.isin(common, text) * weights) for text in said], np.float32)


def _keyword_terms(example: Example) -> list[str]:
    found = (finding for keyword in example.keywords for finding in findings(keyword))
    return sorted({f"no {term}" if f.denied else term for f in found for term in f.terms})
