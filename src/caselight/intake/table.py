"""A case table, to an entry for each image and a cause for each row left out."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from caselight.domain import parsing
from caselight.domain.errors import CaselightError, InvalidValueError
from caselight.domain.hashing import content_hash, file_hash
from caselight.domain.record import Record
from caselight.intake import columns
from caselight.intake.entry import Entry, LeftOut
from caselight.intake.locate import locate
from caselight.intake.options import SourceOptions, split_name
from caselight.intake.sheets import Sheet, read_sheets
from caselight.intake.spreadsheet import unguarded


class NoCaseTableError(CaselightError):
    """The file is a table, but none of its columns names an image."""


@dataclass
class Table:
    items: list[Entry | LeftOut] = field(default_factory=list)
    columns: dict[str, str] = field(default_factory=dict)
    """How each heading was understood."""
    notes: list[str] = field(default_factory=list)
    named_files: set[Path] = field(default_factory=set)
    """Also those of rows in other splits."""


@dataclass(frozen=True, slots=True)
class _Row:
    """One image's cells, by known column."""

    where: str
    cells: dict[str, str]
    spills: bool
    """Whether the row has more cells than the header, so that its cells may have shifted."""
    is_numbered: bool
    """Whether all that ties it to the other eye is an ID that counts the rows."""


def read_table(path: Path, options: SourceOptions) -> Table:
    table = Table()
    sheets = [sheet for sheet in read_sheets(path, options) if sheet.rows]
    rows = [row for sheet in sheets for row in _rows(sheet, options, table)]
    if not sheets:
        raise NoCaseTableError(f"{path} is empty. It needs a header, and a row for each image.")
    if not table.columns:
        header = sheets[0].rows[columns.find_header(sheets[0].rows, options)]
        raise NoCaseTableError(
            f"{path} has no column 'image'. {columns.list_headings(header)} Name the one that "
            "holds the file names with --column image=HEADING."
        )
    files = locate({row.cells["image"] for row in rows} - {""}, path.parent, options.inside)
    table.named_files = {file for found in files.values() for file in found}
    dates = (row.cells.get(name, "") for row in rows for name in ("date", "birth_date"))
    order = options.date_order or parsing.evident_date_order(dates)
    rows = _in_splits(path, rows, options.split)
    _mark_row_numbers(rows, files, path)
    table.items = [_item(row, files, path.parent, order) for row in rows]
    if unsided := sum(parsing.means_both_eyes(row.cells.get("eye")) for row in rows):
        table.notes.append(f"Rows whose eye is 'both' leave the image's eye unknown: {unsided}.")
    if unused := [heading for heading, meaning in table.columns.items() if meaning == "not used"]:
        table.notes.append(f"Columns of {path.name} not used: {', '.join(unused)}.")
    return table


def _rows(sheet: Sheet, options: SourceOptions, table: Table) -> Iterator[_Row]:
    top = columns.find_header(sheet.rows, options)
    header = sheet.rows[top]
    layouts = columns.find_layouts(header, options)
    if not layouts:
        table.notes.append(f"Sheet '{sheet.name}' has no image column, and was not read.")
        return
    body = [
        (number, cells)
        for number, cells in enumerate(sheet.rows[top + 1 :], start=top + 2)
        if "".join(cells).strip() and cells != header
    ]
    ids = _patient_cells(layouts[0], body)
    if sheet.hides_zeros and any(re.fullmatch(r"[1-9]\d*", cell) for cell in ids):
        raise CaselightError(
            "The workbook shows some numbers with leading zeros, which cannot be seen in an .xls "
            "or .xlsb file, so patient 0042 would become 42. Save it as .xlsx or CSV."
        )
    is_numbered = "patient" not in options.columns and _counts_rows(layouts[0], header, ids)
    if is_numbered and len(layouts) == 1:
        del layouts[0].places["patient"]
        is_numbered = False
    if is_numbered:
        table.notes.append(
            "The column ID counts the rows, so each row's patient is its number and a mark that "
            "keeps it apart from other tables' rows. If these are the clinic's own IDs, head the "
            "column 'Patient ID', or give --column patient=ID."
        )
    table.columns |= _meanings(header, layouts)
    for layout in () if options.answers else layouts:
        layout.places.pop("grade", None)
        layout.places.pop("report", None)
    for number, cells in body:
        where = f"row {number}" + (f" of sheet '{sheet.name}'" if sheet.name else "")
        spills = any(cell.strip() for cell in cells[len(header) :])
        found = [
            _Row(where, _known_cells(cells, layout), spills, is_numbered) for layout in layouts
        ]
        # In a row for both eyes, one that was not photographed is no fault.
        yield from [row for row in found if _says_something(row, len(layouts))] or found[:1]


def _says_something(row: _Row, images_in_row: int) -> bool:
    own = (row.cells.get(name) for name in ("image", "grade", "keywords", "report"))
    return images_in_row == 1 or not all(map(parsing.is_blank, own))


def _patient_cells(layout: columns.Layout, body: list[tuple[int, list[str]]]) -> list[str]:
    at = layout.places.get("patient")
    return [] if at is None else ["".join(cells[at : at + 1]).strip() for _, cells in body]


def _counts_rows(layout: columns.Layout, header: list[str], ids: list[str]) -> bool:
    # A bare "ID" that counts the rows is no patient: the next table would reuse its numbers.
    if not ids or columns.plain_heading(header[layout.places["patient"]]) != "id":
        return False
    return any(ids == [str(n + first) for n in range(len(ids))] for first in (0, 1))


def _mark_row_numbers(rows: list[_Row], files: dict[str, list[Path]], table: Path) -> None:
    # Both eyes of a row stay one patient, who is not that of another table's row.
    by_place = defaultdict(list)
    for row in rows:
        if row.is_numbered:
            by_place[row.where].append(row)
    for eyes in by_place.values():
        mark = _mark([file for row in eyes for file in files.get(row.cells["image"], ())], table)
        for row in eyes:
            row.cells["patient"] += f"-{mark[:8]}"


def _mark(images: list[Path], table: Path) -> str:
    # From the row's first image, so that it outlasts moving the table or adding rows to it.
    for image in images:
        with suppress(OSError):
            return file_hash(image)
    return content_hash(os.fsencode(table.absolute()))


def _meanings(header: list[str], layouts: list[columns.Layout]) -> dict[str, str]:
    meanings = {heading: "not used" for heading in header if heading.strip()}
    for layout in layouts:
        for name, at in layout.places.items():
            is_shared = all(other.places.get(name) == at for other in layouts)
            meanings[header[at]] = name if is_shared else f"{name} of the {layout.eye} eye"
    return meanings


def _known_cells(cells: list[str], layout: columns.Layout) -> dict[str, str]:
    known = {
        name: unguarded(cells[at].strip()) if at < len(cells) else ""
        for name, at in layout.places.items()
    }
    return known | {"eye": layout.eye.value} if layout.eye else known


def _in_splits(path: Path, rows: list[_Row], splits: tuple[str, ...]) -> list[_Row]:
    if not splits:
        return rows
    wanted = set(map(split_name, splits))
    present = {split_name(row.cells.get("split", "")) for row in rows} - {""}
    if missing := wanted - present:
        has = f"Its splits are: {', '.join(sorted(present)[:20])}." if present else "It has none."
        raise CaselightError(f"No row of {path} is in the split '{min(missing)}'. {has}")
    return [row for row in rows if split_name(row.cells["split"]) in wanted]


def _item(
    row: _Row, files: dict[str, list[Path]], folder: Path, order: str | None
) -> Entry | LeftOut:
    cell, source = row.cells.get, row.cells["image"]
    found = files.get(source, [])
    try:
        _check_row(row, found)
        record = Record(
            patient=parsing.parse_patient(cell("patient")),
            name=cell("name") or None,
            birth_date=parsing.parse_birth_date(cell("birth_date"), order),
            date=parsing.parse_date(cell("date"), order),
            eye=parsing.parse_eye(cell("eye")),
            age=parsing.parse_age(cell("age")),
            sex=parsing.parse_sex(cell("sex")),
            issuer=None if parsing.is_blank(cell("issuer")) else cell("issuer"),
        )
    except InvalidValueError as error:
        image = found[0] if len(found) == 1 else folder / source.replace("\\", "/")
        cells = row.cells | {"image": str(image.absolute()) if source else ""}
        return LeftOut(source or row.where, str(error), row.where, cells)
    grade, report, split = (
        None if parsing.is_blank(cell(name)) else cell(name)
        for name in ("grade", "report", "split")
    )
    keywords = parsing.parse_keywords(cell("keywords"))
    report = report and re.sub(r"\r\n?", "\n", report)
    split = split and split_name(split)
    return Entry(source, found[0], record, keywords, grade, report, split, row.where)


def _check_row(row: _Row, files: list[Path]) -> None:
    if row.spills:
        raise InvalidValueError(
            "The row has more cells than the header. Put quotation marks round text that holds "
            "the separator."
        )
    if not row.cells["image"]:
        raise InvalidValueError("The row names no image. Fill in the file's name.")
    if not files:
        raise InvalidValueError(
            "The file was not found. Give its path, absolute or relative to the table."
        )
    if len(files) > 1:
        choices = " or ".join("/".join(file.parts[-2:]) for file in files[:3])
        raise InvalidValueError(f"The name could mean {choices}. Give the whole path.")
