"""The points that a site's report must make, each with a plain sentence for it."""

from collections.abc import Iterator
from dataclasses import dataclass

from caselight.assessment.sites import Site
from caselight.domain.protocol import Protocol
from caselight.domain.reading import Ground, Sentence
from caselight.domain.scale import Scale
from caselight.findings.mention import Mention, Statement
from caselight.findings.reader import reader_of
from caselight.findings.relations import are_akin
from caselight.text.sentences import as_sentence
from caselight.text.words import is_unspaced, words

_UNGRADABLE = "The images do not allow a grade."
_REWORDED = ("present", "absent", "normal")


@dataclass(frozen=True)
class Point:
    sentence: Sentence
    mentions: tuple[Mention, ...] = ()
    """What the clinic's wording must say to stand in for the sentence. Doubt keeps its words."""
    scale: str | None = None
    """The scale whose grade it gives, if that is all that it does."""
    is_plan: bool = False


def points_of(site: Site, protocol: Protocol, chinese: bool = False) -> list[Point]:
    """Returns the doctor's statements, then the grades, and last the plan."""
    statements = {tuple(words(each.text)): each for each in site.said.statements}.values()
    is_typed_in_chinese = is_unspaced(" ".join(statement.text for statement in statements))
    chinese = chinese or is_typed_in_chinese
    seen = [s for s in statements if not s.is_plan and not _is_left_to_the_grade(s, site)]
    points = [_keyword_point(statement, is_typed_in_chinese) for statement in seen]
    mentions = [mention for statement in seen for mention in statement.mentions]
    for scale in site.scales:
        if _needs_saying(scale, site, mentions):
            points.append(_grade_point(scale, site, protocol, chinese))
    if not site.gradable and not site.said.is_ungradable:
        points.append(Point(Sentence(_UNGRADABLE, Ground.GRADE)))
    if site.is_normal:
        points.insert(0, Point(Sentence(str(protocol.site(site.name).normal), Ground.KEYWORD)))
    if plans := [statement for statement in statements if statement.is_plan]:
        points.append(_plan_point(plans))
    return points


def warnings_of(site: Site, protocol: Protocol) -> Iterator[str]:
    yield from site.said.notes
    for statement in site.said.typed:
        if grade := _overruled_by(statement, site):
            yield f"The keyword '{statement.text}' was left out: you chose the grade {grade}."
        elif any(each.ambiguous for each in statement.mentions):
            if not any(statement.text.casefold() in note.casefold() for note in site.said.notes):
                yield f"'{statement.text}' can be read in two ways. Check it."
        elif protocol.terms.findings and (unknown := statement.unknown):
            yield f"Not understood, and printed as typed: {', '.join(unknown)}."
    yield from (
        f"The keywords {each} Remove one." for each in site.said.contradictions(site.scales)
    )
    for scale in site.scales:
        if objection := site.objection(scale):
            verdict = scale.diagnosis(str(site.given[scale.key]))
            yield f"The draft leaves out '{verdict}', which does not go with '{objection.alone}'."


def _is_left_to_the_grade(statement: Statement, site: Site) -> bool:
    """Tells whether it is a bare label, such as "R1 M0", or one that the doctor has overruled."""
    if any(each.ungradable and not each.unknown for each in statement.mentions):
        return False
    graded = ((scale, grade) for scale in site.scales if (grade := site.given[scale.key]))
    is_wording = any(words(statement.text) == words(s.diagnosis(grade)) for s, grade in graded)
    return (
        is_wording
        or bool(_overruled_by(statement, site))
        or all(
            each.only_grades
            and each.is_understood
            and all(site.given.get(key) in claim.grades for key, claim in each.claims.items())
            for each in statement.mentions
        )
    )


def _overruled_by(statement: Statement, site: Site) -> str | None:
    [mention, *others] = statement.mentions
    for scale in site.scales if not others and len(mention.findings) < 2 else ():
        given, claim = site.grades[scale.key], mention.claims.get(scale.key)
        is_chosen = scale.ordered and given.by == "doctor" and given.grade
        if is_chosen and claim and claim.named and given.grade not in claim.grades:
            return given.grade
    return None


def _keyword_point(statement: Statement, chinese: bool) -> Point:
    text = f"{statement.text}。" if chinese else as_sentence([statement.text])
    sentence = Sentence(text, Ground.KEYWORD, check=not statement.is_understood)
    is_fixed = any(m.ambiguous or m.status not in _REWORDED for m in statement.mentions)
    return Point(sentence, () if is_fixed else statement.mentions)


def _needs_saying(scale: Scale, site: Site, mentions: list[Mention]) -> bool:
    given = site.grades[scale.key]
    if not site.may_state(scale):
        return False
    claims = [(each, each.claims[scale.key]) for each in mentions if scale.key in each.claims]
    if not given.is_doctors and any(given.grade not in claim.grades for _, claim in claims):
        return False  # a keyword that is not understood may give another
    is_healthy = given.grade in scale.healthy
    return not any(
        given.grade in claim.grades and (claim.named or (is_healthy and mention.findings))
        for mention, claim in claims
    )


def _grade_point(scale: Scale, site: Site, protocol: Protocol, chinese: bool) -> Point:
    given = site.grades[scale.key]
    assert given.grade
    text = _in_chinese(given.grade, scale, protocol) if chinese else scale.sentence(given.grade)
    diagnosis, _, definition = text.partition(":")
    defined = reader_of(protocol).prose(definition, site.name) if scale.wording else []
    if any(are_akin(one, other, protocol.terms) for one in defined for other in site.said.mentions):
        text = as_sentence([diagnosis])  # the doctor has described it
    ground = Ground.KEYWORD if given.by == "keyword" else Ground.GRADE
    return Point(Sentence(text, ground, check=given.by == "finding"), scale=scale.key)


def _in_chinese(grade: str, scale: Scale, protocol: Protocol) -> str:
    """Returns a sentence from the protocol's Chinese terms for the disease and the grade."""
    names = protocol.terms.kind(scale.disease).terms if scale.disease and scale.name else ()
    disease = next(filter(is_unspaced, names), None)
    degree = next(filter(is_unspaced, scale.aliases.get(grade, ())), None)
    if disease and grade in scale.healthy:
        return f"未见明显{disease}。"
    if disease and (degree or len(scale.grades) == 2):
        return f"提示{degree or ''}{disease}。"
    return f"提示{disease}（{scale.title} {grade}级）。" if disease else f"分级：{grade}。"


def _plan_point(plans: list[Statement]) -> Point:
    chinese = is_unspaced(plans[0].text)
    steps = [plan.text for plan in plans]
    for heading in ("plan", "计划"):
        steps = [
            s[len(heading) :].lstrip(":： -") if words(s)[:1] == [heading] else s for s in steps
        ]
    text = "；".join(steps) if chinese else f"Plan: {'; '.join(filter(None, steps))}"
    is_marked = not all(plan.is_understood for plan in plans)
    return Point(Sentence(as_sentence([text]), Ground.KEYWORD, check=is_marked), is_plan=True)
