"""Signs as doctors use them: "-NV", "DME (+)", "?PDR". Each becomes a cue, and is written out."""

import re

from caselight.findings.language import Cues, Direction
from caselight.findings.tokens import Meaning, Role, Token

_CUES = {
    "-": Cues(kind="denial"),
    "+": Cues(kind="affirmation", reach="item"),
    "?": Cues(kind="doubt"),
}
_WORDS = {
    ("-", "before"): ("no ", "未见"),
    ("-", "after"): (" absent", "阴性"),
    ("+", "before"): (" ", " "),
    ("+", "after"): (" present", "阳性"),
    ("?", "before"): ("possible ", "疑似"),
    ("?", "after"): (" (suspected)", "（可疑）"),
}
_MARKS = (Role.COMMA, Role.STOP)
_LINKS = (Role.AT, Role.AND, Role.OR, Role.WITH, Role.BUT)
_BREAKS = (*_MARKS, Role.BUT, Role.WITH, Role.AND, Role.OR, Role.SLASH)
_YEAR = re.compile(r"(?:^|/)(?:19|20)\d\d$")


def with_signs(tokens: list[Token], chinese: bool) -> list[Token]:
    """Gives each sign its meaning. One that could be a bullet or a dash stays unknown."""
    leads = False
    tokens = _without_numbering(tokens)
    for at, token in enumerate(tokens):
        before = tokens[at - 1] if at else None
        after = tokens[at + 1] if at + 1 < len(tokens) else None
        opens = before is None or before.role in _BREAKS or before.key == "("
        if (role := token.role) in _LINKS and _links_nothing(token, after):
            token.meaning = Meaning(Role.PLACE if role is Role.AT else Role.FILLER)
        if _YEAR.search(token.key) and role is Role.NUMBER:
            token.meaning = Meaning(Role.DATE)
        if token.key == "0" and opens and after and after.role is Role.FINDING:
            token.text = token.key = "-"
            after.gap = ""
        if token.key == "." and before and after and _shortens(tokens[max(0, at - 2) : at], after):
            token.meaning, token.typed = Meaning(Role.FILLER), "" if before.is_short else None
        if token.key == "a" and before and before.role in (Role.LABEL, Role.SCALE):
            token.meaning = Meaning(Role.NUMBER)
        if token.key.startswith("++") and before and before.role is Role.FINDING:
            token.meaning = Meaning(Role.CUE, "+", _CUES["+"], "after")
        if (sign := token.key.strip("()")) not in _CUES:
            leads = leads and not opens
            continue
        leads = leads or opens
        found = _use(token, before, after, opens, leads)
        if isinstance(found, Role):
            token.meaning = Meaning(found)
            token.text = " and " if found is Role.AND and not chinese else token.text
        else:
            token.meaning = Meaning(Role.CUE, sign, _CUES[sign], found)
            token.text = _WORDS[sign, found][chinese]
    return tokens


def _links_nothing(link: Token, after: Token | None) -> bool:
    if after is None or (after.role in _MARKS and not (link.is_short and after.key == ".")):
        return True
    return link.role is Role.AT and after.role in _BREAKS[2:]


def _shortens(before: list[Token], after: Token) -> bool:
    """Tells whether a full stop only shortens a word: "poss. NVD", "father d. of cancer"."""
    *earlier, word = before
    if word.is_short:
        opens = all(token.role in _BREAKS or token.meaning.cues for token in earlier)
        return word.role in _LINKS or (opens and word.role in (Role.CUE, Role.DESCRIPTOR))
    is_graded = any(token.role in (Role.LABEL, Role.SCALE, Role.DESCRIPTOR) for token in before)
    return len(word.text) == 1 and word.text.islower() and not is_graded and after.text.islower()


def _without_numbering(tokens: list[Token]) -> list[Token]:
    """Takes the numbers out of "1. drusen 2. ERM", where they would pass for grades."""
    kept: list[Token] = []
    last, at = None, 0
    while at < len(tokens):
        token = tokens[at]
        if token.key.isdecimal() and len(token.key) < 3 and at + 2 < len(tokens):
            mark, opens = tokens[at + 1], not kept or kept[-1].role in _MARKS
            is_next = opens or token.key == str((last or -2) + 1)
            if is_next and mark.key in (".", ")") and not mark.gap:
                kept += [] if opens else [Token(".", "", ".", Meaning(Role.STOP))]
                last, at = int(token.key), at + 2
                continue
        kept.append(token)
        at += 1
    return kept


def _use(
    token: Token, before: Token | None, after: Token | None, opens: bool, leads: bool
) -> Direction | Role:
    """`leads` tells whether the phrase began with a sign, as "(-) NVD (-) NVE" does."""
    if after is None or after.role in _BREAKS or after.key == ")":
        return Role.UNKNOWN if opens else "after"
    if token.key.startswith("("):
        return "before" if leads else "after"
    touches_before, touches_after = not (opens or token.gap), not after.gap
    if token.key == "?":
        is_closing = not touches_after or token.text == "？"
        return "after" if touches_before and is_closing else "before"
    if after.role is Role.NUMBER and (touches_after or (before and before.role is Role.NUMBER)):
        return Role.NUMBER
    if touches_before != touches_after:
        return "before" if touches_after else "after"
    if token.key == "+":
        return "before" if opens else Role.AND
    is_heading = before is not None and before.role is Role.STRUCTURE  # "antrum - erosions"
    return Role.UNKNOWN if opens else Role.FILLER if is_heading else Role.COMMA
