"""A case table, to an entry for each image and a cause for each row left out."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from caselight.domain import parsing
from caselight.domain.errors import CaselightError, InvalidValueError
from caselight.domain.hashing import content_hash, file_hash
from caselight.domain.record import Record
from caselight.findings.keywords import parse_keywords
from caselight.intake import columns
from caselight.intake.entry import DETAIL, GRADE_ON, Entry, LeftOut, cells_under
from caselight.intake.folders import organ_of, passed_over, printable
from caselight.intake.locate import locate
from caselight.intake.options import SourceOptions, split_name
from caselight.intake.series import series_in
from caselight.intake.sheets import Sheet, read_sheets
from caselight.intake.spreadsheet import unguarded
from caselight.intake.stills import Stills, list_stills

LONGEST_DETAIL = 500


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
    folders = list_stills(files, path, options.inside)
    stills = {name: folders[f[0]] for name, f in files.items() if len(f) == 1 and f[0] in folders}
    images = files | {name: each.images for name, each in stills.items()}
    table.named_files = {file for found in images.values() for file in found}
    dates = (row.cells.get(name, "") for row in rows for name in ("date", "birth_date"))
    options = replace(options, date_order=options.date_order or parsing.evident_date_order(dates))
    rows = _in_splits(path, rows, options.split)
    _mark_row_numbers(rows, images, path)
    for row in rows:
        name = row.cells["image"]
        table.items += _items(row, files.get(name, []), stills.get(name), path, options)
    table.notes += _notes(path, rows, table.columns, options)
    if others := [Path(name, f.name) for name, each in stills.items() for f in each.passed_over]:
        table.notes.append(passed_over(others))
    return table


def _rows(sheet: Sheet, options: SourceOptions, table: Table) -> Iterator[_Row]:
    top = columns.find_header(sheet.rows, options)
    header = sheet.rows[top]
    body = [
        (number, cells)
        for number, cells in enumerate(sheet.rows[top + 1 :], start=top + 2)
        if "".join(cells).strip() and cells != header
    ]
    layouts = columns.find_layouts(header, [cells for _, cells in body], options)
    if not layouts:
        table.notes.append(f"Sheet '{sheet.name}' has no image column, and was not read.")
        return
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
        layout.by_eye.clear()
        for name in [n for n in layout.places if n == "report" or columns.is_grade(n)]:
            del layout.places[name]
    for number, cells in body:
        where = f"row {number}" + (f" of sheet '{sheet.name}'" if sheet.name else "")
        spills = any(cell.strip() for cell in cells[len(header) :])
        found = [
            _Row(where, _known_cells(cells, layout), spills, is_numbered) for layout in layouts
        ]
        # In a row for both eyes, one that was not photographed is no fault.
        yield from [row for row in found if _says_something(row, len(layouts))] or found[:1]


def _says_something(row: _Row, images_in_row: int) -> bool:
    own = (text for name, text in row.cells.items() if columns.is_of_one_eye(name))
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
            is_shared = all(at in other.places.values() for other in layouts)
            meaning = "detail" if name.startswith(DETAIL) else name
            meanings[header[at]] = meaning if is_shared else f"{meaning} of the {layout.eye} eye"
        for eye, places in layout.by_eye.items():
            meanings |= {header[at]: f"{name} of the {eye} eye" for name, at in places.items()}
    return meanings


def _known_cells(cells: list[str], layout: columns.Layout) -> dict[str, str]:
    def at_places(places: dict[str, int]) -> dict[str, str]:
        return {
            n: unguarded(cells[at].strip()) if at < len(cells) else "" for n, at in places.items()
        }

    known = at_places(layout.places) | ({"eye": layout.eye.value} if layout.eye else {})
    if not layout.by_eye:
        return known
    with suppress(InvalidValueError):  # the row is left out for it
        if eye := parsing.parse_eye(known["eye"]):
            return known | at_places(layout.by_eye[eye])
    # With no eye, neither grade is surely the image's. Under their own headings they can be mended.
    for eye, places in layout.by_eye.items():
        known |= at_places({f"{eye} {name}": at for name, at in places.items()})
    return known


def _in_splits(path: Path, rows: list[_Row], splits: tuple[str, ...]) -> list[_Row]:
    if not splits:
        return rows
    wanted = set(map(split_name, splits))
    present = {split_name(row.cells.get("split", "")) for row in rows} - {""}
    if missing := wanted - present:
        has = f"Its splits are: {', '.join(sorted(present)[:20])}." if present else "It has none."
        raise CaselightError(f"No row of {path} is in the split '{min(missing)}'. {has}")
    return [row for row in rows if split_name(row.cells["split"]) in wanted]


def _items(
    row: _Row, files: list[Path], stills: Stills | None, path: Path, options: SourceOptions
) -> Sequence[Entry | LeftOut]:
    """Returns the row's image, or those of its folder, or the row itself with its fault."""
    source, series = row.cells["image"], row.cells.get("series", "")
    series = "" if parsing.is_blank(series) else series_in(path, series)
    try:
        _check_row(row, files)
        if stills and stills.fault:
            raise InvalidValueError(stills.fault)
        entry = replace(_entry(row, files[0], options), series=series or None)
    except InvalidValueError as error:
        image = files[0] if len(files) == 1 else path.parent / source.replace("\\", "/")
        cells = row.cells | {"image": str(image.absolute()) if source else ""}
        cells |= {"series": series} if series else {}
        return [LeftOut(source or row.where, str(error), row.where, cells)]
    if stills is None:
        return [entry]
    return [
        replace(
            entry,
            source=source.rstrip("/\\") + "/" + printable(file.relative_to(entry.file).as_posix()),
            file=file,
            organ=organ_of(file.relative_to(entry.file), options) or entry.organ,
            series=series or str(entry.file),
        )
        for file in stills.images
    ]


def _entry(row: _Row, file: Path, options: SourceOptions) -> Entry:
    cell, order = row.cells.get, options.date_order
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
    filled = {name: text for name, text in row.cells.items() if not parsing.is_blank(text)}
    grade, report, split, place = map(filled.get, ("grade", "report", "split", "organ"))
    organ, details = place and options.find_organ(place), cells_under(DETAIL, filled)
    if place and not organ and options.answers:
        details["organ"] = place
    return Entry(
        row.cells["image"],
        file,
        record,
        parse_keywords(cell("keywords")),
        grade,
        report and re.sub(r"\r\n?", "\n", report),
        split and split_name(split),
        row.where,
        other_grades=cells_under(GRADE_ON, filled),
        organ=organ,
        details={heading: _shortened(text) for heading, text in details.items()},
    )


def _shortened(text: str) -> str:
    return text if len(text) <= LONGEST_DETAIL else f"{text[: LONGEST_DETAIL - 1]}…"


def _notes(
    path: Path, rows: list[_Row], meanings: dict[str, str], options: SourceOptions
) -> Iterator[str]:
    if unsided := sum(parsing.means_both_eyes(row.cells.get("eye")) for row in rows):
        yield f"Rows whose eye is 'both' leave the image's eye unknown: {unsided}."
    places = {row.cells.get("organ", "") for row in rows}
    if unknown := sorted(p for p in places if not (parsing.is_blank(p) or options.find_organ(p))):
        listed = ", ".join(place[:40] for place in unknown[:20])
        yield f"These are no organs of the protocol, so their images' organ is unknown: {listed}."
    details = (text for row in rows for name, text in row.cells.items() if name.startswith(DETAIL))
    if long := sum(len(text) > LONGEST_DETAIL for text in details):
        yield f"Details that are cut to {LONGEST_DETAIL} characters: {long}."
    if not options.grade_from and (rival := columns.rival_of_grade(meanings)):
        taken = next(heading for heading, meaning in meanings.items() if meaning == "grade")
        yield f"The grade is read from '{taken}', not '{rival}'. --grade-from says otherwise."
    for meaning, fate in (("detail", "kept as details"), ("not used", "not used")):
        if headings := [h for h, m in meanings.items() if m.partition(" of the ")[0] == meaning]:
            yield f"Columns of {path.name} {fate}: {', '.join(headings)}."


def _check_row(row: _Row, files: list[Path]) -> None:
    if row.spills:
        raise InvalidValueError(
            "The row has more cells than the header. Put quotation marks round text that holds "
            "the separator."
        )
    if any(
        n.startswith(("left ", "right ")) and not parsing.is_blank(t) for n, t in row.cells.items()
    ):
        raise InvalidValueError(
            "The row has a grade for each eye, so it needs its image's eye: left or right."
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
