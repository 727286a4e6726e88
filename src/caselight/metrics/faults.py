"""What BLEU misses: a wrong side, grade, negation, age or sex, and one text for many images."""

from collections import Counter
from collections.abc import Sequence, Set
from dataclasses import dataclass, field

from caselight.domain.record import Record
from caselight.domain.scale import Scale
from caselight.text.demographics import ages_in, contradicts_age, contradicts_sex, sexes_in
from caselight.text.grades import claims
from caselight.text.negation import contradicts
from caselight.text.scoring import scoring_words
from caselight.text.sides import contradicts_side, sides_in

FAULTS = ("side", "grade", "negation", "age", "sex")


@dataclass(frozen=True, slots=True)
class Drafted:
    draft: str
    reference: str
    record: Record = field(default_factory=Record)
    keywords: tuple[str, ...] = ()
    given_grade: str | None = None
    true_grade: str | None = None


def against_inputs(case: Drafted, scale: Scale | None) -> dict[str, bool]:
    """Tells, for each of `FAULTS`, whether the draft goes against the record or keywords.

    The grade is held to the keywords, or where they give none to the reading's own.
    """
    draft, record, keywords = case.draft, case.record, case.keywords
    return {
        "side": contradicts_side(draft, record.eye, keywords),
        "grade": _other_grade(draft, keywords, case.given_grade, scale),
        "negation": contradicts(draft, keywords),
        "age": contradicts_age(draft, record, keywords),
        "sex": contradicts_sex(draft, record, keywords),
    }


def against_reference(case: Drafted, scale: Scale | None) -> dict[str, bool]:
    """Tells, for each of `FAULTS`, whether draft and reference speak of it, and disagree.

    Where the reference names no grade, the case's true grade stands in.
    """
    draft, reference = case.draft, case.reference
    return {
        "side": _disagree(sides_in(draft), sides_in(reference)),
        "grade": _other_grade(draft, [reference], case.true_grade, scale),
        "negation": contradicts(draft, [reference]),
        "age": _disagree(ages_in(draft), ages_in(reference)),
        "sex": _disagree(sexes_in(draft), sexes_in(reference)),
    }


def identical(drafts: Sequence[str]) -> list[bool]:
    """Tells, for each draft, whether another image got the same words."""
    words = [tuple(scoring_words(draft)) for draft in drafts]
    counts = Counter(words)
    return [counts[text] > 1 for text in words]


def _disagree(drafted: Set[object], written: Set[object]) -> bool:
    return bool(written and drafted - written)


def _other_grade(
    draft: str, statements: Sequence[str], otherwise: str | None, scale: Scale | None
) -> bool:
    if scale is None:
        return False
    stated = [claim for statement in statements for claim in claims(statement, scale)]
    telling = [claim for claim in stated if claim.named] or stated
    allowed = {grade for claim in telling for grade in claim.grades} or {otherwise} - {None}
    return bool(allowed) and any(not claim.grades & allowed for claim in claims(draft, scale))
