"""ConText: how far each cue reaches, and the status that it gives.

After Harkema et al. 2009, and medspaCy's form of it. A cue has a kind and a direction, and its
scope runs until a word or mark ends it. The longest phrase wins, so "no change" denies nothing.
ConText lets a scope run over any comma. Keywords are not prose, so here a comma ends it, unless a
list goes on. Where that cannot be told, the part is marked ambiguous.
"""

from collections.abc import Collection
from itertools import takewhile

from caselight.findings.mention import Status
from caselight.findings.parts import (
    COMPARING,
    JOINERS,
    MARKS,
    NAMED,
    PLANS,
    SUBJECTS,
    Part,
    kind_of,
)
from caselight.findings.tokens import Role, Token

_COMMAS = (Role.COMMA, Role.KEYWORD)
_LONGEST_LIST = 40


def spread_cues(parts: list[Part]) -> None:
    for at, part in enumerate(parts):
        for cue in part.cues("before"):
            if kind_of(cue) not in (*PLANS, "affirmation"):
                _forwards(cue, part, parts[at + 1 : at + _LONGEST_LIST])
        for cue in part.cues("after"):
            if kind_of(cue) != "affirmation":
                _backwards(cue, parts[max(0, at - _LONGEST_LIST) : at + 1])


def status_of(part: Part, is_choice: bool, is_lasting: bool) -> Status:
    """`is_choice` tells whether it stands on either side of an "or"."""
    kinds = {kind_of(cue) for cue in part.all_cues}
    if is_lasting:
        kinds.discard("treated")
    if kinds & {*PLANS, "purpose"}:
        return "planned"
    if "other" in kinds or kinds >= {"denial", "history"}:
        return "other"
    if "denial" in kinds:
        return "absent"
    if "doubt" in kinds:
        return "suspected"
    if kinds & {"history", "treated"}:
        return "history"
    return "normal" if part.normal else "suspected" if is_choice else "present"


def is_unclear(part: Part, seen: Collection[str]) -> bool:
    """Tells whether a part's own words leave open the status of the findings that are `seen`."""
    cues = part.all_cues
    kinds = [kind_of(cue) for cue in cues]
    keys = {token.key for token in part.tokens}
    if "denial" in kinds:  # "no ulcer bleeding", "?varices, none seen", "no NVD: absent"
        is_twice = len({c.meaning.direction for c in cues if kind_of(c) == "denial"}) > 1
        is_doubted = "doubt" in kinds[: kinds.index("denial")]
        is_open = bool(seen) and (_is_dated(part) or _denies_another(part))
        return is_twice or is_doubted or len(seen) > 1 or is_open
    if set(kinds) & {*PLANS} and not set(kinds) & {"purpose", "doubt"}:
        return bool(seen)  # "repeat OCT shows oedema"
    if len(seen) > 1 and "is" in keys:
        return True  # "the haemorrhage is an artefact"
    if part.tokens[0] in part.cues("after") and seen:
        return True  # "screening: mild NPDR"
    is_named = bool(seen) or part.has(Role.GRADE, Role.SCALE)
    return _is_dated(part) and is_named and not kinds


def _is_dated(part: Part) -> bool:
    """Tells whether it may speak of another day, which "since last year" does not."""
    return part.has(Role.DATE) and not any(token.key in COMPARING for token in part.tokens)


def _denies_another(part: Part) -> bool:
    """Tells whether a denial may be of something else, as in "no clips on the ulcer"."""
    roles = [token.role for token in part.tokens]
    at = roles.index(Role.FINDING)
    if any(kind_of(cue) == "denial" for cue in part.cues("after")):
        between = [*takewhile(lambda role: role not in (Role.CUE, Role.AT), roles[at:])]
        return Role.OTHER in between or Role.STRUCTURE in between
    links = [n for n, role in enumerate(roles[:at]) if role is Role.AT]
    return any(
        roles[n - 1] in (Role.OTHER, Role.DESCRIPTOR) and part.tokens[n].key != "to"
        for n in links
        if n
    )


def _forwards(cue: Token, source: Part, later: list[Part]) -> None:
    assert cue.meaning.cues
    kind, reach = kind_of(cue), cue.meaning.cues.reach
    later = [*takewhile(lambda p: p.link is not Role.STOP and p.depth >= source.depth, later)]
    is_closed = is_ambiguous = False
    for at, part in enumerate(later):
        has_own = bool(part.cues()) or part.normal or part.has(Role.GRADE)
        if part.link is Role.OR or (part.link is Role.SLASH and not has_own):
            is_closed = True
            is_ambiguous |= part.keyword != source.last_keyword
        elif reach == "line" and not _turns_back(part):
            is_ambiguous |= part.link is Role.COMMA
        elif has_own or reach == "item":
            break
        elif part.link in (Role.AT, Role.BUT) and kind in ("other", "purpose"):
            is_ambiguous |= part.link is Role.BUT  # "mother blind from DR"
        elif part.link is Role.WITH:
            if reach != "list" and kind != "purpose":
                break
            is_ambiguous = True
        elif part.link is Role.AND:
            if kind == "denial" and not part.is_bare:
                break
            is_ambiguous |= kind == "denial"
        elif part.link in _COMMAS and not is_closed and _ends_in_or(later[at:]):
            is_ambiguous |= part.link is Role.KEYWORD
        elif part.link is Role.COMMA and not is_closed and reach == "list" and part.is_bare:
            if not part.has(*NAMED, Role.UNKNOWN):
                break
            is_ambiguous = True
        else:
            break
        part.inherited.append(cue)
        part.ambiguous |= is_ambiguous
        part.continues = True
        if kind == "denial" and _is_dated(part):
            for each in (source, *later[:at]):  # the date at a list's end is that of it all
                each.ambiguous = True


def _ends_in_or(parts: list[Part]) -> bool:
    for part in parts:
        if part.link is Role.OR and not any(token.key == "versus" for token in part.lead):
            return True
        if part.link not in (*_COMMAS, Role.SLASH) or part.cues() or part.normal:
            break
    return False


def _turns_back(part: Part) -> bool:
    """Tells whether a part turns from the fellow eye to this one, or to a plan."""
    is_said = any(kind_of(cue) in ("affirmation", *PLANS) for cue in part.cues("before"))
    return is_said or part.link in (Role.BUT, Role.KEYWORD)


def _backwards(cue: Token, parts: list[Part]) -> None:
    """Takes "haemorrhages and exudates are absent" as a list, but not "drusen, NVD absent"."""
    is_list = False
    for part, later in zip(parts[-2::-1], parts[::-1], strict=False):
        is_list |= later.link in JOINERS
        if not is_list or later.link not in (*JOINERS, *_COMMAS) or cue.meaning.name:
            break
        if part.all_cues or part.normal or part.has(Role.GRADE):
            break
        if later.link in MARKS and not part.is_bare:
            break
        part.inherited.append(cue)
        is_plain = later.link is Role.OR or (later.link in JOINERS and part.is_bare)
        part.ambiguous |= later.ambiguous or not is_plain
        later.continues = True


def choices(parts: list[Part]) -> list[bool]:
    """Tells for each part whether it is one of two that "or" leaves open."""
    links = [
        part.link is Role.OR and part.has(*NAMED) and before.has(*SUBJECTS)
        for before, part in zip([*parts[:1], *parts], parts, strict=False)
    ]
    return [one or other for one, other in zip(links, [*links[1:], False], strict=False)]
