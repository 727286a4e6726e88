"""Left, right and both: finding them, changing them, and splitting a report by eye."""

import re
from enum import StrEnum

from caselight.domain.record import Eye
from caselight.text.sentences import as_sentence, as_text, clauses, mend, sentences
from caselight.text.words import terms


class Side(StrEnum):
    LEFT = "left"
    RIGHT = "right"
    BOTH = "both"


def _any_of(plain: str, abbreviations: str, chinese: str, other: str) -> re.Pattern[str]:
    return re.compile(
        rf"(?<![A-Za-z])(?:(?i:{plain})|{abbreviations})(?![A-Za-z])|{chinese}"
        rf"|(?P<other>\b(?i:{other})\b)"
    )


# Elsewhere, a lower-case "os" or "od" is a bone, or a word of Portuguese or Polish.
_ALONE = r"(?=\s*(?:[,.;:)]|$|with|and|shows))"
# OD is also the optic disc: "the OD is healthy", "at the OD", "OD margin".
_NO_DISC = (
    r"(?:(?<![Tt]he )|(?<=[Ii]n the ))OD"
    r"(?! (?:margins?|edges?|rim|cup\w*|pallor|pink|pale|diam\w+))"
)
_MENTIONS = {
    Side.RIGHT: _any_of(
        r"right(?! angle| away)|rt\.?|o\.d\.?|oculus dexter",
        rf"{_NO_DISC}|od{_ALONE}|RE|R/E|R(?= eye|\s*:)",
        "右",
        r"derech[oa]|direit[oa]|droite?|recht(?:s|e[mnrs]?)|destr[oa]|прав(?:ый|ого|ом)|справа"
        r"|sağ|우안|اليمنى",
    ),
    Side.LEFT: _any_of(
        r"left(?! untreated| in place)|lt\.?|o\.s\.?|oculus sinister",
        rf"OS|os{_ALONE}|LE|OI|L/E|L(?= eye|\s*:)",
        "左",
        r"izquierd[oa]|esquerd[oa]|gauche|link(?:s|e[mnrs]?)|sinistr[oa]|лев(?:ый|ого|ом)|слева"
        r"|sol göz|좌안|اليسرى",
    ),
    Side.BOTH: _any_of(
        r"bilateral(?:ly)?|(?:both|either|each) eyes?|o\.u\.?",
        "OU",
        "[双两両][眼侧]",
        r"both (?:\w+ )?(?:fundi|discs|macula[es]|retina[es]|sides)|[lr] ?[<>=] ?[lr]"
        r"|ambos (?:ojos|os olhos)|deux yeux|beide[nr]? augen|beidseits|об(?:а|оих) глаза?х?|양안",
    ),
}
_ONE_SIDED = re.compile(r"\bunilateral(?:ly)?\b|单[眼侧]", re.I)
_FELLOW = re.compile(r"\b(?:fellow|other|contralateral|opposite) eye\b|对侧眼|另一眼", re.I)
_SUMMARY = re.compile(
    r"(?i)(?:impression|conclusion|assessment|diagnosis|summary|plan)\b|诊断|印象"
)
_NEITHER = "neither"
# Once found, a side is swapped for this mark, so that one set of patterns handles all spellings.
_MARK = "\ue000"
_NAMED = rf"{_MARK}(?:[- ]sided?\b| eye\b|[眼侧])?(?: ?\({_MARK}\))?"
_PLACE = re.compile(
    rf"\b(?:in|of|on|from|for|to|at|involving) (?:the |his |her )?{_NAMED}"
    r"(?:(?<=eye)|(?<=side)|(?=\s*(?:[,.;:)]|$|with\b|and\b|shows?\b)))",
    re.I,
)


def sides_in(text: str) -> set[Side]:
    return {side for side, mention in _MENTIONS.items() if mention.search(text)}


def opens_with_side(text: str) -> bool:
    return any(mention.match(text) for mention in _MENTIONS.values())


def contradicts_side(text: str, eye: Eye | None, keywords: tuple[str, ...] = ()) -> bool:
    """Tells whether a text names a side that neither the record nor the keywords give."""
    given = sides_in(", ".join(keywords))
    if eye is not None:
        given = {Side(eye)} | (given & {Side.BOTH})
    return bool(sides_in(text) - given)


def has_fixed_side(text: str) -> bool:
    """Tells whether a side is named in words that cannot be rewritten, such as "both discs"."""
    return any(found["other"] for mention in _MENTIONS.values() for found in mention.finditer(text))


def without_sides(text: str) -> str:
    marked = _marked(_ONE_SIDED.sub("", text))
    if _MARK not in marked:
        return mend(marked) if marked != text else text
    marked = re.sub(rf"{_MARK} (?:and|or) (?={_MARK})", "", marked)
    marked = _PLACE.sub("", marked)
    marked = re.sub(rf"^(?:[Tt]he )?{_MARK}(?: eye)? (?=is|shows|has|appears)", "The eye ", marked)
    return mend(re.sub(_NAMED, "", marked, flags=re.I))


def with_side(text: str, eye: Eye) -> str:
    """Returns the text with every side turned into this eye, and abbreviations spelled out."""
    marked = _marked(_ONE_SIDED.sub("", text))
    if _MARK not in marked:
        return mend(marked) if marked != text else text
    marked = re.sub(rf" ?\({_MARK}\)(?<!^\({_MARK}\))", f" {_MARK}", marked)
    marked = re.sub(rf"({_MARK}(?: eye)?) (?:and |or )?{_MARK}", r"\1", marked)
    chinese = "左" if eye is Eye.LEFT else "右"
    marked = re.sub(
        rf"{_MARK}[眼侧]?(?=[\u3400-\u9fff：，。])|{_MARK}[眼侧]", f"{chinese}眼", marked
    )
    alone = rf"{_MARK}(?=\s*(?:[,.;:)]|$|(?:with|and|is|shows?|has|reveals?)\b))"
    marked = re.sub(rf"\b(in|of|on) (?:the )?{alone}", rf"\1 the {_MARK} eye", marked)
    marked = re.sub(rf"(?<=\w ){alone}", f"in the {_MARK} eye", marked)
    marked = re.sub(alone, f"{_MARK} eye", marked)
    return mend(re.sub(f"^{_MARK}", eye.value.title(), marked).replace(_MARK, eye.value))


def _marked(text: str) -> str:
    # "Bilateral drusen" is simply "drusen" of one eye; "both eyes" becomes that eye.
    text = re.sub(r"(?i)\bbilateral(?:ly)?\b", "", text)
    text = re.sub(r"(?i)\b(in|of) (?:both|either|each) eyes?\b", rf"\1 the {_MARK} eye", text)
    text = re.sub(r"(?i)\b(?:both|either|each) eyes?\b", f"{_MARK} eye", text)
    for mention in _MENTIONS.values():
        text = mention.sub(_MARK, text)
    return text


def own_part(report: str, eye: Eye | None) -> str:
    """Returns what a report says of one eye, without headings. Empty if none of it can be told
    apart.

    A side holds from where it is named until the next is. A clause that names both, as in
    "worse on the right than the left", belongs to neither.
    """
    named = sides_in(report) - {Side.BOTH}
    if eye is None and len(named) > 1:
        return ""
    own = {None, Side.BOTH, Side(eye) if eye else next(iter(named), None)}
    current: Side | str | None = None
    kept: list[str] = []
    for sentence in sentences(_break_before_headings(report)):
        parts = [part for clause in clauses(sentence) for part in _one_side_each(clause)]
        owners = _owners(parts, current)
        current = owners[-1] if owners else current
        if len(named) > 1 and _SUMMARY.match(sentence) and not sides_in(sentence):
            continue  # a conclusion under two eyes' findings may be about either
        mine = [_unheaded(part) for part, owner in zip(parts, owners, strict=True) if owner in own]
        if mine := [part for part in mine if terms(part)]:
            kept.append(as_sentence(mine))
    return as_text(kept)


def _break_before_headings(report: str) -> str:
    heading = r"(?:(?i:right|left|both) (?i:eyes?)|O[DSUI]|[RL]E|[RL]|[左右双]眼)\s*[:：]"
    return re.sub(rf"(?<=[\s,;，；])(?<!the )(?<!of )(?={heading})", "\n", report)


def _one_side_each(clause: str) -> list[str]:
    """Takes "drusen on the right and a scar on the left" apart, but not "right and left eyes"."""
    parts = re.split(r" (?:and|but|while|whereas) ", clause)
    whole = all(len(sides_in(part)) == 1 and terms(without_sides(part)) for part in parts)
    return parts if whole else [clause]


def _owners(parts: list[str], current: Side | str | None) -> list[Side | str | None]:
    """Returns whose each clause is. In "drusen, exudates OD" a side at the end reaches back."""
    owners: list[Side | str | None] = []
    unclaimed = 0
    for part in parts:
        sides = sides_in(part)
        if len(sides) > 1 or _FELLOW.search(part):
            current = _NEITHER
        elif sides:
            current = sides.pop()
        else:
            owners.append(current)
            unclaimed += 1
            continue
        if unclaimed == len(owners):
            owners = [current] * unclaimed
        elif unclaimed and not re.match(rf"(?i)(?:and |but |in |the )*{_MARK}", _marked(part)):
            owners[-unclaimed:] = [_NEITHER] * unclaimed
        owners.append(current)
        unclaimed = 0
    return owners


def _unheaded(clause: str) -> str:
    if not sides_in(clause):
        return clause
    label, colon, rest = re.sub(r"：| [-–] ", ":", clause, count=1).partition(":")
    if colon and sides_in(label) and len(terms(label)) <= 4:
        return rest.strip()
    return clause if terms(without_sides(clause)) else ""
