import re
import struct
import zipfile

import openpyxl
import pytest

from caselight.domain.errors import CaselightError
from caselight.intake.options import SourceOptions
from caselight.intake.table import read_table
from tests.images.pictures import write_picture

END, FREE = -2, -1  # of a chain of sectors


def patients(table):
    write_picture(table.with_name("a.png"), 0)
    return [entry.record.patient for entry in read_table(table, SourceOptions()).items]


def write_ods(path, *rows):
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text", "manifest")
    )
    table = "".join(f"<table:table-row {more}>{cells}</table:table-row>" for more, cells in rows)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", f"<manifest:manifest {spaces}/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="S">{table}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    return path


def ods_cell(text, more=""):
    kind = f'"float" office:value="{int(text)}"' if text.isdigit() else '"string"'
    start = f"<table:table-cell office:value-type={kind} {more}>"
    return f"{start}<text:p>{text}</text:p></table:table-cell>"


def write_xls(path, number_format):
    """Image a.png and patient 42: BIFF8 records, in a compound file of ten sectors."""

    def record(kind, body=b""):
        return struct.pack("<HH", kind, len(body)) + body

    def text(value):
        return struct.pack("<HB", len(value), 0) + value.encode()

    def start(kind):
        return record(0x809, struct.pack("<HH12x", 0x600, kind))

    def directory(name, kind, child, first, size):
        layout, length = "<64sHBx3i36xiQ", 2 * len(name) + 2
        return struct.pack(
            layout, name.encode("utf-16le"), length, kind, -1, -1, child, first, size
        )

    book = start(5) + record(0x41E, struct.pack("<H", 164) + text(number_format))
    book += record(0xE0, struct.pack("<HH16x", 0, 164))
    book += record(0x85, struct.pack("<I2xBxc", len(book) + 17, 1, b"S")) + record(0xA) + start(16)
    for row, column, value in ((0, 0, "image"), (0, 1, "patient"), (1, 0, "a.png")):
        book += record(0x204, struct.pack("<3H", row, column, 0) + text(value))
    book += record(0x203, struct.pack("<3Hd", 1, 1, 0, 42)) + record(0xA)
    header = bytes.fromhex("d0cf11e0a1b11ae1") + struct.pack(
        "<16x5H10x9i", 0x3E, 3, 0xFFFE, 9, 6, 1, 1, 0, 4096, END, 0, END, 0, 0
    )
    chains = struct.pack("<10i", -3, END, *range(3, 10), END)
    names = directory("Root Entry", 5, 1, END, 0) + directory("Workbook", 2, FREE, 2, 4096)
    sectors = header.ljust(512, b"\xff") + chains.ljust(512, b"\xff") + names.ljust(512, b"\0")
    path.write_bytes(sectors + book.ljust(4096, b"\0"))
    return path


def test_an_open_document_is_read_as_it_is_shown(tmp_path):
    image = ods_cell("a.png")
    table = write_ods(
        tmp_path / "t.ods",
        ('table:number-rows-repeated="2"', "<table:table-cell/>"),
        ("", ods_cell("image") + ods_cell("patient")),
        ("", image + ods_cell("0042", 'table:number-rows-spanned="2"')),
        ("", image + "<table:covered-table-cell/>"),
        ('table:number-rows-repeated="2"', image + ods_cell("007")),
        ("", image + ods_cell("42")),
    )
    assert patients(table) == ["0042", "0042", "007", "007", "42"]


def test_an_old_workbook_is_refused_only_if_patients_may_lose_their_zeros(tmp_path):
    assert patients(write_xls(tmp_path / "plain.xls", "General")) == ["42"]
    with pytest.raises(CaselightError, match="0042 would become 42"):
        patients(write_xls(tmp_path / "padded.xls", "0000"))


def test_a_workbook_that_does_not_state_its_size_is_refused_for_its_size(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "image", "stray"
    book.save(tmp_path / "far.xlsx")
    with (
        zipfile.ZipFile(tmp_path / "far.xlsx") as old,
        zipfile.ZipFile(tmp_path / "t.xlsx", "w") as new,
    ):
        for name in old.namelist():
            new.writestr(name, re.sub(rb"<dimension[^>]*>", b"", old.read(name)))
    with pytest.raises(CaselightError, match="too many cells"):
        patients(tmp_path / "t.xlsx")
