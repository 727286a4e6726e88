"""What BLEU misses: a wrong side, grade, negation, age or sex, and one text for many images."""

from collections import Counter
from collections.abc import Sequence, Set
from dataclasses import dataclass, field

from caselight.domain.record import Record
from caselight.findings.mention import Claim, Mention
from caselight.findings.reader import FindingReader
from caselight.findings.relations import opposes
from caselight.text.demographics import ages_in, contradicts_age, contradicts_sex, sexes_in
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


def against_inputs(case: Drafted, reader: FindingReader) -> dict[str, bool]:
    """Tells, for each of `FAULTS`, whether the draft goes against the record or keywords.

    The grade is held to the keywords, or where they give none to the reading's own.
    """
    draft, record, keywords = case.draft, case.record, case.keywords
    written = reader.prose(draft)
    typed = [mention for each in reader.keywords(keywords) for mention in each.mentions]
    return {
        "side": contradicts_side(draft, record.eye, keywords),
        "grade": _other_grade(written, typed, case.given_grade, reader),
        "negation": _contradicts(written, typed, reader),
        "age": contradicts_age(draft, record, keywords),
        "sex": contradicts_sex(draft, record, keywords),
    }


def against_reference(case: Drafted, reader: FindingReader) -> dict[str, bool]:
    """Tells, for each of `FAULTS`, whether draft and reference speak of it, and disagree.

    Where the reference names no grade, the case's true grade stands in.
    """
    draft, reference = case.draft, case.reference
    written, true = reader.prose(draft), reader.prose(reference)
    return {
        "side": _disagree(sides_in(draft), sides_in(reference)),
        "grade": _other_grade(written, true, case.true_grade, reader),
        "negation": _contradicts(written, true, reader),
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
    written: Sequence[Mention],
    given: Sequence[Mention],
    otherwise: str | None,
    reader: FindingReader,
) -> bool:
    def claims(mentions: Sequence[Mention]) -> list[Claim]:
        return [m.claims[s.key] for s in reader.scales[:1] for m in mentions if s.key in m.claims]

    telling = [claim for claim in claims(given) if claim.named] or claims(given)
    allowed = {grade for claim in telling for grade in claim.grades} or {otherwise} - {None}
    return bool(allowed) and any(not claim.grades & allowed for claim in claims(written))


def _contradicts(
    written: Sequence[Mention], given: Sequence[Mention], reader: FindingReader
) -> bool:
    """Keywords may be at odds with each other. A text that repeats both has added no fault."""
    repeated = {(mention.status, mention.terms) for mention in given}
    own = (mention for mention in written if (mention.status, mention.terms) not in repeated)
    return any(opposes(one, other, reader.terms) for one in own for other in given)
