"""A signed report as a FHIR R4 bundle: a DiagnosticReport, its Observations, and its people."""

import base64
from collections.abc import Mapping
from dataclasses import replace
from typing import Any
from urllib.parse import quote

from caselight.domain.report import Part, derived_id
from caselight.exchange import codes
from caselight.exchange.characters import plain_text
from caselight.exchange.document import Document
from caselight.exchange.pdf import report_pdf

_Json = dict[str, Any]
_SYSTEMS = {
    "LN": "http://loinc.org",
    "SCT": "http://snomed.info/sct",
    "DCM": "http://dicom.nema.org/resources/ontology/DCM",
}
_URI = "urn:ietf:rfc:3986"
_LOCAL = "urn:caselight"
_WITHDRAWN = "entered-in-error"
_IMAGING = {
    "system": "http://terminology.hl7.org/CodeSystem/observation-category",
    "code": "imaging",
}


def report_fhir(document: Document) -> _Json:
    """Returns the bundle. Each resource keeps its id in all of a patient's versions."""
    report, results = document.report, _observations(document)
    withdrawn = {}
    for count in range(1, len(versions := document.patients_versions)):
        for name, earlier in _observations(replace(document, versions=versions[:count])).items():
            said = {key: value for key, value in earlier.items() if not key.startswith("value")}
            withdrawn[name] = said | _signed(document) | {"status": _WITHDRAWN}
    resources = {
        "report": _diagnostic_report(document, list(results)),
        "patient": _patient(document),
        "signer": {"resourceType": "Practitioner", "name": [{"text": plain_text(report.signer)}]},
        **results,
        **{name: each for name, each in withdrawn.items() if name not in results},
    }
    return {
        "resourceType": "Bundle",
        "identifier": _identifier(report.uid),
        "type": "collection",
        "timestamp": report.signed_at.isoformat(timespec="seconds"),
        "entry": [
            {
                "fullUrl": f"urn:uuid:{_id(document, name)}",
                "resource": resource | {"id": _id(document, name)},
            }
            for name, resource in resources.items()
        ],
    }


def _observations(document: Document) -> dict[str, _Json]:
    """Returns them by name. An image keeps its first number, though its eye may be corrected."""
    images = [part.image for part in document.patients_versions[0].parts]
    found = {}
    for part in document.report.parts:
        number = images.index(part.image)
        if part.grade:
            found[f"grade {number}"] = _observation(document, part) | _grade(document, part)
        if text := plain_text(part.text):
            finding = {"code": _concept(codes.FINDING), "valueString": text}
            found[f"finding {number}"] = _observation(document, part) | finding
    return {
        name: each | {"identifier": [_identifier(_id(document, name))]}
        for name, each in found.items()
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
        "identifier": [_identifier(document.patients_versions[0].uid)],
        **_signed(document),
        "code": _concept(codes.REPORT),
        "resultsInterpreter": [_reference(document, "signer")],
        "result": [_reference(document, name) for name in observations],
        "conclusion": plain_text("\n".join([*lines, document.software_note])),
        "presentedForm": [{"contentType": "application/pdf", "title": document.title, "data": pdf}],
    }


def _said(document: Document, part: Part) -> str:
    return f"{document.grade_label}: {part.grade}. {part.text}".strip() if part.grade else part.text


def _signed(document: Document) -> _Json:
    report = document.report
    status = "amended" if report.version > 1 else "final"
    examined = {"effectiveDateTime": report.record.date.isoformat()} if report.record.date else {}
    return {
        "status": _WITHDRAWN if document.is_misfiled else status,
        "subject": _reference(document, "patient"),
        **examined,
        "issued": report.signed_at.isoformat(timespec="seconds"),
        "performer": [_reference(document, "signer")],
    }


def _observation(document: Document, part: Part) -> _Json:
    observation = {
        "resourceType": "Observation",
        "category": [{"coding": [_IMAGING]}],
        **_signed(document),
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
    scale = (document.report.scale and document.report.scale.name) or "own"
    local = {"system": f"{_LOCAL}:scale:{scale}", "code": grade}
    return {
        "code": _concept({"system": _LOCAL, "code": "grade"}) | {"text": document.grade_label},
        "valueCodeableConcept": _concept(*document.standard_codes(grade), local) | {"text": grade},
    }


def _patient(document: Document) -> _Json:
    record = document.report.record
    identifier: _Json = {"value": plain_text(record.patient or "")}
    if issuer := plain_text(record.issuer or ""):
        system = f"{_LOCAL}:issuer:{quote(issuer.casefold(), safe='')}"
        identifier |= {"system": system, "assigner": {"display": issuer}}
    details = {
        "name": record.name and [{"text": plain_text(record.name)}],
        "gender": record.sex,
        "birthDate": record.birth_date and record.birth_date.isoformat(),
    }
    known = {name: value for name, value in details.items() if value}
    return {"resourceType": "Patient", "identifier": [identifier], **known}


def _concept(*codings: Mapping[str, str]) -> _Json:
    return {"coding": [{**c, "system": _SYSTEMS.get(c["system"], c["system"])} for c in codings]}


def _id(document: Document, name: str) -> str:
    # An amendment may have another signer, who must not replace the first.
    owner = document.report if name == "signer" else document.patients_versions[0]
    return str(derived_id(owner.uid, name))


def _identifier(uuid: str) -> _Json:
    return {"system": _URI, "value": f"urn:uuid:{uuid}"}


def _reference(document: Document, name: str) -> _Json:
    return {"reference": f"urn:uuid:{_id(document, name)}"}
