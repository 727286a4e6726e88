"""Tokens grouped into parts, each about one thing, with the cues that stand in it."""

from dataclasses import dataclass, field, replace
from itertools import takewhile
from operator import attrgetter

from caselight.findings.language import CueKind, Cues
from caselight.findings.tokens import Meaning, Role, Token

MARKS = (Role.STOP, Role.KEYWORD, Role.COMMA)
JOINERS = (Role.AND, Role.OR, Role.SLASH)
LINKS = (*MARKS, *JOINERS, Role.WITH, Role.BUT, Role.AT)
NAMED = (Role.FINDING, Role.GRADE, Role.SCALE, Role.UNGRADABLE)
SUBJECTS = (*NAMED, Role.STRUCTURE, Role.OTHER, Role.UNKNOWN, Role.ABNORMAL)
QUALIFIERS = (Role.DESCRIPTOR, Role.PLACE, Role.NUMBER, Role.HEALTHY, Role.LABEL, Role.DATE)
SIGNS = (*NAMED, Role.UNKNOWN, Role.DESCRIPTOR, Role.ABNORMAL, Role.NOT)
PLANS = ("plan", "referral")
COMPARING = ("than", "as", "like", "compared", "relative", "versus", "since")
_NOT = Meaning(Role.CUE, cues=Cues(kind="denial", reach="item", leans=True))
_LOOKAHEAD = 12
_LONGEST_PART = 100
"""In tokens. A longer run is read as several things, so that time grows only with its length."""
_ROLE = attrgetter("meaning.role")


@dataclass
class Part:
    link: Role
    """What ties it to the part before. `CUE` stands for nothing but its own cue."""
    lead: list[Token]
    """The marks and words of that link."""
    keyword: int
    depth: int
    """How many brackets are open where it begins."""
    tokens: list[Token] = field(default_factory=list)
    last_keyword: int = 0
    inherited: list[Token] = field(default_factory=list)
    """Other parts' cues that reach it."""
    normal: bool = False
    ambiguous: bool = False
    is_treated: bool = False
    """Whether "s/p" follows it, which does not say if the treatment has cured it."""
    continues: bool = False
    """Whether it must stay in one sentence with the part before."""

    def has(self, *roles: Role) -> bool:
        return any(map(roles.__contains__, map(_ROLE, self.tokens)))

    def cues(self, direction: str | None = None) -> list[Token]:
        return [
            token
            for token in self.tokens
            if token.meaning.cues and direction in (None, token.meaning.direction)
        ]

    @property
    def all_cues(self) -> list[Token]:
        """Returns the cues that reach it from other parts, and then its own."""
        return [*self.inherited, *self.cues()]

    @property
    def has_plan(self) -> bool:
        return any(kind_of(cue) in PLANS for cue in self.cues())

    @property
    def opens_plan(self) -> bool:
        """Tells whether a plan begins here. One in brackets is only an aside."""
        return self.has_plan and not self.depth

    @property
    def is_bare(self) -> bool:
        """Tells whether it only names something, as the items of a list do."""
        return not self.has(*QUALIFIERS, Role.AT, Role.CUE, Role.NORMAL, Role.NOT, Role.GRADE)

    @property
    def is_place(self) -> bool:
        allowed = Role.STRUCTURE, Role.PLACE, Role.NUMBER, Role.FILLER, Role.AT, *JOINERS
        return all(token.role in allowed for token in self.tokens)

    def absorb(self, later: "Part") -> None:
        self.tokens += later.lead + later.tokens
        self.last_keyword = later.last_keyword


def kind_of(cue: Token) -> CueKind:
    assert cue.meaning.cues
    return cue.meaning.cues.kind


def parts_of(tokens: list[Token]) -> list[Part]:
    parts = _joined_forwards(_cut(tokens))
    _spread_normal(parts)
    parts = _joined_backwards(parts)
    for part in parts:
        _settle_comparison(part)
    if any(map(_is_full, parts)):  # a cue may have been cut off from what it is meant for
        for part in parts:
            part.ambiguous = True
    return parts


def _cut(tokens: list[Token]) -> list[Part]:
    """Cuts at each link, and before each cue that looks forward from after a subject."""
    parts, keyword, depth = [Part(Role.STOP, [], 0, 0)], 0, 0
    for at, token in enumerate(tokens):
        part = parts[-1]
        keyword += token.role is Role.KEYWORD
        if token.role in LINKS:
            if part.tokens:
                parts.append(Part(token.role, [token], keyword, depth))
            else:
                _extend_link(part, token, keyword)
            continue
        is_cue = token.meaning.cues or token.role is Role.NOT
        if is_cue and _opens_a_part(token, part, tokens[at + 1 : at + _LOOKAHEAD]):
            opening = [part.tokens.pop()] if part.tokens[-1].key == "(" else []
            parts.append(part := Part(Role.CUE, [], keyword, depth, opening))
        elif _is_full(part) or _is_closed(part, token):
            parts.append(part := Part(Role.BUT, [], keyword, depth))
        part.tokens.append(token)
        part.last_keyword = keyword
        depth = max(0, depth + (token.key == "(") - (token.key == ")"))
    return [part for part in parts if part.tokens]


def _opens_a_part(token: Token, part: Part, later: list[Token]) -> bool:
    """Settles what a cue or "not" does, and tells whether it looks forward from after a subject."""
    ahead = [*takewhile(lambda t: t.role not in LINKS, later)]
    if token.role is Role.NOT:
        _settle_not(token, ahead)
    if token.meaning.cues and _is_verb(token, part, ahead):
        token.meaning = Meaning(Role.DESCRIPTOR)
    if not token.meaning.cues:
        return False
    ends = all(t.role in MARKS for t in later[:1])
    return _looks_forward(token, part, ahead, ends) and _is_cut(part, token)


def _is_cut(part: Part, cue: Token) -> bool:
    """Tells whether what stands before a cue is a thing of its own. "Explained need" is a plan."""
    if kind_of(cue) in PLANS:
        return part.has(*NAMED, Role.STRUCTURE, Role.UNKNOWN, Role.ABNORMAL, Role.NORMAL)
    return part.has(*SUBJECTS)


def _is_full(part: Part) -> bool:
    return len(part.tokens) >= _LONGEST_PART


def _is_closed(part: Part, token: Token) -> bool:
    """Tells whether a token begins anew after a cue that looked back, as in "NVD (-) VH (+)"."""
    last = part.tokens[-1].meaning if part.tokens else _NOT
    follows_sign = bool(last.cues and last.name) and last.direction == "after"
    is_new = token.role in NAMED or (follows_sign and token.role in SUBJECTS)
    return is_new and part.has(*NAMED) and bool(part.cues("after"))


def _extend_link(part: Part, token: Token, keyword: int) -> None:
    """Takes a second link in a row, as in ", or". A full stop outweighs any."""
    part.lead.append(token)
    part.keyword = keyword
    is_weaker = token.role is Role.COMMA or (token.role is Role.AT and part.link not in MARKS)
    if part.link is not Role.STOP and not is_weaker:
        part.link = token.role


def _settle_not(token: Token, ahead: list[Token]) -> None:
    """Tells "not bleeding", which denies a finding, from "not clear" and "not healed"."""
    content = [t for t in ahead if t.role not in (Role.FILLER, Role.CUE)]
    cues = [t for t in ahead[:2] if t.meaning.cues and kind_of(t) in ("history", "treated")]
    if content and content[0].role in (*NAMED, Role.ABNORMAL) and not cues:
        token.meaning = _NOT
        return
    for later in takewhile(lambda t: t in cues or t.role not in (*NAMED, Role.CUE), ahead):
        later.negated = True
        if later.role in (Role.CUE, Role.NORMAL, Role.HEALTHY):
            later.meaning = Meaning(Role.DESCRIPTOR)


def _is_verb(cue: Token, part: Part, ahead: list[Token]) -> bool:
    """Tells "bleeding continues" from the plan to continue something."""
    return kind_of(cue) == "plan" and cue.text.endswith("s") and part.has(*NAMED) and not ahead


def _looks_forward(cue: Token, part: Part, ahead: list[Token], ends: bool) -> bool:
    """Settles a cue's direction by what stands on each side of it."""
    direction, is_plan = cue.meaning.direction, kind_of(cue) in (*PLANS, "purpose")
    follows = {token.role for token in takewhile(lambda t: t.role is not Role.CUE, ahead)}
    if direction == "both":
        part.is_treated = part.has(*NAMED)
        direction = "before"
    elif direction == "either" and part.has(*SUBJECTS):
        doubts_quality = kind_of(cue) == "doubt" and Role.DESCRIPTOR in follows
        direction = "after" if follows.isdisjoint(NAMED) and not doubts_quality else "before"
        part.ambiguous |= direction == "before" and part.has(*NAMED) and kind_of(cue) != "doubt"
    elif direction != "after":
        is_last = all(t.role in (Role.FILLER, Role.PLACE, Role.NUMBER, Role.DATE) for t in ahead)
        is_answer = not (ahead or part.tokens) and ends and kind_of(cue) == "denial"  # "NVD - no"
        looks_back = (
            is_last and (part.has(*SUBJECTS) or direction == "either" or is_answer) and not is_plan
        )
        is_done_to = is_plan and ends and bool(part.tokens) and not part.has(*NAMED, Role.STRUCTURE)
        direction = "after" if looks_back or is_done_to else "before"  # "surgery consult"
    cue.meaning = replace(cue.meaning, direction=direction)
    return direction == "before"


def _joined_forwards(parts: list[Part]) -> list[Part]:
    """Keeps "dot and blot haemorrhages", "exudates in the macula" and "macula: no fluid" whole."""
    joined: list[Part] = []
    for part in parts:
        if joined and not _is_full(joined[-1]) and _leads_into(joined[-1], part):
            joined[-1].absorb(part)
        else:
            joined.append(part)
    return joined


def _leads_into(first: Part, second: Part) -> bool:
    if second.link is Role.AT:
        is_aside = second.has(Role.UNKNOWN) and any(token.role in MARKS for token in second.lead)
        is_said_of_it = any(
            t.key == "is" for t in takewhile(lambda t: t.role not in NAMED, second.tokens)
        )
        is_apart = first.has(*NAMED) and ((second.has(*NAMED) and not is_said_of_it) or is_aside)
        return not (is_apart or (first.has(*SUBJECTS) and second.cues("before")))
    if second.link is Role.CUE:
        is_heading = first.has(Role.STRUCTURE) and not first.has(
            *NAMED, Role.DESCRIPTOR, Role.HEALTHY, Role.NORMAL, Role.UNKNOWN, Role.CUE
        )
        return (is_heading or first.is_place) and kind_of(second.cues()[0]) not in PLANS
    is_under_cue = second.link in JOINERS and first.cues("before") and second.has(*NAMED)
    if is_under_cue and replace(first, tokens=first.tokens[1:]).is_place:
        return True  # "no disc or macular oedema"
    if second.link in MARKS or first.has(*SUBJECTS, Role.NORMAL):
        return False
    if first.cues() and not first.has(*QUALIFIERS):
        return True
    is_first = first.link in MARKS or bool(first.cues("before"))
    return second.link in JOINERS and (is_first or second.tokens[0].role in QUALIFIERS)


def _has_healthy_subject(part: Part) -> bool:
    """Tells "disc pink" from "smooth mass": a word that is not known must stand first."""
    roles = [token.role for token in part.tokens]
    if Role.HEALTHY not in roles or Role.ABNORMAL in roles:
        return False
    return part.has(*SUBJECTS) and Role.UNKNOWN not in roles[roles.index(Role.HEALTHY) :]


def _spread_normal(parts: list[Part]) -> None:
    """Finds what is called normal, also in "disc, macula and vessels are normal"."""
    for at, part in enumerate(parts):
        is_sound = part.has(Role.NORMAL) or _has_healthy_subject(part)
        if not is_sound or part.has(*NAMED, Role.DESCRIPTOR, Role.NOT) or part.cues("before"):
            continue
        part.normal = True
        first = next(t for t in part.tokens if t.role in (*SUBJECTS, Role.NORMAL, Role.HEALTHY))
        step = -1 if first.role in SUBJECTS else 1
        is_listing = False
        for other in range(at + step, len(parts) if step > 0 else -1, step):
            listed, later = parts[other], parts[max(other, other - step)]
            is_listing |= later.link in JOINERS
            is_structure = listed.is_place and listed.has(Role.STRUCTURE)
            is_named = listed.is_bare and not listed.has(*NAMED)
            if later.link not in (*JOINERS, Role.COMMA, Role.KEYWORD):
                break
            if not (is_listing or step > 0) or not (is_structure or (is_named and is_listing)):
                break
            listed.normal = later.continues = True


def _joined_backwards(parts: list[Part]) -> list[Part]:
    """Keeps "ulcer, antrum", "disc pink and sharp" and "cataract, removed 2019" whole."""
    joined: list[Part] = []
    for part in parts:
        if not joined or _is_full(joined[-1]) or not _only_adds(part, joined[-1]):
            joined.append(part)
            continue
        for cue in part.cues("before"):  # in "likely benign" it is of the quality alone
            for token in part.tokens[part.tokens.index(cue) + 1 :]:
                token.negated = True
            cue.meaning = Meaning(Role.DESCRIPTOR)
        is_lone_no = part.link is Role.KEYWORD and [t.key for t in part.tokens] == ["no"]
        if is_lone_no or (part.cues("after") and joined[-1].link in (Role.BUT, Role.WITH, Role.AT)):
            joined[-1].ambiguous = True  # the cue may be meant for what stands further back
        joined[-1].absorb(part)
        joined[-1].normal &= not part.has(Role.DESCRIPTOR, Role.NOT)
        joined[-1].normal |= part.normal and not joined[-1].has(Role.DESCRIPTOR)
    return joined


def _settle_comparison(part: Part) -> None:
    """Tells "PDR in the fellow eye" from "PDR worse than the fellow eye", which is this one's."""
    for cue in (cue for cue in part.cues("after") if kind_of(cue) == "other"):
        before = part.tokens[: part.tokens.index(cue)]
        between = [*takewhile(lambda token: token.role not in NAMED, reversed(before))]
        if any(t.role is Role.AND or t.key.split()[0] in COMPARING for t in between):
            cue.meaning = Meaning(Role.OTHER)
        elif part.has(*NAMED) and any(token.role is Role.DESCRIPTOR for token in between):
            part.ambiguous = True


def _only_adds(part: Part, earlier: Part) -> bool:
    if part.link is Role.STOP or earlier.has(Role.GRADE):
        return False
    if part.has_plan:
        return False
    if part.normal:
        return not (part.has(*SUBJECTS) or earlier.has(*NAMED) or part.link in MARKS)
    is_denied = part.link in MARKS and any(kind_of(cue) == "denial" for cue in earlier.cues())
    if is_denied and (part.link is Role.KEYWORD or part.has(*SUBJECTS)):
        return False
    return not part.has(*SUBJECTS) or (part.is_place and earlier.has(*NAMED))
