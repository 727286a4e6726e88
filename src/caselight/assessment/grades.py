"""A site's grade on one scale, from the doctor, the keywords, the findings and the model."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from caselight.assessment.keywords import Said
from caselight.domain.decisions import FindingStatus
from caselight.domain.scale import Scale
from caselight.domain.terms import Terms
from caselight.findings.mention import Mention


@dataclass(frozen=True, slots=True)
class SiteGrade:
    grade: str | None
    by: Literal["doctor", "keyword", "finding", "model"] | None
    """Who says so, in the order of precedence. A finding's grade is only proposed."""

    @property
    def is_doctors(self) -> bool:
        return self.by in ("doctor", "keyword")


def unchosen_grade(scale: Scale, said: Said, implied: str | None, models: str | None) -> SiteGrade:
    """Returns the grade of a site for which the doctor has chosen none."""
    claim = said.claim(scale)
    grade = scale.worst([models, implied]) if scale.ordered or not implied else implied
    by_model = SiteGrade(
        grade, None if grade is None else "model" if grade == models else "finding"
    )
    if claim is None:
        return by_model
    allowed = [each for each in scale.grades if each in claim.grades]
    if len(allowed) == 1:
        return SiteGrade(allowed[0], "keyword")
    if claim.named and scale.ordered:  # so that "mild to moderate" misses no referral
        return SiteGrade(scale.worst(allowed), "finding")
    if claim.named:
        return SiteGrade(models if models in allowed else allowed[0], "keyword")
    if grade is None or grade in allowed:
        return by_model
    if claim.grades.isdisjoint(scale.healthy):
        return SiteGrade(None, None)  # the disease is there, and nobody has said how bad it is
    nearest = min(allowed, key=lambda each: abs(scale.rank(each) - scale.rank(grade)))
    return SiteGrade(nearest, "finding")


def implied_grade(
    scale: Scale, findings: Mapping[str, FindingStatus], said: Said, terms: Terms
) -> str | None:
    """Returns the least grade that the findings and keywords leave possible."""
    present = [name for name, status in findings.items() if status == "present"]
    unexplained = (name for name in present if not is_explained(name, present, terms))
    grades = [least_grade(name, scale, terms) for name in unexplained]
    if (claim := said.claim(scale)) and claim.named:
        grades.append(scale.worst(claim.grades if scale.ordered else sorted(claim.grades)))
    return scale.worst(grades)


def least_grade(finding: str, scale: Scale, terms: Terms) -> str | None:
    stated = [grade for grade in scale.grades if grade in terms.states(finding, scale.key)]
    return scale.worst([terms.implies(finding).get(scale.key), *stated[:1]])


def is_explained(finding: str, causes: list[str], terms: Terms) -> bool:
    effects = {e for cause in causes for n in terms.lineage(cause) for e in terms.kind(n).explains}
    return not effects.isdisjoint(terms.lineage(finding))


def speaks_against_health(mention: Mention, scale: Scale, terms: Terms) -> bool:
    """Tells whether a healthy grade would be untrue, or unsafe to say, beside a mention."""
    if (mention.status == "other" or mention.is_reassuring) and not mention.ambiguous:
        return False
    if not scale.wording:  # nothing says what a library's own scale leaves out
        return mention.may_be_abnormal
    if scale.key in mention.claims and mention.claims[scale.key].grades.isdisjoint(scale.healthy):
        return True
    if mention.may_be_abnormal and mention.structures and not mention.findings:
        seat = terms.structure_of(scale.disease or "")  # "retina not well seen"
        return bool(seat and seat in mention.structures)
    return any(
        scale.disease in terms.lineage(name)
        or any(terms.kind(wider).no_all_clear for wider in terms.lineage(name))
        or least_grade(name, scale, terms) not in (None, *scale.healthy)
        for name in mention.findings
    )
