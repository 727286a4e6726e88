"""What a new case's report is likely to say, from the reports of cases like it."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from caselight.domain.state import State
from caselight.drafting.agreement import Expectation, SharedGrams, grams
from caselight.drafting.base import Example
from caselight.drafting.incidence import Incidence
from caselight.drafting.sharing import patient_of, shared_by_several
from caselight.drafting.similarity import Floats, ImageSpace, unit
from caselight.findings.mention import Statement
from caselight.text.words import words

# Chosen by cross-validation, by patient, on a small graded library and a large captioned one.
_IMAGE_DIMENSIONS, _WORDING_DIMENSIONS = 256, 64
_NEIGHBOURS = 600
_NEIGHBOURS_WORDS = 12_000
"""Fewer long reports are weighed, so that a draft takes no longer for them."""
_SHARPNESS = 3.0
_TELLS_ENOUGH = 0.1
_CASES_EACH = 5
_MOST_WORDS = 500
_GAP = "_"


@dataclass(frozen=True)
class Forecast:
    """The cases that were learnt from, to be weighted by how like a new one each is."""

    space: ImageSpace
    embeddings: Floats
    """They are the shorter, the less this library's images tell of its reports."""
    grades: list[str | None]
    terms: list[str]
    """The keywords' terms. A denied one is another term than the affirmed one."""
    term_holders: Incidence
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
        reports_with = Counter(chain.from_iterable(held))
        rarities = {
            gram: round((1 - math.log(reports_with[gram], len(examples) + 1)) ** 2, 4)
            for gram in shared_by_several(held, examples)
        }
        space = ImageSpace.learn(
            examples, min(_IMAGE_DIMENSIONS, max(8, len(examples) // _CASES_EACH))
        )
        space, telling = space.turned_to(examples, _word_table(said, rarities), _WORDING_DIMENSIONS)
        holders: dict[str, list[int]] = {}
        for row, example in enumerate(examples):
            for term in _keyword_terms(example.statements):
                holders.setdefault(term, []).append(row)
        patients = [patient_of(example, row) for row, example in enumerate(examples)]
        images = Counter(patients)
        return cls(
            space,
            space.embed_all(examples) * np.float32(np.clip(telling / _TELLS_ENOUGH, 0, 1)),
            [example.grade for example in examples],
            list(holders),
            Incidence.of(holders.values(), len(examples)),
            [" ".join(word if word in rarities else _GAP for word in text) for text in said],
            rarities,
            np.array([images[patient] ** -0.5 for patient in patients], np.float32),
        )

    def image_likeness(self, example: Example) -> Floats:
        return self.embeddings @ self.space.embed(example)

    def weights(self, example: Example, by_image: ArrayLike) -> Floats:
        """Returns a weight for each case that was learnt from. They sum to 1, and most are 0."""
        likeness = self.keyword_likeness(example.statements) + np.asarray(by_image, np.float32)
        if example.grade:
            likeness += self._grades == example.grade
        nearest = np.argsort(likeness, kind="stable")[::-1][:_NEIGHBOURS]  # of equals, the latest
        lengths = np.array([self.reports[row].count(" ") + 1 for row in nearest.tolist()])
        nearest = nearest[np.cumsum(lengths) - lengths < _NEIGHBOURS_WORDS]
        weights = np.zeros_like(likeness)
        weights[nearest] = np.exp(_SHARPNESS * (likeness[nearest] - likeness.max()))
        weights *= self.shares
        return np.asarray(weights / weights.sum(), np.float32)

    def expectation(self, weights: Floats) -> Expectation:
        rows = np.flatnonzero(weights)
        return Expectation([self.reports[row] for row in rows], weights[rows], self._grams)

    def keyword_likeness(self, keywords: Sequence[Statement]) -> Floats:
        """Returns for each case the cosine of its keywords' TF-IDF vector and that of these."""
        rarities, lengths = self._tf_idf
        terms = _keyword_terms(keywords)
        known = [self._terms[term] for term in terms if term in self._terms]
        unknown = (len(terms) - len(known)) * (math.log(len(lengths) + 1) + 1) ** 2
        length = math.sqrt(rarities[known].sum() + unknown) + 1e-9
        shared = self.term_holders.total(known, rarities[known])
        return np.asarray(shared / lengths / length, np.float32)

    @cached_property
    def _tf_idf(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Returns each term's squared inverse document frequency, and each case's length."""
        cases = len(self.grades)
        rarities = (np.log((cases + 1) / (self.term_holders.sizes + 1)) + 1) ** 2
        return rarities, np.sqrt(self.term_holders.weighted(rarities)) + 1e-9

    @cached_property
    def _grades(self) -> NDArray[np.object_]:
        return np.array(self.grades, object)

    @cached_property
    def _grams(self) -> SharedGrams:
        return SharedGrams(self.rarities)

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
            term_holders=self.term_holders.state(),
        )

    @classmethod
    def from_state(cls, state: State) -> Self:
        own = state.part("own")
        return cls(
            space=ImageSpace.from_state(state.part("space")),
            term_holders=Incidence.from_state(
                state.part("term_holders"), len(own.arrays["shares"])
            ),
            embeddings=own.arrays["places"],
            shares=own.arrays["shares"],
            **own.metadata,
        )


def _word_table(said: list[list[str]], shared: dict[str, float]) -> Floats:
    """Returns (reports, words): which common words each report has, the rarer weighing more."""
    common = sorted((gram for gram in shared if gram.isalnum()), key=shared.__getitem__)
    common = common[:_MOST_WORDS]
    weights = np.array([shared[word] ** 0.5 for word in common], np.float32)
    columns = {word: column for column, word in enumerate(common)}
    table = np.zeros((len(said), len(common)), np.float32)
    for row, text in enumerate(said):
        table[row, [columns[word] for word in text if word in columns]] = 1
    return unit(table * weights)


def _keyword_terms(keywords: Sequence[Statement]) -> list[str]:
    mentions = (mention for statement in keywords for mention in statement.mentions)
    return sorted(
        {
            term if mention.status == "present" else f"no {term}"
            for mention in mentions
            for term in mention.terms or [""]
        }
    )
