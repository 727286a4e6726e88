"""What a clinic's reports are in the habit of saying, besides the findings."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from caselight.domain.protocol import Protocol
from caselight.domain.record import Record
from caselight.drafting.base import Example
from caselight.drafting.sharing import SEVERAL
from caselight.findings.reader import reader_of
from caselight.text import demographics
from caselight.text.sides import sides_in
from caselight.text.words import is_unspaced, words

_HABIT = 0.2
"""The share of reports that makes a habit."""
_TRUE_TO_THE_GRADE = 0.7
_MOST_EXAMPLES = 500
_LONGEST_TEXT = 5_000


@dataclass(frozen=True)
class Habits:
    eye: bool = True
    """Whether a report says which eye it is."""
    person: bool = False
    """Whether it gives the age and sex."""
    woman_and_man: bool = False
    """Whether it says "woman" and "man" rather than "female" and "male"."""
    chinese: bool = False

    @classmethod
    def learn(cls, reports: Sequence[str]) -> Self:
        if not reports:
            return cls()
        enough = _HABIT * len(reports)
        text = " ".join(reports).casefold()
        people = sum(bool(demographics.ages_in(r) or demographics.sexes_in(r)) for r in reports)
        return cls(
            eye=sum(bool(sides_in(report)) for report in reports) >= enough,
            person=people >= enough,
            woman_and_man=len(re.findall(r"\b(?:wo)?man\b", text)) > text.count("male"),
            chinese=is_unspaced(text) and "。" in text and not re.search("[\u3040-\u30ff]", text),
        )

    def describe(self, record: Record) -> str | None:
        """Returns the record's age and sex, as this clinic would write them."""
        if not self.person:
            return None
        if self.chinese:
            return demographics.chinese_person(record)
        nouns = ("woman", "man") if self.woman_and_man else ("female", "male")
        return demographics.person(record, nouns)


def clinics_disease(protocol: Protocol, examples: Sequence[Example]) -> str | None:
    """Returns the disease that the clinic's texts attach to the grades of its own scale.

    It serves only to recognise a grade in a text, and is never written into one.
    """
    if (scale := protocol.scale) is None or scale.disease:
        return None
    reader, graded = reader_of(protocol), [example for example in examples if example.grade]
    seen: Counter[str] = Counter()
    true: Counter[str] = Counter()
    for example in graded[:: len(graded) // _MOST_EXAMPLES + 1]:
        text = "\n".join([*example.keywords, example.report or ""])[:_LONGEST_TEXT]
        for mention in reader.prose(text):
            degrees = {scale.find(word) for word in words(mention.text) if len(word) > 2} - {None}
            kinds = [kind for name in mention.findings for kind in protocol.terms.lineage(name)]
            for subject in (kinds or mention.unknown[:1]) if degrees else ():
                seen[subject.casefold()] += 1
                true[subject.casefold()] += example.grade in degrees
    fitting = (
        s for s, count in true.most_common() if count >= max(SEVERAL, _TRUE_TO_THE_GRADE * seen[s])
    )
    return next(fitting, None)


def with_disease(protocol: Protocol, disease: str | None) -> Protocol:
    if disease is None or protocol.scale is None or protocol.scale.disease:
        return protocol
    return replace(
        protocol, scales=(replace(protocol.scale, disease=disease), *protocol.scales[1:])
    )
