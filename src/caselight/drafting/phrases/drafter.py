"""A drafter that picks, of the statements with grounds, those that a report here would have."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from caselight.domain.progress import Progress, silent
from caselight.domain.state import State
from caselight.drafting.base import Drafter, Example
from caselight.drafting.forecast import Forecast
from caselight.drafting.phrases.book import SLOT, PhraseBook
from caselight.drafting.phrases.search import Candidate, Search
from caselight.text.sentences import in_mid_sentence, listed
from caselight.text.words import words

_MOST_CANDIDATES = 80
_MOST_TRIED = 400
_STARTS_PER_BEAM = 10
_MOST_LOOKED_UP, _TRIED_FOR_A_KEYWORD, _FOR_A_KEYWORD = 10, 25, 6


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
        """Returns a draft for each example. More `beams` start from more of the likely reports."""
        return [self._draft(example, beams) for example in examples]

    def _draft(self, example: Example, beams: int) -> str:
        weights = self.forecast.weights(example, self._by_image(example))
        likeliest = _best(self.book.by_case.weighted(weights) * self._sizes, _MOST_TRIED)
        found = [*islice(self._candidates(likeliest, example), _MOST_CANDIDATES)]
        for keyword in example.statements[:_MOST_LOOKED_UP]:
            akin = self.book.by_case.weighted(self.forecast.keyword_likeness([keyword]) ** 2)
            typical = self._candidates(
                _best(akin / (self._uses + 1), _TRIED_FOR_A_KEYWORD), example
            )
            found += islice((each for each in typical if each.admission.answers), _FOR_A_KEYWORD)
        candidates = list({candidate.text: candidate for candidate in found}.values())
        search = Search(candidates, example.brief, self.forecast.expectation(weights))
        rows = _best(weights, beams * _STARTS_PER_BEAM)
        return search.best(dict.fromkeys(self.forecast.reports[row] for row in rows), beams)

    def _by_image(self, example: Example) -> ArrayLike:
        """Returns how like each report's image this one is.

        With a grade only its findings count, so that equal assessments get the same draft.
        """
        return example.brief.resemblance if example.grade else self.forecast.image_likeness(example)

    def _candidates(self, numbers: list[int], example: Example) -> Iterator[Candidate]:
        filling = listed([in_mid_sentence(keyword) for keyword in example.affirmed])
        for phrase in (self.book.phrases[number] for number in numbers):
            if phrase.is_frame:
                is_open = bool(filling)
            else:
                is_open = example.grade is None or not {example.grade, ""}.isdisjoint(phrase.grades)
            text = phrase.text.replace(SLOT, filling)
            admission = example.brief.admit(text) if is_open else None
            if admission and (admission.answers or not (phrase.leans or phrase.is_frame)):
                yield Candidate(phrase, text, words(text), admission)

    @cached_property
    def _sizes(self) -> NDArray[np.float64]:
        """Returns a weight for each phrase, so that short ones do not crowd out all others."""
        return np.sqrt([len(words(" ".join(phrase.clauses))) for phrase in self.book.phrases])

    @cached_property
    def _uses(self) -> NDArray[np.int64]:
        return np.bincount(self.book.by_case.columns, minlength=len(self.book.phrases))

    def state(self) -> State:
        return State.of(book=self.book.state(), forecast=self.forecast.state())

    @classmethod
    def from_state(cls, state: State) -> Self:
        drafter = cls()
        drafter.book = PhraseBook.from_state(state.part("book"))
        drafter.forecast = Forecast.from_state(state.part("forecast"))
        return drafter


def _best(scores: NDArray[np.floating], most: int) -> list[int]:
    """Returns the places of the highest scores above zero."""
    best: list[int] = np.argsort(-scores, kind="stable")[
        : min(most, np.count_nonzero(scores))
    ].tolist()
    return best
