"""Picks the shared phrases that together agree best with the reports of similar cases."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from caselight.domain.progress import Progress, silent
from caselight.domain.state import State
from caselight.drafting.agreement import Expectation
from caselight.drafting.base import Drafter, Example
from caselight.drafting.forecast import Forecast
from caselight.drafting.phrases.book import SLOT, Phrase, PhraseBook
from caselight.text.conflicts import disagree, undermines
from caselight.text.negation import is_affirmed, reflects
from caselight.text.sentences import (
    as_sentence,
    as_text,
    has_verb,
    in_mid_sentence,
    listed,
    subject,
)
from caselight.text.words import is_unspaced, terms, words

CANDIDATES = 120
STARTS = 1
_MOST_PHRASES = 12
_MOST_STEPS = 30


@dataclass(frozen=True)
class _Candidate:
    """A phrase as it would stand in this case's draft."""

    phrase: Phrase
    text: str
    words: list[str]
    topics: frozenset[str]
    says: frozenset[str]
    """The doctor's keywords that it reflects."""


class PhraseDrafter(Drafter):
    book: PhraseBook
    forecast: Forecast

    def fit(
        self, train: Sequence[Example], valid: Sequence[Example], progress: Progress = silent
    ) -> Self:
        reported = [example for example in train if example.report]
        progress("Learning the clinic's wording", 0, 1)
        self.book = PhraseBook.learn(reported)
        self.forecast = Forecast.learn(reported)
        progress("Learning the clinic's wording", 1, 1)
        return self

    def draft(self, examples: Sequence[Example], beams: int = 3) -> list[str]:
        """`beams` is the number of starting points for the search."""
        return [self._draft(example, beams) for example in examples]

    def _draft(self, example: Example, beams: int) -> str:
        weights = self.forecast.weights(example)
        expectation = self.forecast.expectation(weights)
        support = self.book.by_case.totals(weights, len(self.book.phrases))
        phrases = (self.book.phrases[number] for number in np.flatnonzero(support))
        candidates = [self._candidate(p, example) for p in phrases if _is_open_to(p, example)]
        candidates.sort(key=lambda c: -expectation.agreement(c.words) / (len(c.words) + 5))
        fitting = (c for c in candidates if _fits_keywords(c, example.keywords))
        search = _Search(
            [c for _, c in zip(range(CANDIDATES), fitting, strict=False)],
            example.keywords,
            expectation,
        )
        nearest = np.argsort(-weights, kind="stable")[: STARTS * beams]
        starts = [[self.book.phrases[n] for n in self.book.by_case[row]] for row in nearest]
        return search.prose(search.best(starts))

    def _candidate(self, phrase: Phrase, example: Example) -> _Candidate:
        affirmed = [in_mid_sentence(k) for k in example.keywords if is_affirmed(k)]
        joiner = "，" if is_unspaced(phrase.text) else ", "
        text = joiner.join(phrase.clauses).replace(SLOT, listed(affirmed))
        topics = self._topics.intersection(terms(subject(phrase.clauses[0])))
        says = frozenset(keyword for keyword in example.keywords if reflects(text, keyword))
        return _Candidate(phrase, text, words(text), topics, says)

    @cached_property
    def _topics(self) -> frozenset[str]:
        return frozenset(self.book.topics)

    def state(self) -> State:
        return State.of(book=self.book.state(), forecast=self.forecast.state())

    @classmethod
    def from_state(cls, state: State) -> Self:
        drafter = cls()
        drafter.book = PhraseBook.from_state(state.part("book"))
        drafter.forecast = Forecast.from_state(state.part("forecast"))
        return drafter


def _is_open_to(phrase: Phrase, example: Example) -> bool:
    if phrase.is_frame:
        return any(map(is_affirmed, example.keywords))
    return example.grade is None or not {example.grade, ""}.isdisjoint(phrase.grades)


def _fits_keywords(candidate: _Candidate, keywords: tuple[str, ...]) -> bool:
    """A doctor who gave keywords would have named another case's diagnosis if it were there."""
    given = ". ".join(keywords)
    foreign = (k for k in candidate.phrase.keywords if is_affirmed(k) and not reflects(given, k))
    if keywords and any(foreign):
        return False
    return not any(undermines(candidate.text, k) for k in keywords if k not in candidate.says)


class _Search:
    """Hill climbing over sets of phrases: each step adds one, in place of those it clashes with."""

    def __init__(
        self, candidates: list[_Candidate], keywords: tuple[str, ...], expectation: Expectation
    ) -> None:
        self.candidates = sorted(candidates, key=lambda c: (c.phrase.leans, c.phrase.position))
        self.keywords, self.expectation = keywords, expectation
        self._scores: dict[frozenset[int], float] = {}
        self._clashes: dict[tuple[int, int], bool] = {}

    def best(self, reports: list[list[Phrase]]) -> frozenset[int]:
        """Climbs from nothing, and from the phrases of each of these reports."""
        starts = [frozenset[int](), *map(self._skeleton, reports)]
        return max(map(self._climb, starts), key=self._score)

    def _skeleton(self, report: list[Phrase]) -> frozenset[int]:
        own = [n for n, candidate in enumerate(self.candidates) if candidate.phrase in set(report)]
        chosen: list[int] = []
        for new in sorted(own, key=lambda n: -len(self.candidates[n].words)):
            if not any(self._clash(old, new) for old in chosen):
                chosen.append(new)
        return frozenset(chosen)

    def prose(self, chosen: frozenset[int]) -> str:
        found: list[list[str]] = []
        for number in sorted(chosen):
            candidate = self.candidates[number]
            runs_on = candidate.phrase.opens < 0.5 and not has_verb(candidate.text)
            if found and (runs_on or candidate.phrase.leans):
                found[-1].append(candidate.text)
            else:
                found.append([candidate.text])
        return as_text(map(as_sentence, found))

    def _climb(self, chosen: frozenset[int]) -> frozenset[int]:
        for _ in range(_MOST_STEPS):
            moves = [chosen - {number} for number in sorted(chosen) if len(chosen) > 1]
            moves += [
                frozenset([new, *(old for old in chosen if not self._clash(old, new))])
                for new in range(len(self.candidates))
                if new not in chosen
            ]
            best = max(moves, key=self._score, default=chosen)
            if self._score(best) <= self._score(chosen):
                break
            chosen = best
        return chosen

    def _score(self, chosen: frozenset[int]) -> float:
        if chosen not in self._scores:
            parts = [self.candidates[number] for number in sorted(chosen)]
            said = [word for part in parts for word in part.words]
            said += words(" ".join(self._unsaid(chosen)))
            stands = 0 < len(parts) <= _MOST_PHRASES and not parts[0].phrase.leans
            self._scores[chosen] = self.expectation.agreement(said) if stands else 0.0
        return self._scores[chosen]

    def _unsaid(self, chosen: frozenset[int]) -> list[str]:
        said = {keyword for number in chosen for keyword in self.candidates[number].says}
        return [keyword for keyword in self.keywords if keyword not in said]

    def _clash(self, first: int, second: int) -> bool:
        if (first, second) not in self._clashes:
            one, other = self.candidates[first], self.candidates[second]
            self._clashes[first, second] = self._clashes[second, first] = bool(
                one.topics & other.topics
                or one.says & other.says
                or one.phrase.position == other.phrase.position == 0
                or (one.phrase.leans and other.phrase.leans)
                or reflects(one.text, other.text)
                or reflects(other.text, one.text)
                or disagree(one.text, other.text)
            )
        return self._clashes[first, second]
