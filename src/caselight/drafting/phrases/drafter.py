"""A drafter that picks the shared phrases that agree best with similar cases' reports."""

from collections.abc import Sequence
from functools import cached_property
from itertools import islice
from typing import Self

import numpy as np

from caselight.domain.progress import Progress, silent
from caselight.domain.state import State
from caselight.drafting.base import Drafter, Example
from caselight.drafting.forecast import Forecast
from caselight.drafting.phrases.book import SLOT, Phrase, PhraseBook, subjects
from caselight.drafting.phrases.search import Candidate, Search
from caselight.text.conflicts import undermines
from caselight.text.negation import is_affirmed, reflects
from caselight.text.sentences import in_mid_sentence, listed
from caselight.text.words import is_unspaced, words

_MOST_CANDIDATES = 120
_AKIN = 0.5  # the cosine of two cases' keywords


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
        """Returns a draft for each example, searching from the `beams` most similar reports."""
        return [self._draft(example, beams) for example in examples]

    def _draft(self, example: Example, beams: int) -> str:
        weights = self.forecast.weights(example)
        expectation = self.forecast.expectation(weights)
        support = weights @ self.book.by_case
        if example.keywords and example.grade is None:
            # With no grade to go by, a mere look-alike may lend its frame but none of its findings.
            akin = weights * (self.forecast.keyword_likeness(example) >= _AKIN)
            frames = np.array([phrase.is_frame for phrase in self.book.phrases], bool)
            support = np.where(frames, support, akin @ self.book.by_case)
        phrases = (self.book.phrases[number] for number in np.flatnonzero(support))
        candidates = [self._candidate(p, example) for p in phrases if _is_open_to(p, example)]
        candidates.sort(key=lambda c: -expectation.agreement(c.words) / (len(c.words) + 5))
        fitting = (c for c in candidates if _fits_keywords(c, example.keywords))
        search = Search(list(islice(fitting, _MOST_CANDIDATES)), example.keywords, expectation)
        nearest = np.argsort(-weights, kind="stable")[:beams]
        starts = [
            {self.book.phrases[n] for n in self.book.by_case[[row]].indices} for row in nearest
        ]
        return search.prose(search.best(starts))

    def _candidate(self, phrase: Phrase, example: Example) -> Candidate:
        affirmed = [in_mid_sentence(k) for k in example.keywords if is_affirmed(k)]
        joiner = "，" if is_unspaced(phrase.text) else ", "
        text = joiner.join(phrase.clauses).replace(SLOT, listed(affirmed))
        topics = self._topics.intersection(subjects(phrase.clauses))
        says = frozenset(keyword for keyword in example.keywords if reflects(text, keyword))
        return Candidate(phrase, text, words(text), topics, says)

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


def _fits_keywords(candidate: Candidate, keywords: tuple[str, ...]) -> bool:
    """Whether a phrase neither contradicts the keywords nor adds a diagnosis that they omit."""
    given = ". ".join(keywords)
    foreign = (k for k in candidate.phrase.keywords if is_affirmed(k) and not reflects(given, k))
    if keywords and any(foreign):
        return False
    return not any(undermines(candidate.text, k) for k in keywords if k not in candidate.says)
