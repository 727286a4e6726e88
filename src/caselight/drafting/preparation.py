"""Reports made fit to learn from: one eye, nobody's details, and no grade but the case's own."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

from caselight.domain.protocol import Protocol
from caselight.domain.record import Eye, Record
from caselight.drafting.base import Example
from caselight.findings.keywords import LONGEST_KEYWORD, MOST_KEYWORDS
from caselight.findings.reader import FindingReader, reader_of
from caselight.text.demographics import PATIENT, without_demographics
from caselight.text.details import has_detail, has_history, without_asides
from caselight.text.names import Names, has_own_name, introduces_person
from caselight.text.sentences import (
    LONGEST_SENTENCE,
    as_sentence,
    as_text,
    clauses,
    is_dependent,
    sentences,
    whole_clauses,
    without_joiner,
)
from caselight.text.sides import has_fixed_side, own_part, sides_in, with_side, without_sides
from caselight.text.words import is_unspaced, terms, tidy

LONGEST_REPORT = 5_000
"""The number of characters past which a report is not learnt from."""
ANY_EYE = Eye.RIGHT
"""The eye that all reports are learnt as, so that they share wording. The guard sets it right."""
_NOBODY = Record()
_NOTES = {
    "split_by_eye": "Reports about both eyes, of which only the case's own part was learnt: {}.",
    "left_out_for_eye": "Reports left out because no part could be tied to the case's eye: {}. "
    "Give those cases their eye to learn from them.",
    "left_out_for_details": "Reports left out because each sentence had a name, date, measurement, "
    "history or another grade: {}.",
}


@dataclass(frozen=True)
class Prepared:
    examples: list[Example]
    """Every example, in order. Its report is None if nothing of it can be used."""
    originals: list[str]
    """The reports as they were written."""
    names: Names
    counts: dict[str, int]

    @property
    def notes(self) -> list[str]:
        return [note.format(self.counts[key]) for key, note in _NOTES.items() if self.counts[key]]


def prepare(examples: Sequence[Example], protocol: Protocol) -> Prepared:
    reader = reader_of(protocol)
    examples = [replace(e, keywords=few_keywords(e.keywords)) for e in examples]
    reports = [_within_limits(example.report or "") for example in examples]
    keywords = [tidy(keyword) for example in examples for keyword in example.keywords]
    names = Names.learn((example.record for example in examples), [*reports, *keywords])
    counts = Counter(reports=0, split_by_eye=0, left_out_for_eye=0, left_out_for_details=0)
    prepared = []
    # Reports repeat their sentences, and cases their keywords.
    reusable, has_name = cache(partial(_reusable, names, reader)), cache(names.known_in)
    about_findings = cache(partial(_about_findings, reader))
    for example, report in zip(examples, reports, strict=True):
        by_eye = bool(protocol.paired) or example.record.eye is not None
        own = own_report(report, example.record, protocol)
        named = example.record if has_own_name(own, example.record) else _NOBODY
        kept = (reusable(each, example.grade, named, by_eye) for each in sentences(own))
        text = as_text(filter(None, kept))
        counts["reports"] += bool(report)
        counts["split_by_eye"] += bool(by_eye and own and len(sides_in(report)) > 1)
        counts["left_out_for_eye"] += bool(report and not own)
        counts["left_out_for_details"] += bool(own and not text)
        nameless = tuple(k for k in example.keywords if not has_name(k))
        said = tuple(each for each in reader.keywords(nameless, None) if not each.is_plan)
        written = tuple(statement.text for statement in said)
        plain = tuple(clause for each in sentences(text) for clause in about_findings(each))
        prepared.append(
            replace(
                example,
                report=text or None,
                keywords=written,
                statements=said,
                about_findings=plain,
            )
        )
    return Prepared(_grouped(prepared, reports), [*filter(None, reports)], names, dict(counts))


def own_report(report: str | None, record: Record, protocol: Protocol) -> str:
    """Returns the part of a report that is about the case's own eye, cut to size."""
    report = _within_limits(report or "")
    by_eye = bool(protocol.paired) or record.eye is not None
    return own_part(report, record.eye) if by_eye and sides_in(report) else report


def _kept_clauses(sentence: str, is_kept: Callable[[str], bool]) -> list[str]:
    """Returns the clauses that pass, less those that depend on one that does not."""
    kept: list[str] = []
    after_gap = False
    for clause in whole_clauses(sentence):
        leans = after_gap and is_dependent(clause) and not is_unspaced(clause)
        after_gap = leans or not is_kept(clause)
        if not after_gap:
            kept.append(clause if kept else without_joiner(clause))
        elif has_history(clause) and not is_unspaced(clause):
            break  # "History of gout, asthma treated at home" goes on past its commas
    return kept


def _fits_grade(clause: str, grade: str, reader: FindingReader) -> bool:
    """Tells whether a clause names no grade but this one: "mild to moderate" fits neither."""
    claims = (
        m.claims.get(scale.key) for m in reader.sentence(clause) for scale in reader.scales[:1]
    )
    return all(c.grades == {grade} if c.named else grade in c.grades for c in claims if c)


def _about_findings(reader: FindingReader, sentence: str) -> list[str]:
    return [clause for clause in clauses(sentence) if _keeps_to_the_protocol(clause, reader)]


def _keeps_to_the_protocol(clause: str, reader: FindingReader) -> bool:
    mentions = reader.sentence(clause)
    is_named = any(mention.findings or mention.structures for mention in mentions)
    return is_named and all(m.findings or m.structures or m.is_understood for m in mentions)


def few_keywords(keywords: tuple[str, ...]) -> tuple[str, ...]:
    """Returns them cut to size, so that one overlong row cannot stop a training."""
    return tuple(each for each in keywords if len(each) <= LONGEST_KEYWORD)[:MOST_KEYWORDS]


def _within_limits(report: str) -> str:
    text = tidy(report[: 2 * LONGEST_REPORT])
    if len(text) > LONGEST_REPORT:
        text = "\n".join(sentences(text[:LONGEST_REPORT])[:-1])
    return text if terms(text) else ""


def _reusable(
    names: Names,
    reader: FindingReader,
    sentence: str,
    grade: str | None,
    record: Record,
    by_eye: bool,
) -> str | None:
    def is_reusable(clause: str) -> bool:
        return not (
            has_detail(clause)
            or names.likely_in(clause, record)
            or has_fixed_side(clause)
            or (grade and not _fits_grade(clause, grade, reader))
        )

    if len(sentence) > LONGEST_SENTENCE:
        return None
    plain = without_asides(without_demographics(sentence))
    kept = _kept_clauses(plain, is_reusable)
    if not is_unspaced(plain) and introduces_person(plain):
        # What follows "Reported by Dr Jones," is as a rule more of the signature.
        kept = [c for c in kept if not introduces_person(plain.partition(c)[0])]
    kept = [with_side(c, ANY_EYE) if by_eye else c for c in kept]
    kept = [c for c in kept if terms(without_sides(c).replace(PATIENT, ""))]
    return as_sentence(kept) if kept else None


def _grouped(examples: list[Example], reports: list[str]) -> list[Example]:
    """Numbers the patients afresh, for counting how many share a phrase.

    Cases without a patient id may be one person's. Those with the same text are taken to be, if
    anything personal was found in it; if not, every two are, as a pair of eyes would be.
    """
    sizes = Counter(example.group for example in examples)
    copies: Counter[str] = Counter()
    numbers: dict[object, int] = {}
    grouped = []
    for row, (example, report) in enumerate(zip(examples, reports, strict=True)):
        record = example.record
        known = record.patient or (example.group is not None and sizes[example.group] > 1)
        if known:
            key: object = ("group", record.patient if example.group is None else example.group)
        elif record.name or not report:
            key = ("name", record.name or row)
        else:
            personal = without_demographics(report) != report or has_detail(report)
            key = ("text", report, 0 if personal else copies[report] // 2)
            copies[report] += 1
        grouped.append(replace(example, group=numbers.setdefault(key, len(numbers))))
    return grouped
