"""Where a visit's words, grades and outcome disagree. Each function gives a message for each."""

from collections.abc import Iterator
from dataclasses import replace

from caselight.assessment.conclusion import Conclusion, SiteText
from caselight.assessment.findings import (
    findings_in_keywords,
    findings_in_text,
    findings_not_denied,
)
from caselight.assessment.keywords import keyword_grade, says_ungradable, single_keywords
from caselight.assessment.outcome import by_the_rules
from caselight.assessment.sites import Site, implied_grades, prediction_on
from caselight.assessment.wording import calls_normal, is_normal
from caselight.domain.decisions import Decisions
from caselight.domain.outcome import Outcome
from caselight.domain.protocol import FindingKind, Protocol
from caselight.text.grades import apparent_claims, contradicts_grade
from caselight.text.negation import contradicts, is_affirmed, reflects
from caselight.text.sentences import sentences
from caselight.text.sides import Side, sides_in


def eye_conflicts(part: SiteText) -> Iterator[str]:
    if (eye := part.site.eye) is None:
        return
    own = {Side(eye), Side.BOTH}
    if keywords := [keyword for keyword in part.site.notes.keywords if sides_in(keyword) - own]:
        yield f"the keyword “{keywords[0]}” names the other eye."
    elif sides_in(part.text) - own:
        yield "the text names the other eye."


def beyond_the_rules(site: Site, protocol: Protocol) -> Iterator[str]:
    """Gives each keyword that may name a disease, but is no grade or finding of the protocol.

    An organ with no scale and no finding has only its text to go by, so its sentences count too.
    """
    written = [] if site.scales or site.present else sentences(site.notes.text or "")
    for keyword in (*single_keywords(site.notes.keywords, protocol), *written):
        is_grade = any(keyword_grade(scale, [keyword], protocol) for scale in site.scales)
        is_finding = findings_in_keywords([keyword], protocol.findings_at(site.name))
        is_known = is_grade or is_finding or says_ungradable([keyword], protocol)
        if is_affirmed(keyword) and not (is_known or calls_normal(keyword, site)):
            yield keyword


def grade_conflicts(part: SiteText, protocol: Protocol) -> Iterator[str]:
    site, kinds = part.site, protocol.findings_at(part.site.name)
    named = findings_not_denied(part.text, site.notes.keywords, kinds)
    for kind in (kind for kind in kinds if kind in named or kind.name in site.present):
        yield from _finding_conflicts(kind, site, protocol)
    is_models = any(each.by == "model" for each in site.grades.values())
    if is_models and any(image.reading is None for image in site.images):
        yield "the grade is the model's, and it has not read every image yet."
    late = [i.reading for i in site.images if i.reading and i.id not in site.notes.images]
    for scale in site.scales:
        grade, stated = site.given[scale.key], keyword_grade(scale, site.notes.keywords, protocol)
        if grade and stated not in (None, grade):
            yield f"a keyword says {stated}, which is not the grade you chose."
        seen = [p.grade for reading in late if (p := prediction_on(scale, reading, protocol))]
        worst = scale.worst([grade, *seen])
        if grade in scale.grades and site.grades[scale.key].by == "doctor" and worst != grade:
            yield f"an image came after you chose {grade}, and the model reads it as {worst}."


def text_conflicts(part: SiteText, protocol: Protocol) -> Iterator[str]:
    site, text = part.site, part.text
    if site.scales and not part.says_something:
        yield "the report says nothing of it."
    for scale in (scale for scale in site.scales if site.given[scale.key] in scale.grades):
        grade, is_main = str(site.given[scale.key]), scale is protocol.scale
        has_another = any(scale.sentence(each) in text for each in scale.grades if each != grade)
        if is_main and (has_another or contradicts_grade(text, grade, scale)):
            yield f"the text does not agree with the grade, which is {grade}."
        elif has_another or (
            not is_main and scale.wording and contradicts(text, [scale.sentence(grade)])
        ):
            yield f"the text does not agree with the {scale.key}, which is {grade}."
    if not site.gradable and protocol.scale and apparent_claims(text, protocol.scale):
        yield "it is ungradable, but the text gives a grade."
    if site.gradable and any(site.given.values()) and says_ungradable([text], protocol):
        yield "the text calls it ungradable, but it has a grade."
    normal = protocol.site(site.name).normal
    is_found = site.present or (site.notes.normal and not is_normal(site, protocol))
    if normal and normal in text and is_found:
        yield "the text calls it normal, but something was found in it."
    written = findings_in_text(text, protocol.findings_at(site.name))
    for name, status in site.findings.items():
        if written.get(name, status) != status:
            yield f"“{name}” is noted as {status}, but the text says otherwise."


def impression_conflicts(
    decisions: Decisions, conclusion: Conclusion, protocol: Protocol
) -> Iterator[str]:
    if not (text := decisions.impression):
        return
    if decisions.impression_instead_of != conclusion.drafted_impression:
        yield "An eye, grade or finding has changed since you wrote the impression."
        return
    for scale in protocol.scales:
        given = {part.site.given.get(scale.key) for part in conclusion.parts}
        if (worst := scale.worst(given)) is None:
            continue
        claimed = apparent_claims(text, scale) if scale is protocol.scale else []
        denies = contradicts(text, [scale.sentence(worst)]) and worst not in scale.healthy
        if (
            any(given.isdisjoint(claim.grades) for claim in claimed)
            or (claimed and all(worst not in claim.grades for claim in claimed))
            or (not claimed and denies and not reflects(text, scale.sentence(worst)))
        ):
            yield f"Your impression does not agree with the {scale.key}, which is {worst}."


def _finding_conflicts(kind: FindingKind, site: Site, protocol: Protocol) -> Iterator[str]:
    for scale in site.scales:
        grade = site.given[scale.key]
        worse = scale.worst([grade, kind.implies.get(scale.key)])
        if grade in scale.grades and worse != grade:
            yield f"“{kind.name}” implies {scale.key} {worse}, but the grade is {grade}."
            return
    findings = dict(site.findings)
    findings[kind.name] = "present"
    implied = implied_grades(findings, site.notes.keywords, protocol, site.name)
    counted = replace(site, findings=findings, implied=implied)

    def rank(outcome: Outcome | None) -> tuple[int, float]:
        return protocol.urgency(outcome.action, outcome.within_days) if outcome else (0, 0)

    if rank(outcome := by_the_rules([counted], protocol)) > rank(by_the_rules([site], protocol)):
        assert outcome
        yield f"“{kind.name}” is named but not ticked. If it is there: {outcome.summary}."
