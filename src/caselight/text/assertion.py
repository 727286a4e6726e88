"""Whether a text speaks of this image, today and without doubt.

There are two readings, and each errs on its own safe side. `plainly_stated` must hold before a
keyword sets a grade or a finding. `asserted` is enough to ask the doctor about a conflict.
"""

import re
from collections.abc import Iterable
from functools import lru_cache

from caselight.text.dates import DATE
from caselight.text.lexicon import is_descriptive, one_form
from caselight.text.negation import findings
from caselight.text.sentences import sentences
from caselight.text.words import words

_NOT_ASSERTED = re.compile(
    r"\b(?:suspect\w*|suspici\w+|possibl[ey]|probabl[ey]|(?:un)?likely|query|questionable|perhaps"
    r"|rule[ds]? out|r/o|exclude\w*|risk (?:of|for)|screen(?:ing)? for|differential|ddx|vs|versus"
    r"|famil\w+|fhx?|mother|father|parents?|sister|brother|sibling|son|daughter|grand[mfp]\w+"
    r"|history|hx|h/o|s/p|status post|previous\w*|prior|former\w*|resolved|(?:fellow|other) eye"
    r"|contralateral)\b|[?？]|疑|可能|排除|除外|待排|家族|病史|既往|对侧|另一?眼",
    re.I,
)
_PART = re.compile(r"[,;，；]| (?:and|with|but) ", re.I)
_ADDITION = re.compile(r"(?= with )|(?=伴)", re.I)
_NO_DESCRIPTION = re.compile(r"[?？<>≤≥~≈→]|(?<!\d)(?:19|20)\d\d(?!\d)|\d ?年")


def asserted(sentence: str) -> str:
    """Returns a sentence up to its first part that is known to be doubted, past, or another's."""
    found = _NOT_ASSERTED.search(sentence)
    starts = [m.start() for m in _PART.finditer(sentence, 0, found.start())] if found else []
    return sentence[: max(starts, default=0)] if found else sentence


def plainly_stated(keyword: str, subjects: Iterable[str]) -> str:
    """Returns the sentences of a keyword that do nothing but name and describe, one to a line.

    Every word must be from the `subjects`, such as a scale's grades, or describe place, amount or
    kind. Any other may turn the meaning, as "husband" or "removed" does, and no list has them all.
    Only what is added by "with" can be left off, and the rest still stand.
    """
    known, stated = _forms(tuple(subjects)), []
    for sentence in sentences(keyword):
        plain = ""
        for piece in _ADDITION.split(sentence):
            if not _only_describes(piece, known):
                break
            plain += piece
        stated.append(asserted(plain))
    return "\n".join(filter(None, stated))


def _only_describes(text: str, known: frozenset[str]) -> bool:
    if _NO_DESCRIPTION.search(text) or DATE.search(text):
        return False
    if any(each.denied for each in findings(text)):  # elsewhere "or" leaves a choice open
        known |= {"or", "nor"}
    return all(one_form(word) in known or is_descriptive(word) for word in _words(text))


def _words(text: str) -> list[str]:
    """Returns the words without numbers, and with "pre-retinal" as one."""
    return words(re.sub(r"(?i)\b(pre|intra|sub)[- ]", r"\1", re.sub(r"\d+", " ", text)))


@lru_cache(maxsize=256)
def _forms(subjects: tuple[str, ...]) -> frozenset[str]:
    return frozenset(map(one_form, _words(" ".join(subjects))))
