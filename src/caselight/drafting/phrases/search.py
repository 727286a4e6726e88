"""The search for the set of phrases that agrees best with what the report is expected to say."""

from dataclasses import dataclass

from caselight.drafting.agreement import Expectation
from caselight.drafting.phrases.book import Phrase
from caselight.text.conflicts import disagree
from caselight.text.negation import reflects
from caselight.text.sentences import as_sentence, as_text, has_verb
from caselight.text.words import words

_MOST_PHRASES = 20
_MOST_STEPS = 30


@dataclass(frozen=True)
class Candidate:
    """A phrase as it would stand in this case's draft."""

    phrase: Phrase
    text: str
    words: list[str]
    topics: frozenset[str]
    says: frozenset[str]
    """The doctor's keywords that it reflects."""


class Search:
    """Hill climbing over sets of phrases: each step adds one, in place of those it clashes with."""

    def __init__(
        self, candidates: list[Candidate], keywords: tuple[str, ...], expectation: Expectation
    ) -> None:
        self.candidates = sorted(candidates, key=lambda c: (c.phrase.leans, c.phrase.position))
        self.keywords, self.expectation = keywords, expectation
        self._scores: dict[frozenset[int], float] = {}
        self._clashes: dict[tuple[int, int], bool] = {}

    def best(self, reports: list[set[Phrase]]) -> frozenset[int]:
        """Returns the best set, climbing from nothing and from each of these reports' phrases."""
        starts = [frozenset[int](), *map(self._skeleton, reports)]
        return max(map(self._climb, starts), key=self._score)

    def _skeleton(self, report: set[Phrase]) -> frozenset[int]:
        own = [n for n, candidate in enumerate(self.candidates) if candidate.phrase in report]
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
        """Returns the keywords that the guard will add."""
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
