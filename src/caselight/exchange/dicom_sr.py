"""A signed report as a Comprehensive SR document."""

import hashlib
from collections.abc import Iterable, Mapping

import highdicom as hd
from highdicom import sr
from pydicom import Dataset, uid

from caselight.domain.report import Part
from caselight.exchange import codes, dicom_study
from caselight.exchange.dicom_study import coded, long_string, person_name
from caselight.exchange.document import SOFTWARE_VERSION, Document, plain_text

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


def report_sr(document: Document) -> Dataset:
    report = document.report
    filing = dicom_study.filing_of(document)
    earlier = dicom_study.predecessor(document, "sr", uid.ComprehensiveSRStorage)
    # highdicom takes the patient from its first piece of evidence, and fails on a missing
    # attribute. So ours comes first, with identifiers that nothing refers to.
    study = filing.study
    study.SeriesInstanceUID = study.SOPInstanceUID = study.StudyInstanceUID
    study.SOPClassUID = uid.SecondaryCaptureImageStorage
    dataset = sr.ComprehensiveSR(
        evidence=[study, *filing.sources.values()],
        content=_content(document, filing.sources),
        series_number=900 + report.version,
        is_complete=True,
        is_final=True,
        is_verified=True,
        verifying_observer_name=person_name(report.signer),
        verifying_organization=long_string(document.letterhead.name) or "Not stated",
        previous_versions=[earlier] if earlier else None,
        record_evidence=False,
        coding_schemes=[hd.coding_schemes.CodingSchemeIdentificationItem(_LOCAL, name="caselight")],
        **dicom_study.instance_arguments(document, "sr"),
    )
    signed_at = f"{report.signed_at.astimezone():%Y%m%d%H%M%S%z}"
    dataset.VerifyingObserverSequence[0].VerificationDateTime = signed_at
    dataset.pop("ContributingEquipmentSequence", None)  # holds the time of export
    return dataset


def _content(document: Document, sources: Mapping[str, Dataset]) -> sr.ContainerContentItem:
    report = document.report
    items: list[sr.ContentItem] = [
        sr.PnameContentItem(_OBSERVER, person_name(report.signer), _CONTEXT)
    ]
    if report.model is not None:
        items.append(_text(_ALGORITHM_NAME, "caselight", _MODIFIES))
        items.append(
            _text(_ALGORITHM_VERSION, f"{SOFTWARE_VERSION}, model {report.model}", _MODIFIES)
        )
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
        kind, standard = document.grade_kind(part), document.standard_codes(part.grade)
        scale = document.scale and document.scale.name
        name = coded(kind) if kind else _local_code("grade", document.grade_label)
        value = coded(standard[0]) if standard else _local_code(f"{scale} {part.grade}", part.grade)
        items.append(sr.CodeContentItem(name, value, _CONTAINS))
    if plain_text(part.text):
        items.append(_text(coded(codes.FINDING), part.text))
    if source is not None:
        references = source.SOPClassUID, source.SOPInstanceUID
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
    """A digest, since a grade may be of any length and script, and a code value may not."""
    value = hashlib.sha256(identity.encode()).hexdigest()[:12].upper()
    return sr.CodedConcept(value, _LOCAL, long_string(meaning))
