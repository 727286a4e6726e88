"""The protocol's findings that keywords or a text name."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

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


def findings_in_keywords(
    keywords: Sequence[str], kinds: Sequence[FindingKind]
) -> dict[str, FindingStatus]:
    """Returns the findings that the keywords plainly state or deny.

    What follows a denial may be the rest of its list, as in "no haemorrhages, exudates", so it is
    not taken as stated. Signing asks about it instead.
    """
    found: dict[str, FindingStatus] = {}
    follows_denial, terms = False, [term for kind in kinds for term in (kind.name, *kind.terms)]
    for keyword in map(spelt_out, keywords):
        for name, status in findings_in_text(plainly_stated(keyword, terms), kinds).items():
            if (status == "absent" or not follows_denial) and found.get(name) != "present":
                found[name] = status
        follows_denial |= any(each.denied for each in findings(keyword))
    return found


def spelt_out(keyword: str) -> str:
    """Returns "no VH" for "-VH", whose sign a sentence would lose."""
    return re.sub(r"^[-−](?=[^\W\d])", "no ", keyword)


def findings_in_text(text: str, kinds: Sequence[FindingKind]) -> dict[str, FindingStatus]:
    """Returns what a text says of this site today, and without doubt."""
    found: dict[str, FindingStatus] = {}
    for clause in (c for sentence in sentences(text) for c in all_clauses(asserted(sentence))):
        for name, start, end in _mentions(clause, kinds):
            if found.get(name) != "present":
                found[name] = "absent" if is_denied(clause, start, end) else "present"
    return found


def _mentions(clause: str, kinds: Iterable[FindingKind]) -> Iterator[tuple[str, int, int]]:
    for kind in kinds:
        for found in _pattern((kind.name, *kind.terms)).finditer(clause):
            yield kind.name, *found.span()


@lru_cache(maxsize=4096)
def _pattern(terms: tuple[str, ...]) -> re.Pattern[str]:
    """Returns a pattern for the terms in either number, and in British or American spelling."""
    forms = []
    for term in terms:
        form = r"[\s-]+".join(
            re.escape(word.removesuffix("s")) + "s?" for word in re.split(r"[\s-]+", term)
        )
        for spelling, either in _SPELLINGS.items():
            form = re.sub(spelling, either, form)
        forms.append(form)
    return re.compile(rf"{_NO_PREFIX}(?:{'|'.join(forms)})(?![a-z])", re.IGNORECASE)
