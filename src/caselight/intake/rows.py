"""A sheet's rows, to the cells of each image by known column."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from caselight.domain.errors import CaselightError
from caselight.domain.record import Eye
from caselight.intake.choosing import find_layout
from caselight.intake.columns import Column, columns_of, is_of_one_eye
from caselight.intake.entry import DETAIL
from caselight.intake.file_names import columns_in_names, pattern_note
from caselight.intake.header import Header, find_header
from caselight.intake.headings import is_grade
from caselight.intake.layout import NAME_PARTS, Layout, eyes_by_grade
from caselight.intake.locate import Locator
from caselight.intake.options import SourceOptions
from caselight.intake.sheets import Sheet
from caselight.intake.values import Values, understand


@dataclass(frozen=True, slots=True)
class ImageRow:
    where: str
    cells: dict[str, str]
    """By known column, in the spelling of `Values`."""
    fault: str | None
    is_numbered: bool
    """Whether all that ties it to the other eye is an ID that counts the rows."""
    lost_date: str
    """The text of a date that was not understood."""


@dataclass(frozen=True)
class SheetRows:
    sheet: Sheet
    header: Header
    numbers: list[int]
    """Those of the rows that are not empty, as a spreadsheet counts them."""
    columns: list[Column]
    layout: Layout

    @classmethod
    def of(cls, sheet: Sheet, options: SourceOptions, locator: Locator) -> Self | None:
        """Returns None for a sheet with no image column."""
        header = find_header(sheet.rows, options)
        repeats, start = [sheet.rows[at] for at in header.rows], header.rows.stop
        numbers = [
            number
            for number, cells in enumerate(sheet.rows[start:], start=start + 1)
            if "".join(cells).strip() and cells not in repeats
        ]
        columns = columns_of(header, [sheet.rows[number - 1] for number in numbers], options)
        if (layout := find_layout(columns, options, locator)) is None:
            return None
        if image := layout.shared.get("image"):
            layout.shared |= columns_in_names(image, options.file_names, layout.shared)
            layout.notes += pattern_note(image, layout.shared)
        ids = layout.shared["patient"].filled("patient") if "patient" in layout.shared else ()
        if sheet.hides_zeros and any(re.fullmatch(r"[1-9]\d*", cell) for cell in ids):
            raise CaselightError(
                "The workbook shows some numbers with leading zeros, which cannot be seen in an "
                ".xls or .xlsb file, so patient 0042 would become 42. Save it as .xlsx or CSV."
            )
        return cls(sheet, header, numbers, columns, layout)

    def meanings(self) -> dict[str, str]:
        """Returns how each heading was understood."""
        meanings = {column.heading.text: "not used" for column in self.columns}
        for name, eye, column in self.layout.placed():
            meaning = "detail" if name.startswith(DETAIL) else name
            meanings[column.heading.text] = f"{meaning} of the {eye} eye" if eye else meaning
        return meanings

    def image_rows(
        self, options: SourceOptions, orders: dict[Column, str | None], notes: list[str]
    ) -> Iterator[ImageRow]:
        layout = self.layout
        values: dict[Eye | None, dict[str, Values]] = {None: {}, Eye.RIGHT: {}, Eye.LEFT: {}}
        for name, eye, column in layout.placed():
            if options.answers or not (name == "report" or is_grade(name)):
                values[eye][name] = understand(name, column, options, orders.get(column))
                notes += values[eye][name].notes
        in_a_row = layout.eyes_in_a_row
        if not in_a_row and "eye" not in values[None] and (eyes := eyes_by_grade(layout)):
            values[None]["eye"] = Values([eye or "" for eye in eyes])
            notes.append("Each image's eye is the one whose grade is filled in.")
        for at in range(len(self.numbers)):
            if in_a_row:  # an eye that was not photographed is no fault
                rows = [self._row(at, eye, values) for eye in in_a_row]
                yield from [row for row in rows if _says_something(row)] or rows[:1]
            else:
                yield self._row(at, None, values)

    def _row(
        self, at: int, eye: Eye | None, values: dict[Eye | None, dict[str, Values]]
    ) -> ImageRow:
        shared, number = values[None], self.numbers[at]
        cells = {name: each.cells[at] for name, each in shared.items()}
        faults = [each.doubts[at] for each in shared.values() if at in each.doubts]
        if side := eye or cells.get("eye"):
            cells |= {name: each.cells[at] for name, each in values[Eye(side)].items()}
            cells["eye"] = str(side)
        elif sided := _grades_of_both(at, values):
            cells |= sided  # under their own headings, so that the row can be mended
            faults.append("The row has a grade for each eye, so it needs its image's eye.")
        if parts := [cells.pop(name) for name in NAME_PARTS if name in cells]:
            cells["name"] = cells.get("name") or ", ".join(filter(None, parts))
        if any(cell.strip() for cell in self.sheet.rows[number - 1][len(self.header.headings) :]):
            faults[:0] = [
                "The row has more cells than the header. Put quotation marks round text that "
                "holds the separator, or delete the stray cell."
            ]
        is_lost = "date" in shared and at in shared["date"].lost
        return ImageRow(
            f"row {number}" + (f" of sheet '{self.sheet.name}'" if self.sheet.name else ""),
            cells,
            next(iter(faults), None),
            self.layout.counts_rows,
            self.layout.shared["date"].cells("date")[at] if is_lost else "",
        )


def _grades_of_both(at: int, values: dict[Eye | None, dict[str, Values]]) -> dict[str, str]:
    cells = {
        f"{eye} {name}": each.cells[at]
        for eye in Eye
        for name, each in values[eye].items()
        if is_grade(name)
    }
    return cells if any(cells.values()) else {}


def _says_something(row: ImageRow) -> bool:
    return any(text for name, text in row.cells.items() if is_of_one_eye(name))
