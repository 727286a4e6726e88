"""A signed report as a Comprehensive SR document."""

from collections.abc import Iterable, Mapping

import highdicom as hd
from highdicom import sr
from pydicom import Dataset, uid

from caselight.domain.report import Part
from caselight.exchange import codes, dicom_study
from caselight.exchange.characters import plain_text
from caselight.exchange.dicom_study import coded, digest, item, long_string, person_name
from caselight.exchange.document import Document

_LOCAL = "99CASELIGHT"
_CONTAINS, _MODIFIES, _CONTEXT = "CONTAINS", "HAS CONCEPT MOD", "HAS OBS CONTEXT"

_FINDINGS = sr.CodedConcept("121070", "DCM", "Findings")
_COMMENT = sr.CodedConcept("121106", "DCM", "Comment")
_SOURCE = sr.CodedConcept("121112", "DCM", "Source of Measurement")
_OBSERVER = sr.CodedConcept("121008", "DCM", "Person Observer Name")
_ALGORITHM_NAME = sr.CodedConcept("111001", "DCM", "Algorithm Name")
_ALGORITHM_VERSION = sr.CodedConcept("111003", "DCM", "Algorithm Version")
_SITE = sr.CodedConcept("363698007", "SCT", "Finding Site")
_REASON = sr.CodedConcept("amendment", _LOCAL, "Reason for amendment")
_PATIENT_AND_STUDY = (
    *("PatientID", "PatientName", "PatientBirthDate", "PatientSex"),
    *("AccessionNumber", "StudyID", "StudyDate", "StudyTime"),
)


def report_sr(document: Document) -> Dataset:
    report = document.report
    filing = dicom_study.filing_of(document)
    study, sources = filing.study.StudyInstanceUID, filing.sources.values()
    # highdicom takes the patient from its first piece of evidence, and fails on a missing
    # attribute. So a blank one comes first, and the lists of evidence are written below.
    blank = item(**dict.fromkeys(_PATIENT_AND_STUDY), SOPClassUID=uid.SecondaryCaptureImageStorage)
    blank.StudyInstanceUID = blank.SeriesInstanceUID = blank.SOPInstanceUID = study
    dataset = sr.ComprehensiveSR(
        evidence=[blank, *sources],
        content=_content(document, filing.sources),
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
    del dataset.CurrentRequestedProcedureEvidenceSequence
    if sources:  # the first is in this study, and others may be in another of the same day
        dataset.CurrentRequestedProcedureEvidenceSequence = dicom_study.references_by_study(sources)
    return dicom_study.finish(dataset, document, filing, "sr")


def _content(document: Document, sources: Mapping[str, Dataset]) -> sr.ContainerContentItem:
    report = document.report
    items: list[sr.ContentItem] = [
        sr.PnameContentItem(_OBSERVER, person_name(report.signer), _CONTEXT)
    ]
    if report.model is not None:
        items.append(_text(_ALGORITHM_NAME, "caselight", _MODIFIES))
        items.append(_text(_ALGORITHM_VERSION, f"model {report.model}", _MODIFIES))
    items += [_findings(document, part, sources.get(part.image)) for part in report.parts]
    if report.reason:
        items.append(_text(_REASON, report.reason))
    items.append(_text(_COMMENT, document.software_note))
    return _container(coded(codes.REPORT), items, None)


def _findings(document: Document, part: Part, source: Dataset | None) -> sr.ContainerContentItem:
    items: list[sr.ContentItem] = []
    stated_site = document.codes.get("site")
    if stated_site or part.eye:
        site = sr.CodeContentItem(_SITE, coded(stated_site or codes.EYE), _MODIFIES)
        if part.eye:
            side = sr.CodeContentItem(
                coded(codes.LATERALITY), coded(codes.SIDES[part.eye]), _MODIFIES
            )
            site.ContentSequence = sr.ContentSequence([side])
        items.append(site)
    # In words too, since many viewers show no modifiers.
    items.append(_text(_COMMENT, document.heading(part)))
    if part.grade:
        standard, scale = document.standard_codes(part.grade), document.report.scale
        name = _local_code("grade", document.grade_label)
        local = _local_code(f"{scale and scale.name} {part.grade}", part.grade)
        items.append(sr.CodeContentItem(name, coded(standard[0]) if standard else local, _CONTAINS))
        if local.meaning != plain_text(part.grade):  # too long for a code's meaning
            items.append(_text(_COMMENT, f"{document.grade_label}: {part.grade}"))
    if plain_text(part.text):
        items.append(_text(coded(codes.FINDING), part.text))
    if source is not None:
        references = source.SOPClassUID, source.SOPInstanceUID, part.frame
        items.append(sr.ImageContentItem(_SOURCE, *references, relationship_type=_CONTAINS))
    return _container(_FINDINGS, items, _CONTAINS)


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
