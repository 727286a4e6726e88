"""The protocol's rules, applied to a visit's sites."""

import datetime
from collections.abc import Iterator, Sequence
from dataclasses import replace

from caselight.assessment.grades import least_grade
from caselight.assessment.seen import likely_unsaid
from caselight.assessment.sites import Site
from caselight.domain.decisions import Override
from caselight.domain.outcome import Outcome
from caselight.domain.protocol import Consequence, Protocol, Rule
from caselight.domain.visit import UNREAD

_CANNOT_TELL = 0.5
_Ground = tuple[Consequence, str]


def by_the_rules(sites: Sequence[Site], protocol: Protocol) -> Outcome | None:
    """Returns the most urgent outcome that any site calls for. Without rules there is none."""
    if protocol.otherwise is None:
        return None
    grounds = [ground for site in sites for ground in _grounds(site, protocol)]
    grounds.sort(key=lambda g: protocol.urgency(g[0].outcome, g[0].within_days), reverse=True)
    first = grounds[0][0] if grounds else protocol.otherwise
    reasons = dict.fromkeys(why for each, why in grounds if each.outcome == first.outcome)
    because = " ".join(reasons) or "No rule of the protocol calls for more."
    return _outcome(first.outcome, first.within_days, because, protocol)


def as_chosen(override: Override, protocol: Protocol) -> Outcome | None:
    """Returns None where the protocol has since lost that outcome."""
    if not protocol.has_outcome(override.action):
        return None
    outcome = _outcome(override.action, override.within_days, override.reason.strip(), protocol)
    return replace(outcome, overridden=True)


def usual_days(action: str, protocol: Protocol) -> int | None:
    """Returns the shortest interval that any rule gives an outcome."""
    rules = (*protocol.rules, protocol.otherwise, protocol.when_ungradable)
    days = (rule.within_days for rule in rules if rule and rule.outcome == action)
    return min((each for each in days if each is not None), default=None)


def dated(outcome: Outcome | None, start: datetime.date | None) -> Outcome | None:
    if outcome is None or start is None or outcome.within_days is None:
        return outcome
    return replace(outcome, due=start + datetime.timedelta(days=outcome.within_days))


def refers(site: Site, protocol: Protocol) -> bool | None:
    """Tells whether a site calls for a referral. None means that it cannot be told."""
    if site.in_doubt or any(protocol.outcome(r.outcome).referral for r in _rules(site, protocol)):
        return True
    return protocol.needs_referral(site.given)


def is_referred_on_doubt(site: Site, protocol: Protocol) -> bool:
    """Tells whether the model would refer though the grades would not."""
    return site.in_doubt and not protocol.needs_referral(site.given)


def urgency(site: Site, protocol: Protocol) -> float:
    """Returns a site's place on the worklist: by its outcome, then its grade, then their chances.

    An ungradable site lies above a healthy one, since whatever hides the view may be the disease.
    So does one in which the model sees a finding that its grade does not cover.
    """
    scale = site.scales[0] if site.scales else None
    given = site.grades[scale.key] if scale else None
    severity = _CANNOT_TELL
    if scale and given and given.grade in scale.grades:
        predicted = site.prediction.grades.get(scale.key) if given.by == "model" else None
        severity = scale.severity(given.grade, predicted.probabilities if predicted else {})
    elif site.gradable and not site.present and not (scale and any(i.reading for i in site.images)):
        return UNREAD
    if likely_unsaid(site, protocol.terms):
        severity = max(severity, _CANNOT_TELL)
    if outcome := by_the_rules([site], protocol):
        return protocol.urgency(outcome.action, None)[0] + severity * 0.99
    return bool(refers(site, protocol)) + severity


def _rules(site: Site, protocol: Protocol) -> list[Rule]:
    # A haemorrhage that hides the retina still counts for what it implies.
    grades = {key: grade or site.implied.get(key) for key, grade in site.given.items()}
    return protocol.rules_met(grades, site.present)


def _grounds(site: Site, protocol: Protocol) -> Iterator[_Ground]:
    rules = _rules(site, protocol)
    for rule in rules:
        yield rule, f"{_met_by(rule, site, protocol)} in {site.place}."
    referrals = [r for r in protocol.rules if r.grades and protocol.outcome(r.outcome).referral]
    if site.in_doubt and referrals and not any(rule in referrals for rule in rules):
        mildest = min(referrals, key=lambda r: protocol.urgency(r.outcome, r.within_days))
        yield (
            mildest,
            f"Disease that needs more than a routine check may be present in {site.place}.",
        )
    assert protocol.when_ungradable
    subject = site.place[0].upper() + site.place[1:]
    if not site.gradable:
        yield protocol.when_ungradable, f"{subject} is ungradable."
    elif protocol.scale in site.scales and not site.given[protocol.scales[0].key]:
        yield protocol.when_ungradable, f"{subject} has no grade."


def _met_by(rule: Rule, site: Site, protocol: Protocol) -> str:
    terms = protocol.terms
    found = [name for name in site.present if set(terms.lineage(name)) & set(rule.findings)]
    for scale in (scale for scale in site.scales if scale.key in rule.grades):
        grade = site.given[scale.key]
        signs = [n for n in site.present if least_grade(n, scale, terms) in rule.grades[scale.key]]
        found += (
            signs if signs and not grade else [scale.diagnosis(grade or site.implied[scale.key])]
        )
    said = ", ".join(found)
    return said[0].upper() + said[1:]


def _outcome(action: str, within_days: int | None, because: str, protocol: Protocol) -> Outcome:
    kind = protocol.outcome(action)
    return Outcome(
        action, kind.title, within_days, because, kind.referral, kind.routine, kind.plain
    )
