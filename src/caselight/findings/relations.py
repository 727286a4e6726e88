"""How two mentions bear on each other, by the protocol's findings and structures."""

from caselight.domain.terms import Terms
from caselight.findings.mention import Mention


def opposes(one: Mention, other: Mention, terms: Terms) -> bool:
    """Tells whether one plainly denies what the other affirms."""
    denial, claim = (one, other) if one.is_reassuring else (other, one)
    if not denial.is_reassuring or claim.status != "present":
        return False
    if denial.status == "normal" and denial.terms == set(denial.structures):
        is_found = bool(claim.findings) and not is_incidental(claim, terms)
        return is_found and (not denial.terms or bool(denial.terms & affected(claim, terms)))
    wider = {name for finding in claim.findings for name in terms.lineage(finding)}
    return bool(denial.terms) and denial.terms <= claim.terms | wider


def are_akin(one: Mention, other: Mention, terms: Terms) -> bool:
    """Tells whether they name one finding, or a finding and a kind of it."""
    return any(
        first in terms.lineage(second) or second in terms.lineage(first)
        for first in one.findings
        for second in other.findings
    )


def seats(mention: Mention, terms: Terms) -> set[str]:
    """Returns the structures that a mention is about, by name or through its findings."""
    return {*mention.structures, *filter(None, map(terms.structure_of, mention.findings))}


def affected(mention: Mention, terms: Terms) -> set[str]:
    """Returns its structures, and all that they are part of."""
    return {larger for seat in seats(mention, terms) for larger in terms.around(seat)}


def may_share_a_place(one: Mention, other: Mention, terms: Terms) -> bool:
    """Tells whether one's structure lies within the other's, as the macula does in the retina."""
    first, second = (set(each.structures) or seats(each, terms) for each in (one, other))
    return bool(first & affected(other, terms) or second & affected(one, terms))


def is_incidental(mention: Mention, terms: Terms) -> bool:
    return bool(mention.findings) and all(terms.kind(name).incidental for name in mention.findings)
