"""Erasing a patient from the files beside the database, where other patients' lines must stay."""

import csv
import json
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from caselight.clinic.safekeeping.mentions import Mentions
from caselight.domain.errors import UnreadableError
from caselight.domain.hashing import file_hash
from caselight.domain.identity import Identity, is_same_person
from caselight.intake.examine import header_record
from caselight.store.files import write_file
from caselight.store.spool import clear_abandoned
from caselight.store.store import Store


def erase_loose_files(
    store: Store, person: Collection[Identity], images: Collection[str]
) -> list[str]:
    """Covers left-out tables, uploads, the spool and jobs' results. Returns notes for the user."""
    mentions = Mentions(person)
    clear_abandoned(store.spool_folder)
    uploaded = [file for file in store.server_folder.glob("uploads/**/*") if file.is_file()]
    sizes = {path.stat().st_size for path in map(store.images.path, images) if path.is_file()}
    for file in (*store.left_out_folder.glob("*"), *uploaded):
        with suppress(FileNotFoundError):  # an upload may end meanwhile
            if file.suffix.lower() == ".csv":
                _erase_rows(file, mentions)
            elif names_in_header(file, person) or (
                file.stat().st_size in sizes and file_hash(file) in images
            ):
                file.unlink()
    for file in store.server_folder.glob("*.json"):
        if file.stem == "add":
            _erase_lines(file, mentions)
        else:
            file.unlink()  # an audit or an evaluation shows images, and can be run again
    if any(file.exists() for file in uploaded):
        return ["Files are being uploaded. If any is this patient's, erase them again afterwards."]
    return []


def names_in_header(file: Path, person: Collection[Identity]) -> bool:
    with suppress(UnreadableError):  # `verify` names damage
        stated = header_record(file).identity
        return any(is_same_person(stated, each) for each in person)
    return False


def is_about(mentions: Mentions, patient: str | None, source: str, text: str) -> bool:
    """Tells whether a notice of a file is the patient's: by its ID, or else by its words."""
    if patient:
        return patient in mentions.ids
    folders = source.replace("\\", "/").split("/")[:-1]
    return mentions.found_in(f"{source} {text}") or not mentions.ids.isdisjoint(folders)


def _erase_rows(table: Path, mentions: Mentions) -> None:
    # Other rows stay byte for byte, since someone may have begun to mend them.
    before = table.read_bytes().decode(errors="surrogateescape")
    kept: list[str] = []
    column: int | None = None
    for cells, text in _rows(before):
        patient = cells[column] if column is not None and column < len(cells) else None
        if not kept and "patient" in cells:
            column = cells.index("patient")
        if not is_about(mentions, patient, cells[0] if cells else "", text):
            kept.append(mentions.redact(text))
    if (after := "".join(kept)) != before:
        write_file(table, after.encode(errors="surrogateescape"))


def _rows(table: str) -> Iterator[tuple[list[str], str]]:
    lines, start = table.splitlines(keepends=True), 0
    reader = csv.reader(lines, delimiter=max(",;\t", key="".join(lines[:1]).count))
    for cells in reader:
        yield cells, "".join(lines[start : reader.line_num])
        start = reader.line_num


def _erase_lines(file: Path, mentions: Mentions) -> None:
    try:
        result = json.loads(file.read_bytes())
    except ValueError:
        return file.unlink()
    result["notes"] = [note for note in result["notes"] if not mentions.found_in(note)]
    result["differences"] = []  # they quote reports, and adding again lists them anew
    result["left_out"] = [
        item | {key: mentions.redact(item[key]) for key in ("source", "cause")}
        for item in result["left_out"]
        if not is_about(
            mentions, (item["cells"] or {}).get("patient"), item["source"], item["cause"]
        )
    ]
    return write_file(file, json.dumps(result).encode())
