"""Where a report goes in a PACS: its patient, its study, and identifiers that a retry repeats."""

import datetime
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from highdicom.sr import CodedConcept
from pydicom import Dataset

from caselight.domain.errors import CaselightError
from caselight.domain.record import Record
from caselight.domain.report import Report
from caselight.exchange.document import SOFTWARE_VERSION, Document, derived_id, plain_text
from caselight.images.dicom_header import read_header, record_of
from caselight.images.forms import HEAD_BYTES, Form, form_of

UNICODE = "ISO_IR 192"
_LONG_STRING_BYTES = 64
_IDENTIFIERS = ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID", "SOPClassUID")
_OF_THE_STUDY = ("StudyDate", "StudyTime", "StudyID", "AccessionNumber", "ReferringPhysicianName")
_IF_PRESENT = ("IssuerOfPatientID", "StudyDescription")


@dataclass(frozen=True)
class Filing:
    study: Dataset
    """The patient's and the study's attributes."""
    sources: dict[str, Dataset]
    """By hash, the headers of the report's DICOM images."""


def filing_of(document: Document) -> Filing:
    """The source's study, or a new one where there is no source that names the signed patient."""
    record = document.report.record
    sources = {}
    for part in document.report.parts:
        content = document.images[part.image]
        if form_of(content[:HEAD_BYTES]) is Form.DICOM:
            header = read_header(content)
            if record_of(header).patient == record.patient and all(map(header.get, _IDENTIFIERS)):
                sources[part.image] = header
    study = _patient(record)
    if not sources:
        study.StudyInstanceUID = uid_for(
            document.patients_versions[0], f"study of {record.patient}"
        )
        study.StudyDate = _day(record.date)
        study.StudyTime = "000000" if record.date else ""
        study.StudyID = str(document.report.visit)
        study.AccessionNumber = study.ReferringPhysicianName = ""
        return Filing(study, sources)
    source = next(iter(sources.values()))
    study.StudyInstanceUID = source.StudyInstanceUID
    for name in (*_OF_THE_STUDY, *filter(source.get, _IF_PRESENT)):
        setattr(study, name, str(source.get(name) or ""))
    # Old cameras write 2024.03.05 and 10:15:00.
    study.StudyDate = study.StudyDate.replace(".", "").replace("-", "")
    study.StudyTime = study.StudyTime.replace(":", "")
    if record.name in (None, record_of(source).name):
        study.PatientName = str(source.get("PatientName") or "")  # in all its scripts
    return Filing(study, sources)


def predecessor(document: Document, kind: str, sop_class: str) -> Dataset | None:
    """The identifiers of the version that an amendment replaces, in this patient's record."""
    if len(document.patients_versions) == 1:
        return None
    earlier = replace(document, versions=document.patients_versions[:-1])
    identifiers = instance_arguments(earlier, kind)
    reference = Dataset()
    reference.StudyInstanceUID = filing_of(earlier).study.StudyInstanceUID
    reference.SeriesInstanceUID = identifiers["series_instance_uid"]
    reference.SOPInstanceUID = identifiers["sop_instance_uid"]
    reference.SOPClassUID = sop_class
    return reference


def instance_arguments(document: Document, kind: str) -> dict[str, Any]:
    """What highdicom needs to know of any object of ours."""
    report = document.report
    signed_at = report.signed_at.astimezone()
    return {
        "series_instance_uid": uid_for(report, f"{kind} series"),
        "sop_instance_uid": uid_for(report, kind),
        "instance_number": report.version,
        "series_description": document.title,
        "content_date": signed_at.date(),
        "content_time": signed_at.time(),
        "manufacturer": "caselight",
        "manufacturer_model_name": "caselight",
        "software_versions": SOFTWARE_VERSION,
        "institution_name": long_string(document.letterhead.name) or None,
        "specific_character_set": UNICODE,
    }


def coded(code: Mapping[str, str]) -> CodedConcept:
    return CodedConcept(code["code"], code["system"], code["display"])


def uid_for(report: Report, purpose: str) -> str:
    return f"2.25.{derived_id(report, purpose).int}"


def long_string(text: str, most_bytes: int = _LONG_STRING_BYTES) -> str:
    """One line with no backslash, which would split it into two values."""
    line = " ".join(plain_text(text).replace("\\", "/").split())
    return line.encode()[:most_bytes].decode(errors="ignore").strip()


def person_name(name: str | None) -> str:
    """Only a comma tells which part is the family name. Without one, the name stays whole."""
    family, _, given = (name or "").replace("^", " ").replace("=", " ").partition(",")
    return long_string(f"{long_string(family, 63)}^{given.strip()}") if name else ""


def _patient(record: Record) -> Dataset:
    if long_string(record.patient or "") != record.patient:
        raise CaselightError(
            f"DICOM cannot hold the patient ID '{record.patient}': it takes 64 bytes, with no "
            "backslash. Correct the ID in an amendment."
        )
    patient = Dataset()
    patient.SpecificCharacterSet = UNICODE
    patient.PatientID = record.patient
    patient.PatientName = person_name(record.name)
    patient.PatientBirthDate = _day(record.birth_date)
    patient.PatientSex = record.sex[0].upper() if record.sex else ""
    if record.age is not None:
        patient.PatientAge = f"{record.age:03d}Y"
    return patient


def _day(day: datetime.date | None) -> str:
    return f"{day:%Y%m%d}" if day else ""
