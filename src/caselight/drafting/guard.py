"""The one step after any drafter: it holds the text to the record, the keywords and the grade.

It only takes away from what a drafter wrote, and adds nothing but what is known.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from caselight.domain.reading import Draft, Ground, Sentence
from caselight.domain.scale import Scale
from caselight.drafting.base import Example
from caselight.drafting.habits import Habits
from caselight.drafting.keywords import Settled
from caselight.drafting.preparation import ANY_EYE, fits_grade, kept_clauses
from caselight.drafting.sharing import SharedWording
from caselight.drafting.statements import Statements
from caselight.text.conflicts import disagree, undermines
from caselight.text.demographics import PATIENT, has_skin_colour, sexes_in, without_demographics
from caselight.text.details import has_detail, without_asides
from caselight.text.grades import beyond_grade, claims
from caselight.text.names import introduces_person
from caselight.text.negation import contradicts, reflects, topics
from caselight.text.sentences import (
    as_sentence,
    as_text,
    is_dependent,
    is_finished,
    listed,
    sentences,
)
from caselight.text.sides import has_fixed_side, with_side, without_sides
from caselight.text.words import UNSPACED, terms, words

CasesBehind = Callable[[str], tuple[int, ...]]
"""The cases that a sentence came from."""


@dataclass(frozen=True)
class Guard:
    wording: SharedWording
    habits: Habits
    scale: Scale | None

    def hold(self, text: str, example: Example, settled: Settled, cases: CasesBehind) -> Draft:
        """`settled` has the keywords and the grade that count; `example` has the record."""
        example = replace(example, keywords=settled.keywords, grade=settled.grade)
        sieve = _Sieve(self, example, _Masks(settled.keywords))
        borrowed = [
            _grounded(sentence, settled, self.scale, cases)
            for sentence in map(sieve.sift, sentences(sieve.masks.hide(text)))
            if sentence
        ]
        whole = Statements(example.record, settled, self.habits, self.scale).complete(borrowed)
        return Draft(as_text(sentence.text for sentence in whole), tuple(whole), settled.warnings)


class _Masks:
    """Hides the doctor's keywords from the checks and rewritings, which are for borrowed words."""

    def __init__(self, keywords: tuple[str, ...]) -> None:
        longest_first = sorted(keywords, key=len, reverse=True)
        self.keywords = {f"xq{'x' * place}q": k for place, k in enumerate(longest_first)}
        self._found: dict[str, str] = {}

    def hide(self, text: str) -> str:
        for mask, keyword in self.keywords.items():
            letter = rf"[^\W{UNSPACED}]"
            if found := re.search(rf"(?<!{letter}){re.escape(keyword)}(?!{letter})", text, re.I):
                self._found[mask] = found[0]
                text = found.re.sub(mask, text)
        return text

    def show(self, text: str) -> str:
        return re.sub("xqx*q", lambda mask: self._found.get(mask[0], ""), text)


@dataclass
class _Sieve:
    """Passes one draft's clauses, each in the light of those that passed before it."""

    guard: Guard
    example: Example
    masks: _Masks
    said: list[str] = field(default_factory=list)

    def sift(self, sentence: str) -> str | None:
        kept = kept_clauses(without_demographics(sentence), self._passes)
        return as_sentence(map(self._final, kept)) if kept else None

    def _passes(self, clause: str) -> bool:
        final = self._final(clause)
        passes = (
            is_finished(final)
            and self._is_nobodys(clause)
            and self._fits_the_grade(final)
            and self._fits_the_keywords(final)
            and self._adds_to_the_draft(final)
        )
        if passes:
            self.said.append(final)
        return passes

    def _final(self, clause: str) -> str:
        eye = self.example.record.eye
        return self.masks.show(with_side(clause, eye) if eye else without_sides(clause))

    def _is_nobodys(self, clause: str) -> bool:
        """Whether it is the clinic's common wording, with no trace of one patient."""
        personal = (has_detail, introduces_person, has_fixed_side, has_skin_colour, sexes_in)
        own = {*self.masks.keywords, *words(listed(list(self.example.keywords)))}
        as_learnt = with_side(clause, ANY_EYE)
        return (
            not any(found(clause) for found in personal)
            and self.guard.wording.has(as_learnt, own)
            and not self.guard.wording.is_foreign(as_learnt, self.example, own)
        )

    def _fits_the_grade(self, final: str) -> bool:
        keywords, grade, scale = self.example.keywords, self.example.grade, self.guard.scale
        if scale is None or not (grade or keywords):
            return True
        given = {claim for keyword in keywords for claim in claims(keyword, scale)}
        diagnosis = scale.wording.get(grade or "", "").partition(":")[0]
        if claims(final, scale):
            return fits_grade(final, grade, scale) or set(claims(final, scale)) <= given
        return not undermines(final, diagnosis)

    def _fits_the_keywords(self, final: str) -> bool:
        """A keyword that the clause does not say in full will follow, in the doctor's words."""
        return not contradicts(final, self.example.keywords) and not any(
            undermines(final, keyword)
            or reflects(keyword, final)
            or reflects(final, without_asides(keyword))
            for keyword in self.example.keywords
            if not reflects(final, keyword)
        )

    def _adds_to_the_draft(self, final: str) -> bool:
        if not terms(without_sides(final).replace(PATIENT, "")):
            return False
        scale = self.guard.scale
        if scale and scale.ordered and claims(final, scale):
            return not any(claims(earlier, scale) for earlier in self.said)
        if is_dependent(final) and self.said:  # "with blurred edges" is about its own subject
            return not reflects(self.said[-1], final)
        return not any(
            reflects(clause, final) or (disagree(clause, final) and not is_dependent(clause))
            for clause in self.said
        )


def _grounded(text: str, settled: Settled, scale: Scale | None, cases: CasesBehind) -> Sentence:
    keywords = [keyword for keyword in settled.keywords if reflects(text, keyword)]
    graded = bool(scale and settled.grade and claims(text, scale))
    plain = without_sides(text)
    beyond = beyond_grade(plain, scale) if scale and graded else topics(plain)
    beyond = beyond.difference(*map(topics, keywords))
    doubtful = not settled.doubtful.isdisjoint(keywords)
    if keywords:
        return Sentence(
            text, Ground.KEYWORD, cases(text) if beyond else (), doubtful or bool(beyond)
        )
    if graded and not beyond:
        return Sentence(text, Ground.GRADE)
    return Sentence(text, Ground.CASES, cases(text), check=True)
