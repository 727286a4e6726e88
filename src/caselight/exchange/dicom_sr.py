"""A signed report as a Comprehensive SR document."""

from collections.abc import Iterable, Iterator, Mapping

import highdicom as hd
from highdicom import sr
from pydicom import Dataset, uid

from caselight.domain.outcome import Outcome
from caselight.domain.protocol import WHOLE
from caselight.domain.report import Report, SiteReport
from caselight.exchange import codes, dicom_study
from caselight.exchange.characters import plain_text
from caselight.exchange.dicom_study import coded, digest, item, long_string, person_name
from caselight.exchange.document import Document
from caselight.exchange.wording import Graded, due_words, grades_of, ground, text_of

_LOCAL = "99CASELIGHT"
_CONTAINS, _MODIFIES, _CONTEXT = "CONTAINS", "HAS CONCEPT MOD", "HAS OBS CONTEXT"

_FINDINGS = sr.CodedConcept("121070", "DCM", "Findings")
_IMPRESSIONS = sr.CodedConcept("121072", "DCM", "Impressions")
_RECOMMENDATIONS = sr.CodedConcept("121074", "DCM", "Recommendations")
_RECOMMENDATION = sr.CodedConcept("121075", "DCM", "Recommendation")
_COMMENT = sr.CodedConcept("121106", "DCM", "Comment")
_SOURCE = sr.CodedConcept("121112", "DCM", "Source of Measurement")
_OBSERVER = sr.CodedConcept("121008", "DCM", "Person Observer Name")
_ALGORITHM_NAME = sr.CodedConcept("111001", "DCM", "Algorithm Name")
_ALGORITHM_VERSION = sr.CodedConcept("111003", "DCM", "Algorithm Version")
_SITE = sr.CodedConcept("363698007", "SCT", "Finding Site")
_REASON = sr.CodedConcept("amendment", _LOCAL, "Reason for amendment")
_COVERAGE = sr.CodedConcept("coverage", _LOCAL, "What was and was not assessed")
_GRADABILITY = sr.CodedConcept("gradability", _LOCAL, "Gradability")
_GRADABLE = sr.CodedConcept("gradable", _LOCAL, "Gradable")
_UNGRADABLE = sr.CodedConcept("ungradable", _LOCAL, "Ungradable")
_PATIENT_AND_STUDY = (
    *("PatientID", "PatientName", "PatientBirthDate", "PatientSex"),
    *("AccessionNumber", "StudyID", "StudyDate", "StudyTime"),
)


def report_sr(document: Document) -> Dataset:
    report = document.report
    filing = dicom_study.filing_of(document)
    study, sources = filing.study.StudyInstanceUID, filing.sources.values()
    # highdicom takes the patient from its first piece of evidence, and fails on a missing
    # attribute. It also copies the content and searches it three times, which is most of the work.
    # So it gets a blank for each, and the true ones are written below.
    blank = item(**dict.fromkeys(_PATIENT_AND_STUDY), SOPClassUID=uid.SecondaryCaptureImageStorage)
    blank.StudyInstanceUID = blank.SeriesInstanceUID = blank.SOPInstanceUID = study
    dataset = sr.ComprehensiveSR(
        evidence=[blank],
        content=_container(coded(codes.REPORT), [], None),
        series_number=900 + report.version,
        is_complete=True,
        is_final=True,
        is_verified=True,
        verifying_observer_name=person_name(report.signer),
        verifying_organization=long_string(document.letterhead.name) or "Not stated",
        record_evidence=False,
        coding_schemes=[hd.coding_schemes.CodingSchemeIdentificationItem(_LOCAL, name="caselight")],
        **dicom_study.instance_arguments(document, "sr"),
    )
    signed_at = f"{report.signed_at.astimezone():%Y%m%d%H%M%S%z}"
    dataset.VerifyingObserverSequence[0].VerificationDateTime = signed_at
    dataset.pop("ContributingEquipmentSequence", None)  # holds the time of export
    dataset.ContentSequence = sr.ContentSequence(_content(document, filing.sources))
    del dataset.CurrentRequestedProcedureEvidenceSequence
    if sources:  # the first is in this study, and others may be in another of the same day
        dataset.CurrentRequestedProcedureEvidenceSequence = dicom_study.references_by_study(sources)
    return dicom_study.finish(dataset, document, filing, "sr")


def _content(document: Document, sources: Mapping[str, Dataset]) -> list[sr.ContentItem]:
    report = document.report
    items: list[sr.ContentItem] = [
        sr.PnameContentItem(_OBSERVER, person_name(report.signer), _CONTEXT)
    ]
    if report.model is not None:
        items.append(_text(_ALGORITHM_NAME, "caselight", _MODIFIES))
        items.append(_text(_ALGORITHM_VERSION, f"model {report.model}", _MODIFIES))
    for section in report.sections:
        items += _section(section, report, sources)
    if report.reason:
        items.append(_text(_REASON, report.reason))
    return [*items, _text(_COMMENT, document.software_note)]


def _section(name: str, report: Report, sources: Mapping[str, Dataset]) -> Iterator[sr.ContentItem]:
    if name == "sites":
        for site in report.examined_sites:
            items = [*_place(report, site), *_assessment(report, site)]
            yield _container(_FINDINGS, [*items, *_images(report, site, sources)], _CONTAINS)
    elif name == "impression" and plain_text(report.impression):
        impression = _text(coded(codes.IMPRESSION), report.impression)
        yield _container(_IMPRESSIONS, [impression], _CONTAINS)
    elif name == "outcome" and report.outcome:
        yield _container(_RECOMMENDATIONS, _outcome(report.outcome), _CONTAINS)
    elif name == "coverage" and report.coverage:
        yield _text(_COVERAGE, report.coverage)


def _place(report: Report, site: SiteReport) -> Iterator[sr.ContentItem]:
    if code := site.code or (codes.EYE if site.eye else None):
        place = sr.CodeContentItem(_SITE, coded(code), _MODIFIES)
        if site.eye:
            side = coded(codes.LATERALITY), coded(codes.SIDES[site.eye])
            place.ContentSequence = sr.ContentSequence([sr.CodeContentItem(*side, _MODIFIES)])
        yield place
    elif site.name != WHOLE and not report.is_by_image:
        yield sr.CodeContentItem(_SITE, _local_code(f"site {site.name}", site.title), _MODIFIES)
    # In words too, since many viewers show no modifiers.
    yield _text(_COMMENT, site.title)


def _assessment(report: Report, site: SiteReport) -> Iterator[sr.ContentItem]:
    if not site.gradable:
        yield sr.CodeContentItem(_GRADABILITY, _UNGRADABLE, _CONTAINS)
    elif any(site.grades.values()) and not report.is_by_image:
        yield sr.CodeContentItem(_GRADABILITY, _GRADABLE, _CONTAINS)
    for graded in grades_of(report, site):
        yield from _grade(graded)
    for name, status in site.findings.items():
        # The status is the value, and no modifier, so that no viewer shows an absent one as found.
        finding = _local_code(f"finding {name}", name)
        yield sr.CodeContentItem(finding, coded(codes.STATUSES[status]), _CONTAINS)
    if text := text_of(site):
        yield _text(coded(codes.FINDING), text)


def _grade(graded: Graded) -> Iterator[sr.ContentItem]:
    scale, grade, standard = graded.scale, graded.grade, graded.standard_codes
    name = _local_code("grade" if graded.is_main else f"scale {scale.key}", scale.label)
    local = _local_code(f"{scale.name if graded.is_main else scale.key} {grade}", grade)
    yield sr.CodeContentItem(name, coded(standard[0]) if standard else local, _CONTAINS)
    if local.meaning != plain_text(grade):  # too long for a code's meaning
        yield _text(_COMMENT, f"{scale.label}: {grade}")


def _images(
    report: Report, site: SiteReport, sources: Mapping[str, Dataset]
) -> Iterator[sr.ContentItem]:
    for part in report.parts:
        if part.image in site.images and (source := sources.get(part.image)):
            reference = source.SOPClassUID, source.SOPInstanceUID, part.frame
            yield sr.ImageContentItem(_SOURCE, *reference, relationship_type=_CONTAINS)


def _outcome(outcome: Outcome) -> Iterator[sr.ContentItem]:
    action = _local_code(f"outcome {outcome.action}", outcome.title)
    yield sr.CodeContentItem(coded(codes.FOLLOW_UP), action, _CONTAINS)
    if outcome.due:
        yield sr.DateContentItem(coded(codes.FOLLOW_UP_DATE), outcome.due, _CONTAINS)
    lines = outcome.title, due_words(outcome), ground(outcome)
    yield _text(_RECOMMENDATION, "\n".join(filter(None, lines)))


def _container(
    name: sr.CodedConcept, items: Iterable[sr.ContentItem], relationship: str | None
) -> sr.ContainerContentItem:
    container = sr.ContainerContentItem(name, False, relationship_type=relationship)
    container.ContentSequence = sr.ContentSequence(list(items))
    return container


def _text(name: sr.CodedConcept, text: str, relationship: str = _CONTAINS) -> sr.TextContentItem:
    return sr.TextContentItem(name, plain_text(text).replace("\n", "\r\n"), relationship)


def _local_code(identity: str, meaning: str) -> sr.CodedConcept:
    return sr.CodedConcept(digest(identity), _LOCAL, long_string(meaning))
