"""The one step after any drafter. It keeps the statements that have grounds, and adds the rest.

Nothing is ever reworded: a statement stands whole, or up to a comma, or not at all.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from operator import itemgetter
from statistics import mean

import numpy as np
from numpy.typing import NDArray

from caselight.assessment.points import Point
from caselight.domain.reading import Ground, Sentence
from caselight.drafting.base import Admission, Brief, Example
from caselight.drafting.grounds import Grounds
from caselight.drafting.preparation import ANY_EYE
from caselight.drafting.sharing import SharedWording
from caselight.text.demographics import has_skin_colour, sexes_in, without_demographics
from caselight.text.details import has_detail
from caselight.text.names import introduces_person
from caselight.text.sentences import (
    as_sentence,
    as_text,
    chains,
    is_finished,
    joined,
    sentences,
    without_joiner,
)
from caselight.text.sides import Side, has_fixed_side, sides_in, with_side, without_sides
from caselight.text.words import words

_GRADES = 2.0
"""Where the grades stand in a draft whose other statements lie from 0 to 1."""
CasesBehind = Callable[[str], tuple[int, ...]]
"""The cases that a sentence came from."""
# One draft after another asks about the same phrases.
_remembered = lru_cache(maxsize=20_000)
_is_finished, _sides_in = _remembered(is_finished), _remembered(sides_in)
_without_sides = _remembered(without_sides)


@dataclass
class Guard(Brief):
    """The guard of one draft. A drafter may ask it beforehand what it would let through."""

    grounds: Grounds
    wording: SharedWording
    example: Example
    is_of_eyes: bool
    _admitted: dict[str, Admission | None] = field(default_factory=dict)

    @property
    def points(self) -> list[str]:
        return [point.sentence.text for point in self.grounds.points]

    @property
    def resemblance(self) -> NDArray[np.float64] | float:
        usage, seen = self.grounds.usage, self.grounds.seen
        return usage.affirmed.total([usage.numbers[t] for t in seen]) / len(seen) if seen else 0.0

    def admit(self, statement: str) -> Admission | None:
        if statement not in self._admitted:
            passes = _is_finished(statement) and self._is_nobodys(statement)
            if passes and not self.is_of_eyes:  # an eye's side is set right, but no other can be
                passes = _sides_in(statement) <= self._given_sides
            sideless = _without_sides(statement) if self.is_of_eyes and passes else statement
            self._admitted[statement] = self.grounds.admit(sideless) if passes else None
        return self._admitted[statement]

    def clash(self, one: Admission, other: Admission) -> bool:
        return self.grounds.clash(one, other)

    def completed(self, text: str) -> str:
        return as_text(sentence.text for sentence in self.hold(text, lambda _: ()))

    def hold(self, text: str, cases: CasesBehind) -> list[Sentence]:
        """Returns what stands of a drafter's text, and then each point that it has not made."""
        kept: list[Admission] = []
        held = []
        for sentence in sentences(text):
            start = len(kept)
            if passed := [*self._passing(without_demographics(sentence), kept)]:
                held.append(self._sentence(passed, kept[start:], cases))
        made = {number for each in kept for number in each.made}
        placed = [
            (_GRADES if sentence.ground is Ground.GRADE else (at + 0.5) / len(held), sentence)
            for at, sentence in enumerate(held)
        ]
        unmade = (point for number, point in enumerate(self.grounds.points) if number not in made)
        placed += [(self._place(point, bool(held)), point.sentence) for point in unmade]
        return [sentence for _, sentence in sorted(placed, key=itemgetter(0))]

    def _place(self, point: Point, has_prose: bool) -> float:
        """Returns where the clinic speaks of a point. The grades and the plan come last."""
        if point.scale or point.is_plan:
            return _GRADES + point.is_plan
        places = self.grounds.usage.places if has_prose else {}
        terms = (term for each in point.mentions for term in each.terms - each.details)
        return mean([places[term] for term in terms if term in places] or [1])

    def _passing(self, sentence: str, kept: list[Admission]) -> Iterator[str]:
        for chain in chains(sentence):
            for length in range(len(chain), 0, -1):
                admission = self.admit(statement := joined(chain[:length]))
                if admission and not any(self.clash(admission, earlier) for earlier in kept):
                    kept.append(admission)
                    yield statement
                    break

    def _sentence(self, parts: list[str], said: list[Admission], cases: CasesBehind) -> Sentence:
        text, eye = joined([without_joiner(parts[0]), *parts[1:]]), self.example.record.eye
        if self.is_of_eyes:
            text = with_side(text, eye) if eye else without_sides(text)
        made = [self.grounds.points[n].sentence for each in said for n in each.answers]
        is_guess = any(each.is_guess for each in said)
        ground = Ground.GRADE if made and not is_guess else Ground.CASES
        if any(point.ground is Ground.KEYWORD for point in made):
            ground = Ground.KEYWORD
        is_marked = is_guess or any(point.check for point in made)
        return Sentence(as_sentence([text]), ground, cases(text) if is_guess else (), is_marked)

    def _is_nobodys(self, statement: str) -> bool:
        """Tells whether it is the clinic's common wording, with no trace of one patient."""
        borrowed = [statement]
        for keyword in self.example.keywords:
            borrowed = [piece for each in borrowed for piece in _around(each, keyword)]
        if self.is_of_eyes:
            borrowed = [with_side(each, ANY_EYE) if _sides_in(each) else each for each in borrowed]
        own = self._own_words
        return not any(
            _is_personal(piece)
            or not self.wording.has(piece, own)
            or self.wording.is_foreign(piece, self.example, own)
            for piece in borrowed
        )

    @cached_property
    def _own_words(self) -> set[str]:
        return {"and", *(word for keyword in self.example.keywords for word in words(keyword))}

    @cached_property
    def _given_sides(self) -> set[Side]:
        return {Side.BOTH, *sides_in(joined(self.example.keywords))}


def _around(text: str, keyword: str) -> list[str]:
    start = text.casefold().find(keyword.casefold())
    return [text] if start < 0 else [text[:start], text[start + len(keyword) :]]


@_remembered
def _is_personal(text: str) -> bool:
    signs = has_detail, introduces_person, has_fixed_side, has_skin_colour, sexes_in
    return any(found(text) for found in signs)
