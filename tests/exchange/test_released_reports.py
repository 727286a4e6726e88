"""Reports that the first release signed gain what later ones have, and do not change."""

import csv
import json
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from caselight import CaselightError, Library
from caselight.domain.report import derived_id
from tests.exchange.clinic import amend, exported, resources, running_pacs, words

RELEASED = Path(__file__).parents[1] / "released"
THEN = json.loads((RELEASED / "expected.json").read_text())


@pytest.fixture
def library(tmp_path):
    with tarfile.open(RELEASED / "libraries.tar.xz") as archive:
        wanted = (member for member in archive if member.name.startswith("eyes"))
        archive.extractall(tmp_path, (m for m in wanted if "/models/" not in m.name), filter="data")
    (tmp_path / "eyes" / "clinic.toml").unlink()
    return Library(tmp_path / "eyes")


def sql(library, statement):
    with closing(sqlite3.connect(library.folder / "library.sqlite")) as db, db:
        return db.execute(statement).fetchall()


def latest(library, name):
    with library.opened() as store:
        return store.ask(lambda db: db.reports.of_visit(THEN["visits"][name]["id"])[-1])


def test_stuck_reports_go_out_unchanged_and_a_misfiled_one_is_a_task(library):
    before = sql(library, "SELECT uid, content FROM reports")
    with running_pacs(library.folder):
        states = [delivery.state for delivery in library.deliver().values()]
    assert sorted(states) == ["delivered"] * (len(before) - 1) + ["to_remove"]
    (removal,) = library.removals()
    assert removal.report == THEN["visits"]["moved"]["reports"][0]["uid"]
    assert set(removal.objects.values()) < set(THEN["delivered"])
    assert sql(library, "SELECT uid, content FROM reports") == before


def test_their_issuer_counts_though_they_do_not_hold_it(library):
    report = latest(library, "dicom")
    assert b"urn:caselight:issuer:north" in exported(library, report, "fhir")
    amend(library, report, record={"issuer": "SOUTH"})
    assert [each.version for each in library.removals() if each.visit == report.visit] == [1, 2]


def test_their_references_take_the_frame_from_the_visits_image(library):
    sql(library, "UPDATE visit_images SET source = source || ' frame 7'")
    frame_seven = b"\x08\x00\x60\x11IS\x02\x007 "  # (0008,1160) Referenced Frame Number
    assert frame_seven in exported(library, latest(library, "dicom"), "sr")


def test_the_codes_for_ophthalmoscopy_leave_every_copy_of_the_scale(library):
    level = """json('{"left": {"system": "LN", "code": "71490-7", "display": "Level"}}')"""
    change = f"value = json_set(value, '$.codes.level', {level})"
    sql(library, f"UPDATE settings SET {change} WHERE name = 'scale'")
    assert b"71490-7" not in exported(library, latest(library, "dicom"), "fhir")
    copies = sql(library, "SELECT scale FROM reports UNION SELECT value FROM settings")
    assert ("cataract" in str(copies), "71490-7" in str(copies)) == (True, False)
    with pytest.raises(sqlite3.IntegrityError, match="never changes"):
        sql(library, "UPDATE reports SET scale = NULL")


def test_a_report_does_not_take_a_scale_that_lacks_its_grade(library):
    change = """value = json_set(value, '$.grades', json('["A", "B"]'), '$.title', 'Later')"""
    sql(library, f"UPDATE settings SET {change} WHERE name = 'scale'")
    assert b"Grade (Later)" not in exported(library, latest(library, "dicom"), "fhir")


def test_they_keep_their_words_and_ids_and_an_amendment_leaves_no_old_grade_standing(library):
    old = latest(library, "dicom")
    with library.opened() as store:
        first = store.ask(lambda db: db.reports.of_visit(old.visit)[0])
    before = resources(library, old, "Observation")
    assert next(iter(before)) == derived_id(first.uid, "grade 0").urn
    assert len(before) == 2 * len(old.parts)
    text = words(exported(library, old, "pdf"))
    assert ("Amended imaging report" in text, "OUTCOME" in text) == (True, False)
    with pytest.raises(CaselightError, match="has no outcome"):
        exported(library, old, "letter")
    # Both images turn out to be of one eye, which has one grade now.
    new = amend(library, old, eye="right", grade="severe", text="Dense.")
    after = resources(library, new, "Observation")
    statuses = [after[url]["status"] for url in before]
    assert statuses == ["amended"] * 2 + ["entered-in-error"] * (len(before) - 2)
    assert after[next(iter(before))]["valueCodeableConcept"]["text"] == "severe"
    assert after[derived_id(old.uid, "grade 0").urn]["status"] == "entered-in-error"


def test_the_table_has_their_grades_beside_later_ones(library, tmp_path):
    old = latest(library, "dicom")
    amend(library, latest(library, "moved"), grade="severe", text="Dense.")
    (file,) = library.export(tmp_path / "out", ["csv"]).files
    rows = list(csv.DictReader(file.read_text("utf-8-sig").splitlines()))
    theirs = [row for row in rows if row["visit"] == str(old.visit)]
    assert [row["final_cataract"] for row in theirs] == [part.grade for part in old.parts]
    assert all(row["model_cataract"] and row["queued_at"] for row in theirs)
    assert "final_grade" not in rows[0]
