"""A doctor's keywords, held against the record and the model's grade."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from caselight.domain.errors import InvalidValueError
from caselight.domain.record import Record
from caselight.domain.scale import Scale
from caselight.drafting.base import Example
from caselight.text.conflicts import rules_out
from caselight.text.demographics import PATIENT, ages_in, sexes_in, without_demographics
from caselight.text.grades import asserted_claims
from caselight.text.negation import contradicts
from caselight.text.sentences import mend
from caselight.text.sides import Side, sides_in, with_side, without_sides
from caselight.text.words import tidy, words

MOST_KEYWORDS = 40
LONGEST_KEYWORD = 400
FOLLOWS_YOUR_GRADE = "The draft follows your grade"


@dataclass(frozen=True)
class Settled:
    """What a draft must say."""

    keywords: tuple[str, ...]
    grade: str | None
    warnings: tuple[str, ...] = ()
    doubtful: frozenset[str] = frozenset()
    """The keywords that were at odds with the record."""
    nearest_grade: str | None = None
    """Where the keywords allow several grades but not the model's, the one next to it."""

    def applied_to(self, example: Example) -> Example:
        """The example as a drafter should see it."""
        grade = self.grade or self.nearest_grade
        return replace(example, keywords=self.keywords, grade=grade, report=None)


def settle(
    keywords: Sequence[str],
    record: Record,
    model_grade: str | None,
    chosen: str | None,
    scale: Scale | None,
) -> Settled:
    _check_limits(keywords)
    kept: dict[tuple[str, ...], str] = {}
    warnings: list[str] = []
    doubtful = set()
    for typed in filter(words, (mend(tidy(keyword)).rstrip(".。") for keyword in keywords)):
        # A list typed as "a, b, and c" leaves its "and" on the last keyword.
        keyword, faults = _held_to_record(re.sub(r"(?i)^and\b ?", "", typed), record)
        warnings += [f"The keyword '{typed}' {fault}" for fault in faults]
        if set(words(keyword)) - {PATIENT}:
            kept.setdefault(tuple(words(keyword)), keyword)
            doubtful |= {keyword} if faults else set()
    graded = settle_grade(tuple(kept.values()), model_grade, chosen, scale)
    warnings += [
        f"The keywords '{one}' and '{other}' contradict each other. Remove one."
        for one, other in combinations(graded.keywords, 2)
        if contradicts(one, [other])
    ]
    return replace(graded, warnings=(*warnings, *graded.warnings), doubtful=frozenset(doubtful))


def settle_grade(
    keywords: Sequence[str], model_grade: str | None, chosen: str | None, scale: Scale | None
) -> Settled:
    """The grade that the text follows: the chosen one, else the keywords', else the model's."""
    if scale is None:
        return Settled(tuple(keywords), chosen or model_grade)
    allowed = {scale.parse(chosen)} if chosen else set(scale.grades)
    kept, warnings = [], []
    for keyword in keywords:
        narrowed = allowed.intersection(
            *(claim.grades for claim in asserted_claims(keyword, scale))
        )
        if narrowed or not (scale.ordered or chosen):
            allowed = narrowed or allowed  # a patient may have two diagnoses, but not two degrees
            kept.append(keyword)
        elif chosen and scale.ordered:
            warnings.append(f"The keyword '{keyword}' was left out: you chose the grade {chosen}.")
        else:
            kept.append(keyword)
            warnings.append(f"The keyword '{keyword}' gives another grade than the rest. Check it.")
    if not scale.ordered and not chosen:
        named = {
            g
            for k in kept
            for claim in asserted_claims(k, scale)
            if claim.named
            for g in claim.grades
        }
        allowed |= named & {model_grade}
    if model_grade and len(allowed) == len(scale.grades):
        verdict = scale.wording.get(model_grade, "" if scale.ordered else model_grade)
        if finding := next((keyword for keyword in kept if rules_out(verdict, keyword)), None):
            warning = (
                f"The draft gives no grade: the model's ({model_grade}) rules out '{finding}'."
            )
            return Settled(tuple(kept), None, (*warnings, warning))
    if model_grade in allowed:
        return Settled(tuple(kept), model_grade, tuple(warnings))
    if model_grade is not None:
        yours = " or ".join(grade for grade in scale.grades if grade in allowed)
        warnings.append(
            f"{FOLLOWS_YOUR_GRADE} ({yours}). The model reads this image as {model_grade}."
        )
    if len(allowed) == 1:
        return Settled(tuple(kept), allowed.pop(), tuple(warnings))
    nearest = None
    if model_grade and scale.ordered:
        steps = {
            grade: abs(scale.rank(grade) - scale.rank(model_grade)) for grade in sorted(allowed)
        }
        nearest = min(steps, key=steps.__getitem__)
    return Settled(tuple(kept), None, tuple(warnings), nearest_grade=nearest)


def _check_limits(keywords: Sequence[str]) -> None:
    if len(keywords) > MOST_KEYWORDS:
        raise InvalidValueError(
            f"There are {len(keywords)} keywords, and a draft takes {MOST_KEYWORDS} at most. "
            "Keep the main findings."
        )
    for keyword in keywords:
        if len(keyword) > LONGEST_KEYWORD:
            raise InvalidValueError(
                f"The keyword '{keyword[:30]}…' has {len(keyword)} characters, and the limit is "
                f"{LONGEST_KEYWORD}. Give short phrases, with commas between them."
            )


def _held_to_record(keyword: str, record: Record) -> tuple[str, list[str]]:
    faults = []
    sides = sides_in(keyword) - {Side.BOTH}
    if record.eye and sides and Side(record.eye) not in sides:
        faults.append(
            f"names the {sides.pop()} side, but the record says {record.eye} eye. "
            "Check which eye this is."
        )
        keyword = without_sides(keyword)
    elif record.eye and sides_in(keyword) == {Side(record.eye)}:
        keyword = with_side(keyword, record.eye)
    wrong_age = record.age is not None and ages_in(keyword) - {record.age}
    wrong_sex = record.sex is not None and sexes_in(keyword) - {record.sex}
    if wrong_age:
        faults.append(f"gives another age than the record, which says {record.age}.")
    if wrong_sex:
        faults.append(f"gives another sex than the record, which says {record.sex}.")
    return (without_demographics(keyword) if wrong_age or wrong_sex else keyword), faults
