"""Where a workbook shows something else than it holds. calamine sees no formats."""

import io
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.etree.ElementTree import Element, iterparse

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_PARAGRAPH = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}p"
# The record that defines a number format, where that starts with two zeros.
_XLS_PADDING = re.compile(rb"\x1e\x04.\x00.{4}(\x0000|\x010\x000)", re.DOTALL)
_XLSB_PADDING = re.compile(rb"\x2c.{4}\x00{3}0\x000\x00", re.DOTALL)

Span = tuple[tuple[int, int], tuple[int, int]]
"""The first and the last cell, each as row and column."""


@dataclass
class Shown:
    padded: list[tuple[Span, str]] = field(default_factory=list)
    """Cells that hold 42 and show 0042."""
    merged: list[Span] = field(default_factory=list)


def hides_zeros(content: bytes) -> bool:
    """Tells whether a binary workbook pads numbers with zeros. Which cells, it does not tell us."""
    if content.startswith(b"PK"):
        return _XLSB_PADDING.search(_part(content, "xl/styles.bin")) is not None
    return _XLS_PADDING.search(content) is not None


def is_open_document(content: bytes) -> bool:
    return b"opendocument" in _part(content, "mimetype")


def shown_in(content: bytes) -> defaultdict[str, Shown]:
    """Returns, for each sheet, the cells that are shown otherwise than they are stored."""
    sheets = defaultdict[str, Shown](Shown)
    if is_open_document(content):
        for name, span, cell in _ods_cells(content):
            (top, left), _ = span
            text = "".join("".join(line.itertext()) for line in cell.findall(_PARAGRAPH))
            if re.fullmatch(r"0\d+", text):
                sheets[name].padded.append((span, text))
            if (height := _count(cell, "rows-spanned")) > 1:
                sheets[name].merged.append(((top, left), (top + height - 1, left)))
    elif re.search(rb'formatCode="00+"', _part(content, "xl/styles.xml")):
        for name, place, text in _xlsx_padded(content):
            sheets[name].padded.append(((place, place), text))
    return sheets


def _part(content: bytes, name: str) -> bytes:
    if not content.startswith(b"PK"):
        return b""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return archive.read(name) if name in archive.namelist() else b""


def _xlsx_padded(content: bytes) -> Iterator[tuple[str, tuple[int, int], str]]:
    from openpyxl import load_workbook  # slow, so only where a format pads

    for sheet in load_workbook(io.BytesIO(content), read_only=True, data_only=True).worksheets:
        for cell in (cell for row in sheet.iter_rows() for cell in row):
            if type(cell.value) is int and set(cell.number_format) == {"0"}:
                text = str(cell.value).zfill(len(cell.number_format))
                yield sheet.title, (cell.row - 1, cell.column - 1), text


def _ods_cells(content: bytes) -> Iterator[tuple[str, Span, Element]]:
    # One element stands for a run of equal rows or cells.
    name, top = "", 0
    for event, element in iterparse(io.BytesIO(_part(content, "content.xml")), ("start", "end")):
        if (event, element.tag) == ("start", f"{_TABLE}table"):
            name, top = element.get(f"{_TABLE}name", ""), 0
        elif (event, element.tag) == ("end", f"{_TABLE}table-row"):
            left, below = 0, top + _count(element, "rows-repeated")
            for cell in element:
                beyond = left + _count(cell, "columns-repeated")
                yield name, ((top, left), (below - 1, beyond - 1)), cell
                left = beyond
            top = below
            element.clear()


def _count(element: Element, what: str) -> int:
    return int(element.get(f"{_TABLE}number-{what}", 1))
