"""Free text for a research copy, without patients' names and IDs, dates and great ages."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection
from itertools import pairwise

from caselight.clinic.safekeeping.mentions import IDEOGRAPHS, Mentions, words_of
from caselight.domain.groups import related
from caselight.domain.identity import Identity
from caselight.domain.record import Record
from caselight.text.dates import DATE
from caselight.text.demographics import AGE

OLDEST_AGE = 90
"""The very old are few, and so can be recognised."""
_REMOVED = "[removed]"
_SHORTEST_STRANGERS_ID = 5  # a shorter one is as likely to be a year or a measurement
_BIRTH_YEAR = re.compile(r"(?i)\b(born(?: in)?|d\.?o\.?b\.?:?) (?:19|20)\d\d\b")


class Redactor:
    def __init__(self, known: Collection[Identity]) -> None:
        self._namesakes = {identity: group for group in related(known) for identity in group}
        # So that a text is not searched for each of thousands of patients in turn.
        self._by_word: dict[str, set[Identity]] = defaultdict(set)
        self._by_id: dict[str, set[Identity]] = defaultdict(set)
        for each in self._namesakes:
            for word in _clues(each.name or ""):
                self._by_word[word].add(each)
            if each.patient and len(each.patient) >= _SHORTEST_STRANGERS_ID:
                self._by_id[each.patient.casefold()].add(each)

    def redacted(self, text: str, record: Record) -> str | None:
        """Returns a case's text as it may leave. None means that it may not leave at all."""
        own = Mentions(self._namesakes.get(record.identity, []))
        named = [m for each in self._suspects(text) if (m := Mentions([each])).found_in(text)]
        if any(each.may_deny_in(text) for each in (own, *named)):
            return None
        text = DATE.sub(_REMOVED, text)
        for mentions in (own, *named):
            text = mentions.redact(text, loosely=True, mark=_REMOVED)
        text = AGE.sub(lambda age: _REMOVED if _is_great(age[0]) else age[0], text)
        telling = [record.birth_date.year] if record.birth_date else []
        telling += [record.age] if record.age and record.age > OLDEST_AGE else []
        for number in telling:
            text = re.sub(rf"(?<![\d./]){number}(?![\d/]|\.\d)", _REMOVED, text)
        return _BIRTH_YEAR.sub(rf"\1 {_REMOVED}", text)

    def _suspects(self, text: str) -> list[Identity]:
        """Returns the patients who have their ID, or two words of their name, in a text."""
        hits = Counter(each for word in _clues(text) for each in self._by_word.get(word, ()))
        tokens = re.findall(r"[a-z0-9]+(?:[-_/][a-z0-9]+)*", text.casefold())
        by_id = {each for token in tokens for each in self._by_id.get(token, ())}
        return sorted(by_id.union(each for each, count in hits.items() if count > 1), key=str)


def _clues(text: str) -> set[str]:
    """Returns the words of a text or name, and its Chinese characters alone and in pairs."""
    ideographs = re.findall(f"[{IDEOGRAPHS}]", text)
    return words_of(text).union(ideographs, map("".join, pairwise(ideographs)))


def _is_great(age: str) -> bool:
    if re.search("(?i)month|week|day", age):
        return False
    digits = re.search(r"\d+", age)
    return int(digits[0]) > OLDEST_AGE if digits else "ninety" in age.casefold()
