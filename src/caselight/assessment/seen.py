"""What the model sees in a site's images, and the doctor has not yet spoken of."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from math import prod

from caselight.assessment.grades import is_explained, least_grade
from caselight.assessment.sites import Site
from caselight.domain.terms import Terms
from caselight.findings.mention import Mention
from caselight.findings.relations import opposes

LIKELY = 0.5
_TOO_LIKELY_TO_REASSURE = 0.25
_NARROWER_SHARE = 0.5


def narrowest(chances: Mapping[str, float], terms: Terms) -> dict[str, float]:
    """Returns them without each wider finding whose chance is mostly that of one of its kinds."""
    covered = {
        wider
        for name, chance in chances.items()
        for wider in terms.lineage(name)[1:]
        if chance >= _NARROWER_SHARE * chances.get(wider, 0)
    }
    return {name: chance for name, chance in chances.items() if name not in covered}


def likely_unsaid(site: Site, terms: Terms, written: Iterable[Mention] = ()) -> dict[str, float]:
    """Returns the likely findings that matter, and that no word, tick or grade accounts for."""
    chances = unsaid(site, terms, [name for each in written for name in each.findings])
    diseases = [scale.disease for scale in site.scales if scale.disease and site.has_disease(scale)]
    likely = {name: chance for name, chance in chances.items() if chance >= LIKELY}
    return {
        name: chance
        for name, chance in narrowest(likely, terms).items()
        if not (is_explained(name, diseases, terms) or _is_in_the_grade(name, site, terms))
    }


def belies(chances: Mapping[str, float], mention: Mention, terms: Terms) -> bool:
    """Tells whether a site's `unsaid` findings may well hold one that a mention reassures of."""
    if not mention.is_reassuring:
        return False
    opposed = {name for name in chances if opposes(mention, _as_present(name), terms)}
    widest = (name for name in opposed if opposed.isdisjoint(terms.lineage(name)[1:]))
    return 1 - prod(1 - chances[name] for name in widest) >= _TOO_LIKELY_TO_REASSURE


def unsaid(site: Site, terms: Terms, written: Iterable[str] = ()) -> dict[str, float]:
    """Returns the chance of each finding that matters, and that nobody has spoken of."""
    said = {*site.findings, *written, *(each.text.casefold() for each in site.said.mentions)}
    wider = {each for name in said for each in terms.lineage(name)}
    return {
        name: chance
        for name, chance in (site.prediction.finding_probabilities if site.gradable else {}).items()
        if name not in wider and said.isdisjoint(terms.lineage(name))
        if not terms.kind(name).incidental
    }


def _is_in_the_grade(name: str, site: Site, terms: Terms) -> bool:
    if name in site.given.values():  # a clinic's own list of diagnoses
        return True
    implied = [(s, grade) for s in site.scales if (grade := least_grade(name, s, terms))]
    covered = (s.worst([site.given[s.key], grade]) == site.given[s.key] for s, grade in implied)
    return bool(implied) and all(covered)


@lru_cache(maxsize=4096)
def _as_present(name: str) -> Mention:
    return Mention(name, name, "present", findings=(name,), terms=frozenset([name]))
