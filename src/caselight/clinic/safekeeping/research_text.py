"""Free text for a research copy, without its patient's names and IDs, and without dates."""

import re
from collections.abc import Collection

from caselight.clinic.safekeeping.mentions import ERASED, Mentions
from caselight.domain.identity import Identity, id_key

_REMOVED = "[removed]"
_SHORTEST_LOOSE_ID = 4  # without its zeros, a shorter one is as likely to be a count
_YEAR, _MONTH, _DAY = r"(?:19|20)\d\d", r"(?:0[1-9]|1[0-2])", r"\d\d?(?:st|nd|rd|th)?"
_MONTH_NAME = (
    r"(?<![a-z])(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|"
    r"sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)(?![a-z])\.?"
)
_DATE_FORMS = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?(?:T\d[\d:]*)?",
    r"\d\d?[-/.]\d\d?[-/.]\d{4}",
    r"\d\d?(?P<mark>[-/.])\d\d?(?P=mark)\d\d",  # one mark throughout: 0.5-0.75 is no date
    rf"{_YEAR}{_MONTH}[0-3]\d(?:T?\d{{4,6}})?",
    rf"{_YEAR}[-/.]{_MONTH}|{_MONTH}[-/.]{_YEAR}",
    r"\d{2,4} ?年 ?\d\d? ?月(?: ?\d\d? ?[日号]?)?|\d\d? ?月 ?\d\d? ?[日号]",
    rf"{_DAY}(?: of |[-. ]*){_MONTH_NAME}(?:[-, ]*(?:{_YEAR}|\d\d))?",
    rf"{_MONTH_NAME}[- ]*(?:(?:{_DAY}, *|{_DAY} +)?{_YEAR}|{_DAY})",
)
# Only a digit marks a date's edge: to `\b`, Chinese characters and the T before a time are a word.
_DATE = re.compile(rf"(?<!\d)(?:{'|'.join(_DATE_FORMS)})(?!\d)", re.IGNORECASE)


def redacted(text: str, patient: Collection[Identity]) -> str:
    """Returns the text without the patient's names and IDs, and without any date."""
    names = [" ".join(re.findall(r"\w{2,}", each.name or "")) for each in patient]  # no initials
    ids = [each.patient for each in patient if each.patient]
    words = [*ids, *(word for name in names for word in name.split())]
    spellings = [
        *map(re.escape, sorted(words, key=len, reverse=True)),
        *filter(None, map(_loose, ids)),
    ]
    # Chinese has no spaces between words, so only Latin letters and digits mark a word's edge.
    own = [rf"(?<![A-Za-z0-9]){spelling}(?![A-Za-z0-9])" for spelling in spellings]
    text = re.sub("|".join([_DATE.pattern, *own]), _REMOVED, text, flags=re.IGNORECASE)
    in_any_accents = Mentions([Identity(name=name) for name in names])
    return in_any_accents.redact(text, loosely=True).replace(ERASED, _REMOVED)


def _loose(patient: str) -> str | None:
    """Returns a pattern for an ID with any leading zeros and separators, as AB-077 is ab77."""
    key = id_key(patient)
    runs = [rf"0*{run}" if run.isdigit() else run for run in re.findall(r"\d+|[^\W\d_]+", key)]
    return r"[\W_]?".join(runs) if len(key) >= _SHORTEST_LOOSE_ID else None
