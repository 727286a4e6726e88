"""The grades that keywords state, and whether they call a site ungradable."""

import re
from collections.abc import Sequence

from caselight.assessment.findings import spelt_out
from caselight.domain.protocol import Protocol
from caselight.domain.scale import Scale
from caselight.text.grades import grade_in_keywords
from caselight.text.negation import is_denied
from caselight.text.sentences import all_clauses

_LONGEST_CODE = 2  # such as U, which within a sentence could be anything


def single_keywords(keywords: Sequence[str], protocol: Protocol) -> list[str]:
    """Returns the keywords with "R1M0" as "R1" and "M0", and with "-VH" as "no VH"."""
    codes = [g for s in protocol.scales for g in s.grades if re.fullmatch(r"[A-Za-z]\d\w?", g)]
    code = "|".join(map(re.escape, sorted(codes, key=len, reverse=True))) or "(?!)"
    singles: list[str] = []
    for keyword in keywords:
        is_codes = re.fullmatch(rf"(?:(?:{code})[\s/+]*)+", keyword, re.IGNORECASE)
        singles += re.findall(code, keyword, re.IGNORECASE) if is_codes else [spelt_out(keyword)]
    return singles


def keyword_grade(scale: Scale, keywords: Sequence[str], protocol: Protocol) -> str | None:
    """Returns the one grade that the keywords state. A bare "none" or "1" is on the main scale."""
    singles, main = single_keywords(keywords, protocol), protocol.scale or scale
    name = re.compile(
        rf"^{re.escape(scale.key)}\b[\s:=]*|\s+{re.escape(scale.key)}$", re.IGNORECASE
    )
    stated = {scale.find(name.sub("", keyword)) for keyword in singles if name.search(keyword)}
    if scale is main:
        stated.add(grade_in_keywords(singles, scale))
    else:
        stated |= {scale.find(k) for k in singles if not (main.find(k) or k.isalpha())}
    stated.discard(None)
    return stated.pop() if len(stated) == 1 else None


def says_ungradable(texts: Sequence[str], protocol: Protocol) -> bool:
    words = [re.escape(word) for word in protocol.ungradable_words if len(word) > _LONGEST_CODE]
    pattern = re.compile(rf"\b(?:{'|'.join(words) or '(?!)'})\b", re.IGNORECASE)
    return any(map(protocol.means_ungradable, texts)) or any(
        not is_denied(clause[: found.end()], *found.span())
        for text in texts
        for clause in all_clauses(text)
        for found in pattern.finditer(clause)
    )
