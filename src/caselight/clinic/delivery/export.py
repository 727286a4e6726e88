"""A signed report as a file. Only signed reports have a uid, so a draft cannot get here."""

import datetime
import io
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from caselight.domain.errors import CaselightError, InvalidValueError, NotFoundError
from caselight.domain.groups import listed, related, surely_of
from caselight.domain.hashing import content_hash
from caselight.domain.identity import Identity, differences
from caselight.domain.parsing import parse_date
from caselight.domain.progress import Progress, silent
from caselight.domain.report import Report
from caselight.exchange.clinic import read_clinic
from caselight.exchange.document import Document
from caselight.store.files import write_file
from caselight.store.store import Store
from caselight.store.transaction import Transaction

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
    """Returns a file name that is safe on every system, and the file's content."""
    _check_format(format)
    document = load_document(store, report_uid)
    report = document.report
    patient = re.sub(r"[^A-Za-z0-9-]+", "_", report.record.patient or "")[:40]
    name = f"report-{patient}-visit{report.visit}-v{report.version}-{report.uid[:8]}"
    name += "-superseded" if document.superseded_by else ""
    content = _content(document, format)
    store.log(f"exported as {format}", f"visit {report.visit}")
    return name + FORMATS[format].ending, content


def export_reports(
    store: Store,
    folder: Path,
    formats: Sequence[str] = ("pdf",),
    *,
    patient: Identity | None = None,
    visit: int | None = None,
    since: datetime.date | str | None = None,
    progress: Progress = silent,
) -> Exported:
    """Writes the latest signed version of each visit's report to `folder`."""
    for format in formats:
        _check_format(format)
    chosen = store.ask(lambda db: _latest_reports(db, patient, visit))
    if day := parse_date(None if since is None else str(since)):
        chosen = [report for report in chosen if report.signed_at.astimezone().date() >= day]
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
        versions = [_completed(db, each) for each in db.reports.of_visit(report.visit)]
    earlier = tuple(each for each in versions if each.version <= report.version)
    images = {part.image: _original(store, part.image) for part in report.parts}
    latest = versions[-1] if versions[-1].version > report.version else None
    return Document(earlier, images, read_clinic(store.folder).letterhead, store.folder, latest)


def dicom_object(document: Document, format: str) -> "Dataset":
    from caselight.exchange.dicom_pdf import report_dicom_pdf
    from caselight.exchange.dicom_sr import report_sr

    return report_sr(document) if format == "sr" else report_dicom_pdf(document)


def _completed(db: Transaction, report: Report) -> Report:
    """Returns a report with its issuer and frame numbers, which early reports do not hold."""
    images = db.visits.get(report.visit).images
    frames = {image.image: image.instance.frame for image in images if image.instance}
    parts = tuple(
        replace(part, frame=part.frame or frames.get(part.image)) for part in report.parts
    )
    issuer = report.record.issuer or db.outbox.issuer_of(report.uid)
    return replace(report, parts=parts, record=replace(report.record, issuer=issuer))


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


def _latest_reports(db: Transaction, patient: Identity | None, visit: int | None) -> list[Report]:
    versions = db.reports.all() if visit is None else db.reports.of_visit(visit)
    latest = list({report.visit: report for report in versions}.values())
    if patient:
        # A visit has one patient, so only a search of the whole library can be in doubt.
        others = [*db.cases.identities(), *db.visits.identities()] if visit is None else []
        known = [report.record.identity for report in latest] + others
        person = _person(patient, known)
        latest = [report for report in latest if report.record.identity in person]
    if latest:
        return latest
    which = "in this library" if patient is None and visit is None else "of that patient or visit"
    raise NotFoundError(f"There is no signed report {which}. A draft is never exported.")


def _person(wanted: Identity, known: list[Identity]) -> list[Identity]:
    """Returns the ways in which one person is on record, under look-alike IDs too."""
    group = [each for each in related([wanted, *known])[0] if each in known]
    named = [e for e in group if e.patient == wanted.patient and not differences(e, wanted)]
    if (person := surely_of(wanted, group) if named else []) is None:
        raise InvalidValueError(
            f"Nothing was exported, since these may be different people: {listed(named)}. Say "
            "which one you mean with --name, --birth-date, --sex or --issuer, or give --visit."
        )
    return person


def _original(store: Store, image: str) -> bytes:
    path = store.images.path(image)
    if path.is_file() and content_hash(content := path.read_bytes()) == image:
        return content
    raise CaselightError(f"The image {path} is damaged or missing. Restore it from a backup.")


def _check_format(format: str) -> None:
    if format not in FORMATS:
        raise CaselightError(f"There is no format '{format}'. Choose from {', '.join(FORMATS)}.")
