"""What stands between a visit and its signature."""

from collections.abc import Iterator, Sequence

from caselight.assessment import conflicts
from caselight.assessment.conclusion import Conclusion, SiteText
from caselight.assessment.sites import Site, site_name
from caselight.clinic.safekeeping.mentions import Mentions
from caselight.clinic.worklist.identity import mismatch, under_another_patient
from caselight.clinic.worklist.wordings import unentered_doubts
from caselight.domain.protocol import Protocol
from caselight.domain.reading import BLANK
from caselight.domain.report import Report, is_one_record
from caselight.domain.visit import Visit, VisitImage, VisitState
from caselight.store.transaction import Transaction
from caselight.text.demographics import contradicts_age, contradicts_sex


def blockers(visit: Visit, conclusion: Conclusion, protocol: Protocol) -> list[str]:
    """Returns what must be mended first."""
    problems = [] if visit.record.patient else ["Set the patient."]
    for part in conclusion.parts:
        problems += [f"{part.site.title}: {problem}" for problem in _site_blockers(part, protocol)]
    if not any(part.says_something for part in conclusion.parts):
        problems.append("Give a grade or some text.")
    if BLANK in conclusion.impression:
        problems.append(f"Fill in or remove the blank {BLANK} in the impression.")
    problems += _outcome_blockers(visit, conclusion)
    if visit.state == VisitState.AMENDING and not (visit.reason or "").strip():
        problems.append("Say why the report is amended.")
    return problems


def confirmations(
    db: Transaction, visit: Visit, conclusion: Conclusion, earlier: Sequence[Report]
) -> list[str]:
    """Returns the conflicts that the doctor may sign, but only knowingly, the gravest first.

    A wrong patient comes before a wrong eye, that before a missed referral, and that before words
    that disagree. An amendment is not asked again about what it leaves as it was.
    """
    protocol, last = db.settings.protocol, earlier[-1] if earlier else None
    is_new_record = last is None or last.record != visit.record
    changed = [part for part in conclusion.parts if not (last and _is_as_signed(part, last))]
    rechecked = conclusion.parts if is_new_record else changed
    doubts = [doubt] if is_new_record and (doubt := mismatch(db, visit)) else []
    misfiled = under_another_patient(db, visit) if is_new_record else set()
    doubts += [
        f"{label}: the very same image is filed under another patient."
        for part in conclusion.parts
        for label, image in labelled_images(part.site)
        if image.id in misfiled
    ]
    doubts += _earlier_patient_doubts(visit, conclusion, earlier)
    doubts += _taken_out_doubts(visit, conclusion, last)
    doubts += [doubt for part in changed for doubt in _eye_doubts(part, protocol)]
    doubts += unentered_doubts(db, visit, last)
    doubts += _outcome_doubts(visit, conclusion, protocol, last)
    for check in (conflicts.grade_conflicts, conflicts.text_conflicts):
        doubts += [f"{p.site.title}: {doubt}" for p in changed for doubt in check(p, protocol)]
    for part in rechecked:
        for what, differs in (("an age", contradicts_age), ("a sex", contradicts_sex)):
            if differs(part.text, visit.record, part.site.notes.keywords):
                doubts.append(f"{part.site.title}: the text gives {what} that the record does not.")
    return doubts + list(conflicts.impression_conflicts(visit.decisions, conclusion, protocol))


def labelled_images(site: Site) -> Iterator[tuple[str, VisitImage]]:
    for number, image in enumerate(site.images, start=1):
        yield f"{site.title}, image {number}" if len(site.images) > 1 else site.title, image


def disputed_site(image: VisitImage, protocol: Protocol) -> str | None:
    """Returns the eye or organ that the model sees, where the record gives another."""
    seen = image.reading.predicted_site if image.reading else None
    is_stated = image.organ if protocol.organs else image.eye
    return seen if is_stated and seen not in (None, site_name(image, protocol)) else None


def _is_as_signed(part: SiteText, report: Report) -> bool:
    site = part.site
    now = site.name, {i.image for i in site.images}, [*filter(None, site.given.values())]
    return any(
        now == (each.name, set(each.images), [*filter(None, each.grades.values())])
        and (each.text, each.findings) == (part.text.strip(), site.findings)
        and (each.keywords, each.gradable) == (site.notes.keywords, site.gradable)
        for each in report.sites
    )


def _site_blockers(part: SiteText, protocol: Protocol) -> Iterator[str]:
    site = part.site
    if protocol.paired is not False and site.eye is None:
        setup = " If these are not eyes, an administrator says so under Setup."
        yield "say which eye it is." + ("" if protocol.paired else setup)
    slots = {protocol.slot(scale): scale.grades for scale in protocol.scales}
    if any(g and g not in slots.get(slot, ()) for slot, g in site.notes.grades.items()):
        yield "the scale has changed. Choose the grade again."
    if site.gradable and site.said.is_ungradable:
        yield "a keyword calls it ungradable. Mark it so, or take that keyword away."
    if BLANK in part.text:
        yield f"fill in or remove the blank {BLANK}."


def _outcome_blockers(visit: Visit, conclusion: Conclusion) -> Iterator[str]:
    outcome = conclusion.outcome
    if visit.decisions.outcome and not (outcome and outcome.overridden):
        yield "The protocol has changed. Choose the outcome again."
    elif outcome and outcome.overridden:
        if conclusion.proposed and not outcome.because:
            yield "Say why the outcome differs from the protocol's."
        if outcome.within_days is None and not outcome.routine:
            yield "Say within how many days the outcome is due."
        for site in (part.site for part in conclusion.parts):
            if outcome.routine and not site.gradable:
                yield f"{site.title}: it is ungradable, so the outcome cannot be a routine one."


def _earlier_patient_doubts(
    visit: Visit, conclusion: Conclusion, earlier: Sequence[Report]
) -> Iterator[str]:
    ours = visit.record.identity
    others = {r.record.identity for r in earlier if not is_one_record(r.record.identity, ours)}
    because = conclusion.outcome.because if conclusion.outcome else ""
    texts = [*(part.text for part in conclusion.parts), conclusion.impression, because]
    if others and any(map(Mentions(others).found_in, texts)):
        yield "The text names the patient whom this report was first signed for. Take that out."


def _taken_out_doubts(visit: Visit, conclusion: Conclusion, last: Report | None) -> Iterator[str]:
    if last is None:
        if visit.decisions.on_taken_out:
            yield (
                "An image was taken out after a grade, words or the outcome were given. They must "
                "rest on the other images."
            )
        return
    lost = {last.site_of(image.image).name for image in visit.taken_out}
    for site in (part.site for part in conclusion.parts if part.site.name in lost):
        yield f"{site.title}: an image was taken out. What is said of it must rest on the others."
    if lost and (visit.decisions.outcome or visit.decisions.impression is not None):
        yield "An image was taken out after the outcome was chosen or the impression written."


def _eye_doubts(part: SiteText, protocol: Protocol) -> Iterator[str]:
    for label, image in labelled_images(part.site) if part.site.eye else ():
        if seen := disputed_site(image, protocol):
            yield f"{label}: the picture looks like a {seen} eye."
    yield from (f"{part.site.title}: {each}" for each in conflicts.eye_conflicts(part))


def _outcome_doubts(
    visit: Visit, conclusion: Conclusion, protocol: Protocol, last: Report | None
) -> Iterator[str]:
    outcome, proposed, override = conclusion.outcome, conclusion.proposed, visit.decisions.outcome
    if outcome is None or proposed is None:
        return
    asks_more = protocol.urgency(proposed.action, 0) > protocol.urgency(outcome.action, 0)
    if override and asks_more and override.instead_of != proposed.action:
        yield f"Since you chose the outcome, the protocol has come to say: {proposed.title}."
    signed = {(each.keywords, each.text) for each in (last.sites if last else ())}
    for part in conclusion.parts if outcome.routine and not override else ():
        site = part.site
        if (site.notes.keywords, part.text.strip()) in signed:
            continue
        if unknown := [*dict.fromkeys(conflicts.beyond_the_rules(site, protocol))]:
            yield (
                f"{site.title}: the outcome is a routine one, and the protocol has no rule for "
                f"“{'”, “'.join(unknown)}”."
            )
    for part in () if override else conclusion.parts:
        if (part.site.notes.keywords, part.text.strip()) not in signed:
            unsaid = conflicts.unsaid_findings(part, protocol, outcome.routine)
            yield from (f"{part.site.title}: {each}" for each in unsaid)
    if last or override:
        return
    sites = {part.site.name: part.site for part in conclusion.parts}
    is_by_grade = any(protocol.needs_referral(site.given) for site in sites.values())
    for site in sites.values():
        by_model = (key for key, given in site.grades.items() if given.by == "model")
        if outcome.routine and any(site.prediction.grades[key].unchecked for key in by_model):
            yield f"{site.title}: the routine outcome rests on a starter's unchecked grade."
        if site.in_doubt and not is_by_grade:
            yield (
                f"{site.title}: the model would refer, though the grade alone would not. The "
                "referral stands unless you choose a grade."
            )
    for kind in protocol.sites:
        if outcome.routine and kind.expected and kind.name not in sites:
            yield f"{kind.title}: there is no image of it, and the outcome is a routine one."
