"""How a site's keywords were understood, and the keywords that would say otherwise."""

from dataclasses import dataclass

from caselight.assessment.sites import Site
from caselight.domain.protocol import Protocol
from caselight.findings.mention import Mention, Statement, Status
from caselight.findings.reader import reader_of
from caselight.text.words import is_unspaced

_MOST_CHIPS = 100


@dataclass(frozen=True)
class Chip:
    text: str
    """Its words, written out, with those that give its status."""
    status: Status
    findings: tuple[str, ...]
    doubt: str | None
    """Why it sets nothing yet."""
    flipped: tuple[str, ...] | None
    """The site's keywords with this one turned round or, if it is ambiguous, confirmed."""
    removed: tuple[str, ...]
    """The site's keywords without it."""


def chips_of(site: Site, protocol: Protocol) -> list[Chip]:
    keywords = site.notes.keywords
    statements = reader_of(protocol).keywords(keywords, site.name)
    spans = [(s.keywords[0], s.keywords[-1] + 1) for s in statements]
    if sum(len(statement.mentions) for statement in statements) > _MOST_CHIPS:
        return [_as_typed(keywords, at) for at in range(len(keywords))][:_MOST_CHIPS]
    chips = []
    for statement, (start, end) in zip(statements, spans, strict=True):
        for first, last in (*reversed(spans), *spans):  # all that shares a keyword with it
            if first < end and start < last:
                start, end = min(start, first), max(end, last)
        for mention in statement.mentions[:1] if statement.is_plan else statement.mentions:
            near = [s for s, span in zip(statements, spans, strict=True) if start <= span[0] < end]
            before, after = _around(near, statement, mention)
            before, after = [*keywords[:start], *before], [*after, *keywords[end:]]
            other = _other_way(mention)
            chips.append(
                Chip(
                    statement.text if statement.is_plan else mention.alone,
                    mention.status,
                    mention.findings,
                    _doubt(mention, protocol),
                    (*before, other, *after) if other else None,
                    (*before, *after),
                )
            )
    return chips


def _around(
    statements: list[Statement], own: Statement, mention: Mention
) -> tuple[list[str], list[str]]:
    """Returns the keywords that say what stands before a mention, and what stands after it."""
    pieces: list[tuple[bool, str]] = []
    for statement in statements:
        if statement is own and not statement.is_plan:
            pieces += [(each is mention, each.alone) for each in statement.mentions]
        else:
            pieces.append((statement is own, statement.text))
    at = [is_it for is_it, _ in pieces].index(True)
    return [text for _, text in pieces[:at]], [text for _, text in pieces[at + 1 :]]


def _other_way(mention: Mention) -> str | None:
    is_unseen = mention.status == "present" and "unseen" in mention.terms
    if mention.status in ("normal", "planned") or mention.ungradable or is_unseen:
        return None
    if mention.only_grades and not mention.findings:
        return None
    if mention.status == ("absent" if mention.ambiguous else "present"):
        return f"未见{mention.text}" if is_unspaced(mention.text) else f"no {mention.text}"
    return mention.text


def _doubt(mention: Mention, protocol: Protocol) -> str | None:
    if mention.ambiguous:
        return "It can be read in two ways."
    if mention.unknown and not protocol.is_plain:
        return f"Not understood: {', '.join(mention.unknown)}."
    return None


def _as_typed(keywords: tuple[str, ...], at: int) -> Chip:
    return Chip(
        keywords[at],
        "present",
        (),
        "There are too many to show.",
        None,
        (*keywords[:at], *keywords[at + 1 :]),
    )
