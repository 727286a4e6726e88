"""Signed reports as files. Only signed reports have a uid, so a draft cannot get here."""

import datetime
import io
import json
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from caselight.clinic.delivery.documents import load_document
from caselight.clinic.delivery.selection import misfiled_among, parse_since, select
from caselight.clinic.delivery.table import sites_table
from caselight.domain.errors import CaselightError, ConflictError
from caselight.domain.identity import Identity
from caselight.domain.progress import Progress, silent
from caselight.domain.report import Report, is_one_record
from caselight.domain.startup import import_before_threads
from caselight.exchange.document import Document
from caselight.features.workers import in_threads
from caselight.store.access_log import listing
from caselight.store.files import write_file
from caselight.store.store import Store

if TYPE_CHECKING:
    from pydicom import Dataset

    from caselight.exchange.letters import Letter


@dataclass(frozen=True)
class Format:
    title: str
    media_type: str
    ending: str


FORMATS = {
    "pdf": Format("PDF", "application/pdf", ".pdf"),
    "letter": Format("Letters", "application/pdf", ".pdf"),
    "sr": Format("DICOM SR", "application/dicom", ".sr.dcm"),
    "dicom-pdf": Format("DICOM PDF", "application/dicom", ".pdf.dcm"),
    "fhir": Format("FHIR", "application/fhir+json", ".fhir.json"),
}
"""Those of one report. "csv" is a table of many."""


@dataclass(frozen=True)
class Exported:
    files: list[Path] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def export_report(store: Store, report_uid: str, format: str) -> tuple[str, bytes]:
    """Returns a file name that is safe on every system, and the file's content."""
    _check_format(format, FORMATS)
    document = load_document(store, report_uid)
    content = _content(store, document, format)
    store.log(f"exported as {format}", f"visit {document.report.visit}")
    return _stem(document, format) + FORMATS[format].ending, content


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
        _check_format(format, [*FORMATS, "csv"])
    day = None if since is None else parse_since(since)
    latest, misfiled = store.ask(lambda db: select(db, patient, visit, day, "fhir" in formats))
    wanted = [(r, format) for r in latest for format in dict.fromkeys(formats) if format in FORMATS]
    wanted += [(report, "fhir") for report in misfiled]
    result, lettered = Exported(), []

    def write(name: str, content: bytes) -> None:
        write_file(folder / name, content)
        result.files.append(folder / name)

    import_before_threads()
    made = zip(wanted, in_threads(lambda each: _made(store, *each), wanted), strict=True)
    for done, ((report, format), files) in enumerate(made, start=1):
        try:
            if isinstance(files, CaselightError):
                raise files
            for name, content in files.items():
                write(name, content)  # which fails on Windows while a viewer has the file open
        except CaselightError as error:
            result.failures.append(f"Visit {report.visit} as {format}: {error}")
        else:
            store.log(f"exported as {format}", f"visit {report.visit}")
            lettered += [report] if format == "letter" else []
        progress("Exporting reports", done, len(wanted))
    if day and lettered:
        letters = [each for r in lettered for each in _letters(load_document(store, r.uid))]
        write(f"to-print-since-{day}.pdf", _letters_pdf(store, letters))
    if "csv" in formats:
        write("signed-sites.csv", store.ask(lambda db: sites_table(db, latest)))
        store.log("exported as csv", listing("visit", (report.visit for report in latest)))
    result.notes.extend(_notes_on_moves(store, latest, misfiled, formats))
    return result


def reports_that_give(format: str, versions: Sequence[Report]) -> list[str]:
    """Returns the uids of those of a visit's versions that can be had in a format."""
    if format == "letter":
        return [report.uid for report in versions[-1:] if report.outcome]
    return [report.uid for report in versions]


def dicom_object(document: Document, format: str) -> "Dataset":
    from caselight.exchange.dicom_pdf import report_dicom_pdf
    from caselight.exchange.dicom_sr import report_sr

    return report_sr(document) if format == "sr" else report_dicom_pdf(document)


def _made(store: Store, report: Report, format: str) -> dict[str, bytes] | CaselightError:
    """Returns a report's files by name, or what stops this one and no other."""
    try:
        document = load_document(store, report.uid)
        stem = _stem(document, format)
        if format == "letter":
            letters = _letters(document)
            return {f"{stem}-{each.reader}.pdf": _letters_pdf(store, [each]) for each in letters}
        return {stem + FORMATS[format].ending: _content(store, document, format)}
    except CaselightError as error:
        return error


def _stem(document: Document, format: str) -> str:
    report, kind = document.report, "letter" if format == "letter" else "report"
    patient = re.sub(r"[^A-Za-z0-9-]+", "_", report.record.patient or "")[:40]
    stem = f"{kind}-{patient}-visit{report.visit}-v{report.version}-{report.uid[:8]}"
    return f"{stem}-superseded" if document.superseded_by else stem


def _content(store: Store, document: Document, format: str) -> bytes:
    if format == "pdf":
        from caselight.exchange.pdf import report_pdf

        return report_pdf(document)
    if format == "letter":
        return _letters_pdf(store, _letters(document))
    if format == "fhir":
        from caselight.exchange.fhir import report_fhir

        return json.dumps(report_fhir(document), ensure_ascii=False, indent=2).encode()
    file = io.BytesIO()
    dicom_object(document, format).save_as(file, enforce_file_format=True)
    return file.getvalue()


def _letters(document: Document) -> "list[Letter]":
    from caselight.exchange.letters import READERS, Letter

    if latest := document.superseded_by:
        raise ConflictError(f"This version gives no letter: version {latest.version} replaces it.")
    if (outcome := document.report.outcome) is None:
        raise ConflictError(
            "The report has no outcome, so a letter could not say what happens next. Amend it, "
            "and choose one."
        )
    return [Letter(document, outcome, reader) for reader in READERS]


def _letters_pdf(store: Store, letters: "Sequence[Letter]") -> bytes:
    from caselight.exchange.letters import letters_pdf

    return letters_pdf(letters, store.protocol)


def _notes_on_moves(
    store: Store, latest: Sequence[Report], withdrawn: Sequence[Report], formats: Sequence[str]
) -> Iterator[str]:
    """Yields what is still to do for the patients whom reports were first signed for."""
    for visit, last in ((report.visit, report) for report in latest if report.version > 1):
        with store.read() as db:
            misfiled = misfiled_among(db, db.reports.of_visit(visit))
        is_moved = not all(is_one_record(r.record.identity, last.record.identity) for r in misfiled)
        how = "for another patient" if is_moved else "with an image that was since taken out"
        moved = f"Visit {visit} was first signed {how}."
        if is_moved and "letter" in formats:
            yield f"{moved} If they were sent a letter, tell them that it was not theirs."
        if "fhir" in formats and any(report not in withdrawn for report in misfiled):
            yield f"{moved} To withdraw it from their record: --visit {visit} --format fhir."


def _check_format(format: str, known: Collection[str]) -> None:
    if format not in known:
        raise CaselightError(f"There is no format '{format}'. Choose from {', '.join(known)}.")
