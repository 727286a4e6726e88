"""What a clinic's reports are in the habit of saying, besides the findings."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from caselight.domain.record import Record
from caselight.domain.scale import Scale
from caselight.drafting.base import Example
from caselight.drafting.sharing import SEVERAL
from caselight.text import demographics
from caselight.text.grades import is_degree, known_disease
from caselight.text.sides import sides_in
from caselight.text.words import is_unspaced

_HABIT = 0.2
"""The share of reports that makes a habit."""
_TRUE_TO_THE_GRADE = 0.7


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


def with_clinics_disease(scale: Scale | None, examples: Sequence[Example]) -> Scale | None:
    """Returns an unnamed scale with the disease that the clinic's text attaches to its grades.

    It serves only to recognise a grade in a text, and is never written into one.
    """
    if scale is None or scale.disease:
        return scale
    degrees = "|".join(re.escape(grade) for grade in scale.grades if is_degree(grade))
    phrase = re.compile(rf"\b({degrees}) ((?:[\w-]+ ){{0,3}}[\w-]+)", re.I)
    seen: Counter[str] = Counter()
    true: Counter[str] = Counter()
    for example in examples if degrees else ():
        text = ". ".join([*example.keywords, example.report or ""])
        for degree, following in phrase.findall(text) if example.grade else ():
            subject = known_disease(following) or following.split()[0].casefold()
            seen[subject] += 1
            true[subject] += scale.find(degree) == example.grade
    for subject, count in true.most_common():
        if count >= max(SEVERAL, _TRUE_TO_THE_GRADE * seen[subject]):
            return replace(scale, disease=subject)
    return scale
