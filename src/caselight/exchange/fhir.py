"""A signed report as a FHIR R4 bundle: a DiagnosticReport, its Observations, and its people."""

import base64
from collections.abc import Mapping
from typing import Any

from caselight.domain.report import Part, Report
from caselight.exchange import codes
from caselight.exchange.document import Document, derived_id, plain_text
from caselight.exchange.pdf import report_pdf

_Json = dict[str, Any]
_SYSTEMS = {
    "LN": "http://loinc.org",
    "SCT": "http://snomed.info/sct",
    "DCM": "http://dicom.nema.org/resources/ontology/DCM",
}
_URI = "urn:ietf:rfc:3986"
_LOCAL = "urn:caselight"
_IMAGING = {
    "system": "http://terminology.hl7.org/CodeSystem/observation-category",
    "code": "imaging",
}


def report_fhir(document: Document) -> _Json:
    report = document.report
    observations = {}
    for number, part in enumerate(report.parts):
        if part.grade:
            observations[f"grade {number}"] = _observation(document, part) | _grade(document, part)
        if text := plain_text(part.text):
            finding = {"code": _concept(codes.FINDING), "valueString": text}
            observations[f"finding {number}"] = _observation(document, part) | finding
    resources = {
        "report": _diagnostic_report(document, list(observations)),
        "patient": _patient(report),
        "signer": {"resourceType": "Practitioner", "name": [{"text": plain_text(report.signer)}]},
        **observations,
    }
    return {
        "resourceType": "Bundle",
        "identifier": {"system": _URI, "value": f"urn:uuid:{report.uid}"},
        "type": "collection",
        "timestamp": report.signed_at.isoformat(timespec="seconds"),
        "entry": [
            {
                "fullUrl": derived_id(report, name).urn,
                "resource": resource | {"id": str(derived_id(report, name))},
            }
            for name, resource in resources.items()
        ],
    }


def _diagnostic_report(document: Document, observations: list[str]) -> _Json:
    report = document.report
    lines = [
        f"{document.heading(part)}: {_said(document, part)}"
        for part in report.parts
        if part.grade or part.text.strip()
    ]
    lines += [f"Amended: {report.reason}"] if report.reason else []
    pdf = base64.b64encode(report_pdf(document)).decode()
    return {
        "resourceType": "DiagnosticReport",
        # The same for all of a patient's versions, so that an amendment replaces what it amends.
        "identifier": [{"system": _URI, "value": f"urn:uuid:{document.patients_versions[0].uid}"}],
        **_signed(report),
        "code": _concept(codes.REPORT),
        "resultsInterpreter": [_reference(report, "signer")],
        "result": [_reference(report, name) for name in observations],
        "conclusion": plain_text("\n".join([*lines, document.software_note])),
        "presentedForm": [{"contentType": "application/pdf", "title": document.title, "data": pdf}],
    }


def _said(document: Document, part: Part) -> str:
    return f"{document.grade_label}: {part.grade}. {part.text}".strip() if part.grade else part.text


def _signed(report: Report) -> _Json:
    examined = {"effectiveDateTime": report.record.date.isoformat()} if report.record.date else {}
    return {
        "status": "amended" if report.version > 1 else "final",
        "subject": _reference(report, "patient"),
        **examined,
        "issued": report.signed_at.isoformat(timespec="seconds"),
        "performer": [_reference(report, "signer")],
    }


def _observation(document: Document, part: Part) -> _Json:
    observation = {
        "resourceType": "Observation",
        "category": [{"coding": [_IMAGING]}],
        **_signed(document.report),
    }
    site = document.codes.get("site")
    if part.eye:
        observation["bodySite"] = _concept(site or codes.EYE) | {"text": f"{part.eye} eye"}
        side = {
            "code": _concept(codes.LATERALITY),
            "valueCodeableConcept": _concept(codes.SIDES[part.eye]),
        }
        observation["component"] = [side]
    elif site:
        observation["bodySite"] = _concept(site)
    return observation


def _grade(document: Document, part: Part) -> _Json:
    grade = " ".join(plain_text(part.grade or "").split())
    scale = (document.scale and document.scale.name) or "own"
    kind = document.grade_kind(part) or {"system": _LOCAL, "code": "grade"}
    local = {"system": f"{_LOCAL}:scale:{scale}", "code": grade}
    return {
        "code": _concept(kind) | {"text": document.grade_label},
        "valueCodeableConcept": _concept(*document.standard_codes(grade), local) | {"text": grade},
    }


def _patient(report: Report) -> _Json:
    record = report.record
    details = {
        "name": record.name and [{"text": plain_text(record.name)}],
        "gender": record.sex,
        "birthDate": record.birth_date and record.birth_date.isoformat(),
    }
    known = {name: value for name, value in details.items() if value}
    return {"resourceType": "Patient", "identifier": [{"value": record.patient}], **known}


def _concept(*codings: Mapping[str, str]) -> _Json:
    return {"coding": [{**c, "system": _SYSTEMS.get(c["system"], c["system"])} for c in codings]}


def _reference(report: Report, name: str) -> _Json:
    return {"reference": derived_id(report, name).urn}
