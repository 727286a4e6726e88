"""All that follows from a visit as it stands: its sites with their text, and its outcome."""

from dataclasses import dataclass, replace

from caselight.assessment import outcome as rules
from caselight.assessment.sites import Site, evidence_of, sites_of, usable_readings
from caselight.assessment.wording import coverage, impression, site_draft
from caselight.domain.hashing import content_hash
from caselight.domain.outcome import Outcome
from caselight.domain.protocol import Protocol
from caselight.domain.reading import Draft, Sentence, SitePrediction, SiteReading
from caselight.domain.visit import Visit, VisitImage


@dataclass(frozen=True)
class SiteText:
    """A site with its part of the report."""

    site: Site
    reading: SiteReading | None
    """The model's, if it is up to date."""
    draft: Draft | None
    """None while the model has yet to write it."""
    sentences: tuple[Sentence, ...]
    """The drafted sentences that still stand in the text, in its order."""
    text: str
    printed: tuple[VisitImage, ...]
    urgency: float

    @property
    def says_something(self) -> bool:
        return any(self.site.given.values()) or bool(self.text.strip()) or not self.site.gradable


@dataclass(frozen=True)
class Conclusion:
    parts: list[SiteText]
    """In the report's order."""
    proposed: Outcome | None
    """What the rules give."""
    outcome: Outcome | None
    """The doctor's choice, or else what the rules give."""
    drafted_impression: str
    impression: str
    """The doctor's words, or else the drafted ones."""
    coverage: str

    @property
    def urgency(self) -> float:
        return max(part.urgency for part in self.parts)

    def of_image(self, image: int) -> SiteText:
        return next(p for p in self.parts if any(each.id == image for each in p.site.images))


def conclude(visit: Visit, protocol: Protocol, has_model: bool) -> Conclusion:
    """Returns the conclusion. Nothing of it is stored before signing, so none goes out of date."""
    sites, decided = sites_of(visit, protocol), visit.decisions
    evidence = evidence_of(visit, protocol)
    parts = [_part(site, visit, protocol, evidence, has_model) for site in sites]
    proposed = rules.dated(rules.by_the_rules(sites, protocol), visit.record.date)
    chosen = rules.as_chosen(decided.outcome, protocol) if decided.outcome else None
    # By the grades alone, so that equals keep the report's order whatever the model's chances.
    graded = [replace(site, prediction=SitePrediction()) for site in sites]
    worst_first = sorted(graded, key=lambda site: -rules.urgency(site, protocol))
    return Conclusion(
        parts,
        proposed,
        rules.dated(chosen, visit.record.date) or proposed,
        drafted := impression(worst_first, protocol),
        drafted if decided.impression is None else decided.impression,
        coverage(sites, protocol),
    )


def can_be_drafted(site: Site, protocol: Protocol) -> bool:
    """Tells whether the library's wording applies: it was learnt from the main scale's sites."""
    if protocol.scale and protocol.scale not in site.scales:
        return False
    is_withheld = (
        protocol.scale and site.notes.grades.get(protocol.slot(protocol.scale), "") is None
    )
    return site.gradable and not is_withheld and bool(usable_readings(site.images))


def request_of(site: Site, visit: Visit, protocol: Protocol, evidence: str) -> str:
    """Returns a fingerprint of all that a site's draft is written from."""
    said = [(each.text, each.is_understood) for each in site.said.statements]
    asked = evidence, visit.record, said, site.gradable, site.is_normal, site.grades
    return content_hash(repr(asked).encode())


def _part(site: Site, visit: Visit, protocol: Protocol, evidence: str, has_model: bool) -> SiteText:
    reading = visit.readings.get(site.name)
    if reading and reading.request != request_of(site, visit, protocol, evidence):
        reading = None
    is_awaited = has_model and reading is None
    if is_awaited and (can_be_drafted(site, protocol) or any(i.due for i in site.images)):
        draft = None
    else:
        draft = site_draft(site, protocol, reading.draft if reading else None)
    text = (draft.text if draft else "") if site.notes.text is None else site.notes.text
    known = {each.text: each for each in (*visit.drafted, *(draft.sentences if draft else ()))}
    standing = sorted(
        (s for s in known.values() if s.text in text), key=lambda s: text.index(s.text)
    )
    printed = _printed(site, protocol.report.images_of_each_site)
    urgency = rules.urgency(site, protocol)
    return SiteText(site, reading, draft, tuple(standing), text, printed, urgency)


def _printed(site: Site, usual: int) -> tuple[VisitImage, ...]:
    """Returns the usual count of the worst images, as the doctor has added to or taken from it."""
    worst = site.worst_first()[:usual]
    return tuple(i for i in site.images if (i in worst if i.printed is None else i.printed))
