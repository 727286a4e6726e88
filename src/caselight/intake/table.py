"""A case table, to an entry for each image and a cause for each row left out."""

import datetime
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from caselight.domain.errors import CaselightError, InvalidValueError
from caselight.domain.hashing import content_hash, file_hash
from caselight.domain.image_names import short_names
from caselight.domain.record import Eye, Record, Sex
from caselight.domain.remedy import Advised, Remedy
from caselight.findings.keywords import parse_keywords
from caselight.intake.columns import NoSuchColumnError, known_names, list_headings
from caselight.intake.entry import DETAIL, GRADE_ON, Entry, LeftOut, cells_under
from caselight.intake.folders import organ_of, passed_over, printable
from caselight.intake.header import find_header
from caselight.intake.headings import plain_heading
from caselight.intake.locate import Locator
from caselight.intake.options import SourceOptions, split_name
from caselight.intake.rows import ImageRow, SheetRows
from caselight.intake.series import series_in
from caselight.intake.sheets import read_sheets
from caselight.intake.stills import Stills, list_stills
from caselight.intake.values import DATES, date_orders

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


def read_table(path: Path, options: SourceOptions) -> Table:
    table, locator = Table(), Locator(options.images_of(path), options.inside, options.elsewhere)
    parts = _case_sheets(path, options, locator, table.notes)
    _check_options_apply(parts, options)
    orders = date_orders([(n, c) for p in parts for n, _, c in p.layout.placed() if n in DATES])
    rows: list[ImageRow] = []
    for part in parts:
        table.columns |= part.meanings()
        table.notes += part.layout.notes
        rows += part.image_rows(options, orders, table.notes)
    files = locator.find({row.cells["image"] for row in rows} - {""})
    folders = list_stills(files, path, options.inside)
    stills = {name: folders[f[0]] for name, f in files.items() if len(f) == 1 and f[0] in folders}
    images = files | {name: each.images for name, each in stills.items()}
    table.named_files = {file for found in images.values() for file in found}
    rows = _in_splits(path, rows, options.split)
    _mark_row_numbers(rows, images, path)
    for row in rows if options.answers else _with_visits_told_apart(rows):
        name = row.cells["image"]
        table.items += _items(row, files.get(name, []), stills.get(name), path, options)
    table.notes += _notes(path, rows, table.columns, options)
    if others := [Path(name, f.name) for name, each in stills.items() for f in each.passed_over]:
        table.notes.append(passed_over(others))
    table.notes = list(dict.fromkeys(table.notes))
    return table


def _case_sheets(
    path: Path, options: SourceOptions, locator: Locator, notes: list[str]
) -> list[SheetRows]:
    sheets = [sheet for sheet in read_sheets(path, options) if sheet.rows]
    hidden = [f"Sheet '{s.name}' is hidden, and was not read." for s in sheets if s.is_hidden]
    shown = [sheet for sheet in sheets if not sheet.is_hidden]
    if not shown:
        empty = f"{path.name} is empty. It needs a header, and a row for each image."
        raise NoCaseTableError(" ".join([empty, *hidden]))
    parts = []
    for sheet in shown:
        if part := SheetRows.of(sheet, options, locator):
            parts.append(part)
        else:
            notes.append(f"Sheet '{sheet.name}' has no image column, and was not read.")
    if not parts:
        headings = find_header(shown[0].rows, options).listed
        cause = " ".join([f"{path.name} has no column 'image'.", list_headings(headings), *hidden])
        raise NoCaseTableError(Advised(cause, Remedy("columns", "image", headings)))
    notes += hidden
    return parts


def _check_options_apply(parts: Sequence[SheetRows], options: SourceOptions) -> None:
    """Refuses to map or ignore a column that the table lacks, since that would do nothing."""
    placed = {name for part in parts for name, _, _ in part.layout.placed()}
    headed = {name for part in parts for column in part.columns for name in column.names}
    known = known_names(options)
    for name in (*options.mapping, *options.ignore):
        column = known.get(plain := plain_heading(name))
        if not (plain in headed or column in placed or (column and name in options.ignore)):
            raise NoSuchColumnError(name, parts[0].header.listed, " to map or ignore")


def _with_visits_told_apart(rows: list[ImageRow]) -> Iterator[ImageRow]:
    """Gives a fault to the rows that only an unreadable date keeps out of one visit."""
    days = defaultdict(set)
    for row in rows:
        if row.cells.get("patient") and not row.cells.get("date"):
            days[row.cells["patient"]].add(row.lost_date)
    for row in rows:
        if row.lost_date and len(days[row.cells.get("patient", "")]) > 1:
            fault = f"Date '{row.lost_date}' is needed to tell the patient's visits apart."
            row = replace(row, fault=f"{fault} Write it as YYYY-MM-DD.")
        yield row


def _mark_row_numbers(rows: list[ImageRow], files: dict[str, list[Path]], table: Path) -> None:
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


def _in_splits(path: Path, rows: list[ImageRow], splits: tuple[str, ...]) -> list[ImageRow]:
    if not splits:
        return rows
    wanted = set(map(split_name, splits))
    present = {split_name(row.cells.get("split", "")) for row in rows} - {""}
    if missing := wanted - present:
        has = f"Its splits are: {', '.join(sorted(present)[:20])}." if present else "It has none."
        raise CaselightError(f"No row of {path.name} is in the split '{min(missing)}'. {has}")
    return [row for row in rows if split_name(row.cells.get("split", "")) in wanted]


def _items(
    row: ImageRow, files: list[Path], stills: Stills | None, path: Path, options: SourceOptions
) -> Sequence[Entry | LeftOut]:
    """Returns the row's image, or those of its folder, or the row itself with its fault."""
    source, series = row.cells["image"], row.cells.get("series", "")
    series = series and series_in(path, series)
    try:
        if fault := row.fault or _why_no_file(source, files) or (stills and stills.fault):
            raise InvalidValueError(fault)
        entry = _entry(row, files[0], series or None, options)
    except InvalidValueError as error:
        image = files[0] if len(files) == 1 else options.images_of(path) / source.replace("\\", "/")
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


def _why_no_file(name: str, files: list[Path]) -> str | None:
    if not name:
        return "The row names no image. Fill in the file's name."
    if not files:
        return Advised("The file was not found.", Remedy("images"))
    if len(files) > 1:
        names = short_names(printable(file.as_posix()) for file in files).values()
        choices = " or ".join(f"'{each}'" for each in [*names][:3])
        return Advised(f"The name could mean {choices}. Give the whole path.", Remedy("images"))
    return None


def _entry(row: ImageRow, file: Path, series: str | None, options: SourceOptions) -> Entry:
    filled = {name: text for name, text in row.cells.items() if text}
    cell = filled.get
    days = {name: datetime.date.fromisoformat(filled[name]) for name in DATES if name in filled}
    record = Record(
        patient=cell("patient"),
        name=cell("name"),
        birth_date=days.get("birth_date"),
        date=days.get("date"),
        eye=Eye(filled["eye"]) if "eye" in filled else None,
        age=int(filled["age"]) if "age" in filled else None,
        sex=Sex(filled["sex"]) if "sex" in filled else None,
        issuer=cell("issuer"),
    )
    report, split, place = map(cell, ("report", "split", "organ"))
    organ, details = place and options.find_organ(place), cells_under(DETAIL, filled)
    if place and not organ and options.answers:
        details["organ"] = place
    return Entry(
        row.cells["image"],
        file,
        record,
        parse_keywords(cell("keywords")),
        cell("grade"),
        report and re.sub(r"\r\n?", "\n", report),
        split and split_name(split),
        row.where,
        other_grades=cells_under(GRADE_ON, filled),
        organ=organ,
        series=series,
        details={heading: _shortened(text) for heading, text in details.items()},
    )


def _shortened(text: str) -> str:
    return text if len(text) <= LONGEST_DETAIL else f"{text[: LONGEST_DETAIL - 1]}…"


def _notes(
    path: Path, rows: list[ImageRow], meanings: dict[str, str], options: SourceOptions
) -> Iterator[str]:
    places = {row.cells.get("organ", "") for row in rows}
    if unknown := sorted(place for place in places if place and not options.find_organ(place)):
        listed = ", ".join(place[:40] for place in unknown[:20])
        yield f"These are no organs of the protocol, so their images' organ is unknown: {listed}."
    details = (text for row in rows for name, text in row.cells.items() if name.startswith(DETAIL))
    if long := sum(len(text) > LONGEST_DETAIL for text in details):
        yield f"Details that are cut to {LONGEST_DETAIL} characters: {long}."
    for meaning, fate in (("detail", "kept as details"), ("not used", "not used")):
        if headings := [
            h.strip() for h, m in meanings.items() if m.partition(" of the ")[0] == meaning
        ]:
            yield f"Columns of {path.name} {fate}: {', '.join(headings)}."
