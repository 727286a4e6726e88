"""The search for the statements that agree best with what the report is expected to say."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from caselight.drafting.agreement import Expectation
from caselight.drafting.base import Admission, Brief
from caselight.drafting.phrases.book import Phrase
from caselight.text.sentences import as_sentence, as_text, has_verb
from caselight.text.words import words

_MOST_STEPS = 20
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Candidate:
    """A phrase as it would stand in this case's draft."""

    phrase: Phrase
    text: str
    words: list[str]
    admission: Admission


class Search:
    """Hill climbing over sets of phrases: each step adds one, in place of those it clashes with.

    All steps are scored at once, and only roughly. The few sets that remain are scored exactly.
    """

    def __init__(self, candidates: list[Candidate], brief: Brief, expectation: Expectation) -> None:
        self.candidates = sorted(candidates, key=lambda c: (c.phrase.leans, c.phrase.position))
        self.expectation = expectation
        self._scores: dict[tuple[int, ...], float] = {}
        self._points = [words(point) for point in brief.points]
        self._roughly = expectation.of_parts([*(c.words for c in self.candidates), *self._points])
        self._spaced = [f" {' '.join(c.words)} " for c in self.candidates]
        self._leans = np.array([c.phrase.leans for c in self.candidates], bool)
        self._makes = np.zeros((len(candidates), len(self._points)), np.float32)
        self._clashes = np.eye(len(candidates), dtype=bool)
        for number, one in enumerate(self.candidates):
            self._makes[number, list(one.admission.made)] = 1
            clashes = [brief.clash(one.admission, c.admission) for c in self.candidates[:number]]
            self._clashes[number, :number] = clashes
        opens = np.array([c.phrase.position == 0 for c in self.candidates], bool)
        self._clashes |= self._clashes.T | np.outer(opens, opens)
        self._clashes |= np.outer(self._leans, self._leans)

    def best(self, reports: Iterable[str], beams: int) -> str:
        """Returns the best prose: what stands of one of these reports, or a climb from there."""
        if not self.candidates:
            return ""
        skeletons = dict.fromkeys(map(self._skeleton, reports))
        drafts = self._best_first([list(each) for each in skeletons])
        for start in [[], *drafts[:beams]]:
            climbed = np.flatnonzero(self._climb(np.isin(range(len(self.candidates)), start)))
            drafts.append(climbed.tolist())
            drafts.append(self._in_order_of(start, climbed.tolist()))
        return self._prose(self._polished(self._best_first(drafts)[0]))

    def _polished(self, chosen: list[int]) -> list[int]:
        """Returns it with each phrase in turn exchanged for a rival, or moved, where that gains."""
        for old in chosen.copy():
            if old not in chosen:
                continue
            at, rest = chosen.index(old), [n for n in chosen if n != old]
            rivals = np.flatnonzero(self._clashes[old] & ~self._clashes[rest].any(axis=0)).tolist()
            options = [
                [*rest[:at], new, *rest[at:]]
                for new in rivals
                if self._leans[new] == self._leans[old]
            ]
            options += [[*rest[:to], old, *rest[to:]] for to in range(len(rest) + 1)]
            chosen = self._best_first([chosen, *options])[0]
        return chosen

    def _skeleton(self, report: str) -> tuple[int, ...]:
        """Returns the candidates that a report has, in its order."""
        places = [*map(f" {report} ".find, self._spaced)]
        own = [number for number, place in enumerate(places) if place >= 0]
        chosen: list[int] = []
        for new in sorted(own, key=lambda n: -len(self.candidates[n].words)):
            if not self._clashes[new, chosen].any():
                chosen.append(new)
        return tuple(sorted(chosen, key=lambda n: (self._leans[n], places[n])))

    def _in_order_of(self, start: list[int], chosen: list[int]) -> list[int]:
        """Returns the chosen, with those that the report had in the order that it had them."""
        kept = iter([number for number in start if number in chosen])
        return [next(kept) if number in start else number for number in chosen]

    def _climb(self, chosen: Mask) -> Mask:
        each = np.eye(len(chosen), dtype=bool)
        for _ in range(_MOST_STEPS):
            moves = np.vstack([chosen, (chosen & ~self._clashes) | (each & ~chosen)])
            stands = (moves & ~self._leans).any(axis=1) | ~moves.any(axis=1)
            scores = self._roughly(np.hstack([moves, moves @ self._makes == 0]))
            if not (best := int(np.argmax(scores * stands))):
                break
            chosen = moves[best]
        return chosen

    def _best_first(self, drafts: list[list[int]]) -> list[list[int]]:
        new = [each for each in dict.fromkeys(map(tuple, drafts)) if each not in self._scores]
        if new := [each for each in new if not self._leans_on_nothing(each)]:
            scores = self.expectation.agreements([self._completed(each) for each in new])
            self._scores.update(zip(new, scores.tolist(), strict=True))
        return sorted(drafts, key=lambda each: -self._scores.get(tuple(each), -1))

    def _leans_on_nothing(self, chosen: Sequence[int]) -> bool:
        return any(self._leans[n] for n in (*chosen[:1], *chosen[:-1]))

    def _completed(self, chosen: Sequence[int]) -> list[str]:
        """Returns the words of these candidates, and then those of the points that they leave."""
        kept = [self.candidates[n] for n in chosen]
        made = {point for each in kept for point in each.admission.made}
        unmade = (point for n, point in enumerate(self._points) if n not in made)
        return [*chain(*(each.words for each in kept), *unmade)]

    def _prose(self, chosen: list[int]) -> str:
        found: list[list[str]] = []
        for candidate in (self.candidates[number] for number in chosen):
            runs_on = candidate.phrase.opens < 0.5 and not has_verb(candidate.text)
            if found and (candidate.phrase.leans or (runs_on and not has_verb(found[-1][0]))):
                found[-1].append(candidate.text)
            else:
                found.append([candidate.text])
        return as_text(map(as_sentence, found))
