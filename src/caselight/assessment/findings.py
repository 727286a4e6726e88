"""The protocol's findings that keywords or a text name."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Literal

from caselight.domain.decisions import FindingStatus
from caselight.domain.protocol import FindingKind
from caselight.text.assertion import asserted, plainly_stated
from caselight.text.negation import findings, is_denied
from caselight.text.sentences import all_clauses, sentences

_SPELLINGS = {
    "ae": "a?e",
    "oe": "o?e",
    "es(?=oph)": "o?es",
    "is(?=ation)": "i[sz]",
    "centre": "cent(?:re|er)",
    "^(pre|intra|sub)": r"\1[- ]?",
}
_NO_PREFIX = "(?<![a-z])(?<!non[- ])(?<!pre[- ])(?<!sub[- ])"
_MASK = re.compile(r"xmark[a-j]+x")
_Said = Literal["present", "absent", "partly denied", "unclear"]


def findings_in_keywords(
    keywords: Sequence[str], kinds: Sequence[FindingKind]
) -> dict[str, FindingStatus]:
    """Returns the findings that the keywords plainly state or deny.

    What follows a denial may be the rest of its list, as in "no haemorrhages, exudates", so it is
    not taken as stated. Signing asks about it instead.
    """
    found: list[tuple[str, _Said]] = []
    follows_denial = False
    for keyword in map(spelt_out, keywords):
        mentions = _mentions(keyword, kinds, plainly=True)
        found += [each for each in mentions if each[1] == "absent" or not follows_denial]
        follows_denial |= any(each.denied for each in findings(keyword))
    return _settled(found)


def beyond_keywords(
    findings: Mapping[str, FindingStatus], keywords: Sequence[str], kinds: Sequence[FindingKind]
) -> dict[str, FindingStatus]:
    """Returns the findings that the keywords do not already give."""
    typed = findings_in_keywords(keywords, kinds)
    return {name: status for name, status in findings.items() if typed.get(name) != status}


def findings_in_text(text: str, kinds: Sequence[FindingKind]) -> dict[str, FindingStatus]:
    """Returns what a text says of this site today, and without doubt."""
    return _settled(_mentions(text, kinds))


def findings_not_denied(
    text: str, keywords: Sequence[str], kinds: Sequence[FindingKind]
) -> list[FindingKind]:
    """Returns every finding that is named and might be there, as by "VH not clearing"."""
    named = {name for name, said in _mentions(text, kinds) if said in ("present", "unclear")}
    for keyword in map(spelt_out, keywords):
        named |= {name for name, said in _mentions(keyword, kinds) if said != "absent"}
    return [kind for kind in kinds if kind.name in named]


def spelt_out(keyword: str) -> str:
    """Returns "no VH" for "-VH", whose sign a sentence would lose."""
    return re.sub(r"^[-−](?=[^\W\d])", "no ", keyword)


def _settled(mentions: Iterable[tuple[str, _Said]]) -> dict[str, FindingStatus]:
    found: dict[str, FindingStatus] = {}
    for name, said in mentions:
        if said == "present" or (said == "absent" and name not in found):
            found[name] = said
    return found


def _mentions(
    text: str, kinds: Sequence[FindingKind], plainly: bool = False
) -> Iterator[tuple[str, _Said]]:
    masked, names = _masked(text, kinds)
    for sentence in sentences(masked) if names else ():
        stated = plainly_stated(sentence, names) if plainly else asserted(sentence)
        said: dict[str, _Said] = dict.fromkeys(_MASK.findall(sentence), "unclear")
        for clause in all_clauses(stated):
            said |= {mask[0]: _said_of(mask, clause) for mask in _MASK.finditer(clause)}
        for mask in (mask for mask in said if mask in names):
            # "No centre-involving oedema" says nothing of oedema elsewhere.
            meant = names[mask] if said[mask] in ("present", "unclear") else names[mask][:1]
            yield from ((name, said[mask]) for name in meant)


def _said_of(mask: re.Match[str], clause: str) -> _Said:
    """A denial counts only if it is of the finding itself, which "ulcer not bleeding" is not."""
    denials = [each for each in findings(clause) if each.denied and mask[0] in each.terms]
    if not denials:
        return "present"
    if denials[0].terms == (mask[0],):
        return "absent"
    return "partly denied" if is_denied(clause[: mask.end()], *mask.span()) else "unclear"


def _masked(text: str, kinds: Iterable[FindingKind]) -> tuple[str, dict[str, list[str]]]:
    """Returns the text with one word for each mention, and its findings, the narrowest first.

    So no word of a term, such as the "suspicious" of "suspicious mass", is read as doubt or denial.
    """
    spans = [(m, k.name) for k in kinds for m in _pattern((k.name, *k.terms)).finditer(text)]
    pieces, done, mask = [], 0, ""
    names: dict[str, list[str]] = {}
    for found, name in sorted(spans, key=lambda span: (span[0].start(), -span[0].end())):
        if found.start() >= done:
            mask = f"xmark{str(len(names)).translate(str.maketrans('0123456789', 'abcdefghij'))}x"
            pieces += [text[done : found.start()], mask]
        held = names.setdefault(mask, [])
        held.insert(0 if found.end() > done else len(held), name)
        done = max(done, found.end())
    return "".join([*pieces, text[done:]]), names


@lru_cache(maxsize=4096)
def _pattern(terms: tuple[str, ...]) -> re.Pattern[str]:
    """Returns a pattern for the terms in either number, and in British or American spelling."""
    forms = []
    for term in sorted(terms, key=len, reverse=True):
        words = re.split(r"[\s-]+", term)
        form = r"[\s-]+".join(re.escape(word.removesuffix("s")) + "s?" for word in words)
        for spelling, either in _SPELLINGS.items():
            form = re.sub(spelling, either, form)
        forms.append(form)
    return re.compile(rf"{_NO_PREFIX}(?:{'|'.join(forms)})(?![a-z])", re.IGNORECASE)
