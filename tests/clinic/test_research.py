import csv
import datetime
from contextlib import closing

import pytest
from PIL import Image, ImageDraw

from caselight import Library
from caselight.clinic.safekeeping.research import export_research
from caselight.domain.errors import CaselightError
from caselight.store.store import Store
from tests.images.pictures import dicom, dicom_bytes, picture

TABLE = """image,patient,name,birth_date,date,eye,grade,keywords,report
0.dcm,MRN-4711,Zelda Quist,1929-01-02,2024-03-05,left,mild,Quist family,=Zelda seen 05/03/2024
1.dcm,MRN-4711,Zelda Quist,1929-01-02,2024-04-04,left,severe,,
2.dcm,MRN-0815,,,2024-03-05,right,none,,
"""


def photograph(seed):
    frame, disc = Image.new("RGB", (320, 200)), Image.new("L", (320, 200))
    ImageDraw.Draw(disc).ellipse((100, 10, 280, 190), fill=255)
    frame.paste(picture(seed, frame.size), mask=disc)
    ImageDraw.Draw(frame).text((4, 4), "Zelda Quist", fill="white")
    return frame


def library(folder, name="library"):
    for seed in range(3):
        content = dicom_bytes(dicom(photograph(seed), InstitutionName="Quist Clinic"))
        (folder / f"{seed}.dcm").write_bytes(content)
    (folder / "t.csv").write_text(TABLE)
    Library(folder / name).add(folder / "t.csv", scale="icdr")
    return Store(folder / name)


@pytest.fixture
def store(tmp_path):
    with closing(library(tmp_path)) as store:
        yield store


def rows_of(copy):
    return {
        row["grade"]: row for row in csv.DictReader(copy.table.read_text("utf-8-sig").splitlines())
    }


def test_the_copy_holds_no_identity_and_add_takes_it_back(store, tmp_path):
    copy = export_research(store, tmp_path / "copy")
    everything = b"".join(file.read_bytes() for file in (tmp_path / "copy").rglob("*.*"))
    for trace in (b"MRN-", b"Zelda", b"Quist", b"1929-", b"2024-03-05", b".dcm"):
        assert trace not in everything
    rows = rows_of(copy)
    assert rows["mild"]["patient"] == rows["severe"]["patient"] != rows["none"]["patient"]
    first, second = (datetime.date.fromisoformat(rows[g]["date"]) for g in ("mild", "severe"))
    assert ((second - first).days, rows["mild"]["age"]) == (30, "90")
    image = Image.open(tmp_path / "copy" / rows["mild"]["image"])
    assert image.crop((0, 0, 90, 200)).getbbox() is None
    assert image.getpixel((190, 100)) == photograph(0).getpixel((190, 100))
    assert copy.notes == []
    back = Library(tmp_path / "second").add(copy.table, scale="icdr")
    assert (back.added, back.left_out) == (3, [])


def test_pseudonyms_hold_within_a_library_and_differ_between_libraries(store, tmp_path):
    once, again = (rows_of(export_research(store, tmp_path / name)) for name in "ab")
    other = rows_of(export_research(library(tmp_path, "other"), tmp_path / "c"))
    assert once == again
    assert once["mild"]["patient"] != other["mild"]["patient"]


def test_text_on_request_loses_the_name_and_dates_and_is_no_formula(store, tmp_path):
    row = rows_of(export_research(store, tmp_path / "copy", with_text=True))["mild"]
    assert (row["keywords"], row["report"]) == ("[removed] family", "'=[removed] seen [removed]")


def test_a_picture_with_no_border_is_pointed_out(store, tmp_path):
    picture(9, (200, 200)).save(tmp_path / "full.png")
    Library(store.folder).add(tmp_path / "full.png")
    assert "no border to blank: 1" in export_research(store, tmp_path / "copy").notes[0]


def test_nothing_is_overwritten(store, tmp_path):
    with pytest.raises(CaselightError, match="never overwritten"):
        export_research(store, tmp_path)


def test_dates_go_however_they_are_written_and_measurements_stay(tmp_path):
    dates = ["2024-03-05", "2024年3月5日", "3月5日", "05.03.24", "2024-03-05T10:00", "20240305"]
    dates += ["20240305T1000", "03/2024", "5 Mar 2024", "March 5, 2024", "5th of March", "May 2024"]
    kept = "VA 6/12, 20/200, C/D 0.5-0.75, may be marked"
    report = "".join(f"于{date}检查" for date in dates) + kept
    picture().save(tmp_path / "a.png")
    (tmp_path / "t.csv").write_text(f'image,grade,report\na.png,mild,"{report}"', "utf-8")
    Library(tmp_path / "library").add(tmp_path / "t.csv")
    with closing(Store(tmp_path / "library")) as store:
        row = rows_of(export_research(store, tmp_path / "copy", with_text=True))["mild"]
    assert row["report"] == "于[removed]检查" * len(dates) + kept
