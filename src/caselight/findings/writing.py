"""Parts put together again as sentences, in the doctor's own words."""

from dataclasses import replace
from itertools import pairwise

from caselight.domain.terms import Terms
from caselight.findings.parts import MARKS, NAMED, PLANS, SIGNS, Part, kind_of
from caselight.findings.tokens import Role, Token, text_of
from caselight.text.words import is_unspaced


def sentences_of(parts: list[Part], terms: Terms) -> list[list[Part]]:
    """Returns the parts in groups that must each stay in one sentence."""
    groups: list[list[Part]] = []
    plan: list[Token] = []
    for part in parts:
        is_apart = part.link in MARKS and not (part.continues or part.depth or _leans(part))
        is_plan = part.opens_plan
        if plan and part.link is not Role.STOP and not (is_apart and _is_seen(part, terms)):
            part.inherited += plan
            groups[-1].append(part)
            continue
        if not groups or ((is_apart or is_plan) and not (is_plan and _leads_to(groups[-1], part))):
            groups.append([])
        groups[-1].append(part)
        plan = [cue for cue in part.cues() if kind_of(cue) in PLANS] if is_plan else []
    return groups


def _is_seen(part: Part, terms: Terms) -> bool:
    """Tells whether a part after a plan is again about what was seen."""
    named = [token.meaning.name for token in part.tokens if token.role in NAMED]
    is_finding = part.normal or not all(terms.kind(name).procedure for name in named)
    return is_finding and not part.has_plan


def _leads_to(group: list[Part], plan: Part) -> bool:
    """Tells whether a sentence is the first half of a plan: "if it bleeds, refer"."""
    is_condition = (
        group[0].tokens[0] in group[0].cues("before") and kind_of(group[0].tokens[0]) == "purpose"
    )
    is_step = plan.link not in MARKS and not any(
        p.has(*SIGNS, Role.STRUCTURE, Role.NORMAL) for p in group
    )
    return plan.link is not Role.STOP and (is_condition or is_step)


def _leans(part: Part) -> bool:
    cues = part.tokens[0].meaning.cues
    return part.link is not Role.STOP and bool(cues and cues.leans and cues.kind == "denial")


def alone(part: Part) -> str:
    """Returns a part with the cues that it got from others."""
    before = [replace(c, gap=" ") for c in part.inherited if c.meaning.direction == "before"]
    after = [replace(c, gap=" ") for c in part.inherited if c.meaning.direction == "after"]
    joiner = "" if is_unspaced(text_of(part.tokens)) else " "
    return joiner.join(filter(None, map(text_of, (before, part.tokens, after))))


def written(group: list[Part]) -> str:
    """Returns the parts in their own words, with a slash or a missing comma put right."""
    tokens = [
        t for t in group[0].lead if t.role not in (*MARKS, Role.AND) and t.text[-1].isalpha()
    ] + group[0].tokens
    for at, (before, part) in enumerate(pairwise(group)):
        lead, chinese = part.lead, is_unspaced(text_of(part.tokens))
        cues = part.tokens[0].meaning.cues
        if not (lead or (cues and cues.leans)) and before.has(*NAMED):
            lead = [Token("，" if chinese else ", ", "", ",")] * (before.tokens[-1].key != ":")
        elif [t.key for t in lead] == ["/"] and part.has(*NAMED) and not chinese:
            is_choice = any(
                kind_of(cue) in ("denial", "doubt")
                for cue in (*part.inherited, *part.cues("after"))
            )
            goes_on = any(later.link is Role.SLASH for later in group[at + 2 : at + 3])
            lead = [Token(", " if goes_on else " or " if is_choice else " and ", "", "/")]
        tokens += lead + part.tokens
    return text_of(tokens)
