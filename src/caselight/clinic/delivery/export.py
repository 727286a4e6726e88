"""A signed report as a file. Only signed reports have a uid, so a draft cannot get here."""

import io
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from caselight.domain.errors import CaselightError, NotFoundError
from caselight.domain.hashing import content_hash
from caselight.domain.progress import Progress, silent
from caselight.domain.report import Report
from caselight.exchange.clinic import read_clinic
from caselight.exchange.document import Document
from caselight.store.files import write_file
from caselight.store.store import Store

if TYPE_CHECKING:
    from pydicom import Dataset


@dataclass(frozen=True)
class Format:
    title: str
    media_type: str
    ending: str


FORMATS = {
    "pdf": Format("PDF", "application/pdf", ".pdf"),
    "sr": Format("DICOM SR", "application/dicom", ".sr.dcm"),
    "dicom-pdf": Format("DICOM PDF", "application/dicom", ".pdf.dcm"),
    "fhir": Format("FHIR", "application/fhir+json", ".fhir.json"),
}


@dataclass(frozen=True)
class Exported:
    files: list[Path]
    failures: list[str]


def export_report(store: Store, report_uid: str, format: str) -> tuple[str, bytes]:
    """A name that is safe on every system, and the file's content."""
    _check_format(format)
    document = load_document(store, report_uid)
    report = document.report
    patient = re.sub(r"[^A-Za-z0-9-]+", "_", report.record.patient or "")[:40]
    name = f"report-{patient}-visit{report.visit}-v{report.version}-{report.uid[:8]}"
    content = _content(document, format)
    store.log(f"exported as {format}", f"visit {report.visit}")
    return name + FORMATS[format].ending, content


def export_reports(
    store: Store,
    folder: Path,
    formats: Sequence[str] = ("pdf",),
    *,
    patient: str | None = None,
    visit: int | None = None,
    progress: Progress = silent,
) -> Exported:
    """The latest signed version of each visit's report, as files in `folder`."""
    for format in formats:
        _check_format(format)
    chosen = _latest_reports(store, patient, visit)
    result = Exported([], [])
    for done, report in enumerate(chosen, start=1):
        for format in formats:
            try:
                name, content = export_report(store, report.uid, format)
            except CaselightError as error:
                result.failures.append(f"Visit {report.visit} as {format}: {error}")
                continue
            write_file(folder / name, content)
            result.files.append(folder / name)
        progress("Exporting reports", done, len(chosen))
    return result


def load_document(store: Store, report_uid: str) -> Document:
    with store.read() as db:
        report = db.reports.get(report_uid)
        versions = tuple(
            v for v in db.reports.of_visit(report.visit) if v.version <= report.version
        )
    hashes = {part.image for version in versions for part in version.parts}
    images = {image: _original(store, image) for image in hashes}
    letterhead = read_clinic(store.folder).letterhead
    return Document(versions, images, report.scale, letterhead, store.folder)


def dicom_object(document: Document, format: str) -> "Dataset":
    from caselight.exchange.dicom_pdf import report_dicom_pdf
    from caselight.exchange.dicom_sr import report_sr

    dataset = report_sr(document) if format == "sr" else report_dicom_pdf(document)
    # Not the time of export, or a retry would differ from the first try.
    dataset.InstanceCreationDate = dataset.ContentDate
    dataset.InstanceCreationTime = dataset.ContentTime
    return dataset


def _content(document: Document, format: str) -> bytes:
    from caselight.exchange.fhir import report_fhir
    from caselight.exchange.pdf import report_pdf

    if format == "pdf":
        return report_pdf(document)
    if format == "fhir":
        return json.dumps(report_fhir(document), ensure_ascii=False, indent=2).encode()
    file = io.BytesIO()
    dicom_object(document, format).save_as(file, enforce_file_format=True)
    return file.getvalue()


def _latest_reports(store: Store, patient: str | None, visit: int | None) -> list[Report]:
    with store.read() as db:
        versions = db.reports.all() if visit is None else db.reports.of_visit(visit)
    latest = {report.visit: report for report in versions}.values()
    if chosen := [report for report in latest if patient in (None, report.record.patient)]:
        return chosen
    which = "in this library" if patient is None and visit is None else "of that patient or visit"
    raise NotFoundError(f"There is no signed report {which}. A draft is never exported.")


def _original(store: Store, image: str) -> bytes:
    path = store.images.path(image)
    if path.is_file() and content_hash(content := path.read_bytes()) == image:
        return content
    raise CaselightError(f"The image {path} is damaged or missing. Restore it from a backup.")


def _check_format(format: str) -> None:
    if format not in FORMATS:
        raise CaselightError(f"There is no format '{format}'. Choose from {', '.join(FORMATS)}.")
