"""One visit as the reading page shows it."""

from collections.abc import Iterator, Set
from dataclasses import dataclass, replace

from caselight.assessment.chips import Chip, chips_of
from caselight.assessment.conclusion import SiteText
from caselight.assessment.grades import SiteGrade, least_grade
from caselight.assessment.outcome import is_referred_on_doubt, refers
from caselight.assessment.sites import Site
from caselight.assessment.wording import conclusion as site_conclusion
from caselight.clinic.worklist.checks import blockers, confirmations, disputed_site, labelled_images
from caselight.clinic.worklist.identity import mismatch, under_another_patient
from caselight.clinic.worklist.wordings import Wordings
from caselight.domain.change import Field
from caselight.domain.decisions import FindingStatus, Override
from caselight.domain.outcome import Outcome
from caselight.domain.protocol import Protocol
from caselight.domain.reading import Reading, Sentence, SitePrediction
from caselight.domain.record import Eye, Record
from caselight.domain.report import Report
from caselight.domain.visit import EDITABLE, Visit, VisitState
from caselight.findings.reader import reader_of
from caselight.server.history import EarlierVisit, history_of
from caselight.server.protocol_view import ProtocolView, view_protocol
from caselight.store.store import Store


@dataclass(frozen=True)
class SiteView:
    name: str
    title: str
    images: list[int]
    worst_image: int | None
    gradable: bool
    marked_gradable: bool | None
    """What the doctor said of that. Otherwise it follows the model and the keywords."""
    normal: bool
    can_be_normal: bool
    """Whether the protocol has a sentence for that."""
    grades: dict[str, SiteGrade]
    """One for each scale that applies here."""
    prediction: SitePrediction
    refer: bool | None
    in_doubt: bool
    """Whether the model would refer though the grades would not, and no doctor has graded it."""
    known_findings: list[str]
    """Those that can be ticked here."""
    findings: dict[str, FindingStatus]
    """Those that were ticked, and those that keywords name."""
    ticked: dict[str, FindingStatus]
    keywords: tuple[str, ...]
    understood: list[Chip]
    """How the keywords were read, while they can be changed."""
    suggested_findings: list[str]
    suggested_keywords: list[str]
    """Those that say more than a tick can, and name no grade."""
    conclusion: str
    text: str
    """The doctor's if `written`, else the draft."""
    written: bool
    draft: str | None
    sentences: tuple[Sentence, ...]
    warnings: list[str]
    due: bool
    """Whether the model has yet to read or draft it as it now stands."""


@dataclass(frozen=True)
class ImageView:
    """`grade`, `chosen`, `keywords`, `text`, `written`, `sentences` and `due` are its site's."""

    id: int
    image: str
    """The hash by which a report names it."""
    label: str
    source: str
    site: str
    eye: Eye | None
    organ: str | None
    disputed_site: str | None
    """The eye or organ that the model sees, where the record gives another."""
    printed: bool
    reading: Reading | None
    under_another_patient: bool
    grade: str | None
    chosen: bool
    keywords: tuple[str, ...]
    text: str
    written: bool
    sentences: tuple[Sentence, ...]
    due: bool


@dataclass(frozen=True)
class SetAside:
    """Words that were overwritten, that collided, or that were typed and not entered."""

    field: Field
    text: str
    site: str | None
    """As it is called now."""
    by: str | None
    at: str


@dataclass(frozen=True)
class VisitView:
    """The working copy. What was signed is in `reports`, and only there is it sure to be exact."""

    id: int
    record: Record
    state: VisitState
    revision: int
    edited_revision: int
    edited_by: str | None
    reason: str | None
    protocol: ProtocolView
    sites: list[SiteView]
    images: list[ImageView]
    impression: str
    impression_written: bool
    outcome: Outcome | None
    proposed_outcome: Outcome | None
    """What the protocol's rules give, whatever the doctor has chosen."""
    override: Override | None
    coverage: str
    mismatch: str | None
    """Where the same id is on record with another name, date of birth or sex."""
    blockers: list[str]
    confirmations: list[str]
    set_aside: list[SetAside]
    reports: list[Report]
    follow_up_closed: bool
    """Whether a person has closed what the signed outcome left to be done."""
    earlier: list[EarlierVisit]
    earlier_omitted: int
    """The count of older images that `earlier` has no room for."""


def view_visit(store: Store, visit_id: int) -> VisitView:
    with store.read() as db:
        visit, protocol = db.visits.get(visit_id), db.settings.protocol
        conclusion, editable = db.visits.conclusion(visit), visit.state in EDITABLE
        earlier, omitted = history_of(db, visit)
        reports = [] if visit.state == VisitState.OPEN else db.reports.of_visit(visit.id)
        sites = {part.site.name: _site_view(part, protocol, editable) for part in conclusion.parts}
        misfiled = under_another_patient(db, visit)
        images = {
            image.id: image
            for part in conclusion.parts
            for image in _image_views(part, sites[part.site.name], misfiled, protocol)
        }
        view = VisitView(
            id=visit.id,
            record=visit.record,
            state=visit.state,
            revision=visit.revision,
            edited_revision=visit.edited_revision,
            edited_by=visit.edited_by,
            reason=visit.reason,
            protocol=view_protocol(protocol),
            sites=list(sites.values()),
            images=[images[image.id] for image in visit.images],
            impression=conclusion.impression,
            impression_written=visit.decisions.impression is not None,
            outcome=conclusion.outcome,
            proposed_outcome=conclusion.proposed,
            override=visit.decisions.outcome,
            coverage=conclusion.coverage,
            mismatch=mismatch(db, visit) if editable else None,
            blockers=blockers(visit, conclusion, protocol) if editable else [],
            confirmations=confirmations(db, visit, conclusion, reports) if editable else [],
            set_aside=_set_aside(Wordings(db, visit)),
            reports=reports,
            follow_up_closed=bool(reports) and db.follow_ups.is_closed(visit.id),
            earlier=earlier,
            earlier_omitted=omitted,
        )
    return _as_signed(view, visit) if visit.state == VisitState.SIGNED else view


def _set_aside(wordings: Wordings) -> list[SetAside]:
    placed = ((each, wordings.site_of(each)) for each in wordings.set_aside())
    return [
        SetAside(w.field, w.text, site.name if site else None, w.by, w.at) for w, site in placed
    ]


def _as_signed(view: VisitView, visit: Visit) -> VisitView:
    """Takes from the report what a later protocol, or the joining of two fields, would alter."""
    report = view.reports[-1]
    parts = {part.image: part for part in report.parts}
    images = [
        replace(shown, grade=parts[image.image].grade, text=parts[image.image].text)
        for shown, image in zip(view.images, visit.images, strict=True)
    ]
    signed = replace(view, images=images, impression=report.impression, coverage=report.coverage)
    return replace(signed, outcome=report.outcome, proposed_outcome=None)


def _site_view(part: SiteText, protocol: Protocol, editable: bool) -> SiteView:
    site, reading, kinds = part.site, part.reading, protocol.findings_at(part.site.name)
    offered = reading.suggested_keywords if reading else ()
    suggested_findings, suggested_keywords = _suggestions(offered, site, protocol)
    warnings = [*(part.draft.warnings if part.draft else ()), reading and reading.warning]
    return SiteView(
        name=site.name,
        title=site.title,
        images=[image.id for image in site.images],
        worst_image=site.worst_first()[0].id if site.images else None,
        gradable=site.gradable,
        marked_gradable=site.notes.gradable,
        normal=site.is_normal,
        can_be_normal=bool(protocol.site(site.name).normal),
        grades=site.grades,
        prediction=site.prediction,
        refer=refers(site, protocol),
        in_doubt=is_referred_on_doubt(site, protocol),
        known_findings=list(dict.fromkeys([*(kind.name for kind in kinds), *site.findings])),
        findings=site.findings,
        ticked=site.notes.findings,
        keywords=site.notes.keywords,
        understood=chips_of(site, protocol) if editable else [],
        suggested_findings=suggested_findings,
        suggested_keywords=suggested_keywords,
        conclusion=site_conclusion(site, protocol),
        text=part.text,
        written=site.notes.text is not None,
        draft=part.draft.text if part.draft else None,
        sentences=part.sentences,
        warnings=[each for each in warnings if each],
        due=editable and (reading is None or any(image.due for image in site.images)),
    )


def _suggestions(
    offered: tuple[str, ...], site: Site, protocol: Protocol
) -> tuple[list[str], list[str]]:
    """Returns the findings to tick, and the keywords to add."""
    elsewhere = {kind.name for kind in protocol.findings}
    elsewhere -= {kind.name for kind in protocol.findings_at(site.name)}
    findings: list[str] = []
    keywords = []
    for keyword in offered:
        mentions = reader_of(protocol).sentence(keyword, site.name)
        present = [name for each in mentions if each.status == "present" for name in each.findings]
        fits = all(n not in elsewhere and _fits_grades(n, site, protocol) for n in present)
        if not mentions or not fits or any(each.claims for each in mentions):
            continue
        if present and len(mentions) == 1 and mentions[0].is_whole:
            findings += present
        else:
            keywords.append(keyword)
    return list(dict.fromkeys(findings)), keywords


def _fits_grades(finding: str, site: Site, protocol: Protocol) -> bool:
    """Tells whether a finding implies nothing worse, so that both can be accepted at one key."""
    graded = ((scale, site.given[scale.key]) for scale in site.scales)
    return all(
        scale.worst([g, least_grade(finding, scale, protocol.terms)]) == g
        for scale, g in graded
        if g
    )


def _image_views(
    part: SiteText, site: SiteView, misfiled: Set[int], protocol: Protocol
) -> Iterator[ImageView]:
    grade, printed = protocol.on_main_scale(site.grades), {image.id for image in part.printed}
    offered = part.reading.suggested_keywords if part.reading else ()
    for label, image in labelled_images(part.site):
        reading = image.reading and replace(
            image.reading, draft=site.draft, suggested_keywords=offered
        )
        yield ImageView(
            id=image.id,
            image=image.image,
            label=label,
            source=image.source,
            site=site.name,
            eye=image.eye,
            organ=image.organ,
            disputed_site=disputed_site(image, protocol),
            printed=image.id in printed,
            reading=reading,
            under_another_patient=image.id in misfiled,
            grade=grade.grade if grade else None,
            chosen=bool(grade and grade.is_doctors),
            keywords=site.keywords,
            text=site.text,
            written=site.written,
            sentences=site.sentences,
            due=site.due,
        )
