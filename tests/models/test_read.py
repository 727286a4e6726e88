import csv
import shutil

import numpy as np
import pytest
from PIL import Image, ImageDraw

from caselight import CaselightError, Library
from caselight.demo.synthetic import draw_cases
from caselight.images.drawing import draw_esophagus

ON_PIXELS = {"features": "pixels", "drafter_features": "pixels", "grader": "ridge"}


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return draw_cases(tmp_path_factory.mktemp("cases"), "fundus", 24)


@pytest.fixture(scope="module")
def rows(table):
    with table.open() as file:
        return [{**row, "file": table.parent / row["image"]} for row in csv.DictReader(file)]


@pytest.fixture(scope="module")
def trained(table, tmp_path_factory):
    library = Library(tmp_path_factory.mktemp("trained"))
    library.add(table, split="train", scale="cataract")
    library.train(features="dinov2-small", grader="average")
    return library


@pytest.fixture
def library(trained, tmp_path):
    return Library(shutil.copytree(trained.folder, tmp_path / "copy"))


def test_new_images_get_their_grade_other_peoples_cases_and_a_draft(trained, table, rows):
    tested = [row for row in rows if row["split"] == "test"]
    readings = trained.read(table, split="test", keywords="")
    assert np.mean([r.grade == row["grade"] for r, row in zip(readings, tested, strict=True)]) > 0.7
    for reading in readings:
        assert sum(reading.probabilities.values()) == pytest.approx(1)
        assert reading.grade in reading.plausible
        assert list(reading.or_worse.values()) == sorted(reading.or_worse.values(), reverse=True)
        assert [n.distance for n in reading.nearest] == sorted(n.distance for n in reading.nearest)
        assert reading.runner_up.grade != reading.grade
        assert f"{reading.grade} cataract".replace("normal", "no") in reading.draft.lower()


def test_keywords_change_the_draft_and_never_the_grade(trained, rows):
    [plain], [told] = (trained.read(rows[-1]["file"], keywords=k) for k in ("", "severe cataract"))
    assert plain.grade != "severe"
    assert told.probabilities == plain.probabilities
    assert "severe cataract" in told.draft.lower()
    assert any(plain.grade in warning for warning in told.warnings)


def test_a_copied_library_reads_the_same_and_stores_nothing(trained, library, rows):
    def contents():
        return {f: f.read_bytes() for f in library.folder.rglob("*") if f.is_file()}

    before = contents()
    assert library.read(rows[-1]["file"]) == trained.read(rows[-1]["file"])
    assert contents() == before


def test_nearest_cases_are_never_the_patients_own(trained, table):
    for reading in trained.read(table, split="train")[:6]:
        assert reading.patient not in {neighbour.patient for neighbour in reading.nearest}


def test_a_known_picture_under_another_patient_is_flagged_even_in_another_file(
    trained, rows, tmp_path
):
    picture = Image.open(rows[0]["file"])
    ImageDraw.Draw(picture).rectangle((0, 0, 10, 10), "white")
    picture.save(tmp_path / "boxed.png")
    [reading] = trained.read(tmp_path / "boxed.png", patient="someone else")
    assert any("under another patient" in warning for warning in reading.warnings)
    assert rows[0]["patient"] not in {neighbour.patient for neighbour in reading.nearest}


def test_a_new_case_is_a_nearest_case_at_once_and_changes_no_grade(library, rows, tmp_path):
    picture = Image.open(rows[-1]["file"])
    (tmp_path / "new" / "severe").mkdir(parents=True)
    picture.rotate(1).save(tmp_path / "new" / "severe" / "turned.png")
    [before] = library.read(rows[-1]["file"])
    library.add(tmp_path / "new")
    [after] = library.read(rows[-1]["file"])
    assert after.nearest[0].source.endswith("turned.png")
    assert after.probabilities == before.probabilities


def test_each_image_gets_a_status_in_order(trained, rows, tmp_path):
    draw_esophagus(1, np.random.default_rng(0)).save(tmp_path / "foreign.png")
    Image.new("RGB", (200, 200)).save(tmp_path / "black.png")
    (tmp_path / "cut.jpg").write_bytes(rows[0]["file"].read_bytes()[:3000])
    files = [tmp_path / name for name in ("foreign.png", "cut.jpg", "black.png")]
    *refused, read = trained.read(*files, rows[-1]["file"])
    assert [reading.status for reading in refused] == ["out_of_scope", "unreadable", "ungradable"]
    assert all(r.reason and r.grade is None and r.draft is None for r in refused)
    assert read.status == "read"


def test_a_visit_gets_one_draft_with_a_part_for_each_eye(trained, table):
    right, left, other, *_ = trained.read(table, split="test", by_visit=True)
    assert right.visit == left.visit != other.visit
    assert right.visit_draft.index("Right eye") < right.visit_draft.index("Left eye")


def test_one_eye_is_not_given_to_several_images(trained, rows):
    with pytest.raises(CaselightError, match="--eye"):
        trained.read(rows[0]["file"], rows[1]["file"], eye="left")


@pytest.mark.torch
def test_a_library_trained_by_one_back_end_reads_under_the_other(trained, table, monkeypatch):
    quick = trained.read(table, split="test")
    monkeypatch.setenv("CASELIGHT_BACKEND", "torch")
    for first, second in zip(quick, trained.read(table, split="test"), strict=True):
        assert first.probabilities != second.probabilities
        assert first.probabilities == pytest.approx(second.probabilities, abs=0.15)


def test_a_picture_of_each_reading_is_written_whatever_the_text(trained, rows, tmp_path):
    trained.read(rows[-1]["file"], patient=r"$\nonsense{$ 王", out=tmp_path / "out")
    [picture] = (tmp_path / "out").iterdir()
    assert Image.open(picture).width > 1000


def test_two_patients_pictures_of_one_name_are_both_kept(trained, rows, tmp_path):
    for patient in "AB":
        trained.read(rows[-1]["file"], patient=patient, out=tmp_path)
    assert len(list(tmp_path.iterdir())) == 2


def test_a_missing_image_keeps_its_eye_and_its_visit(trained, rows, tmp_path):
    (table := tmp_path / "visit.csv").write_text(
        f"image,patient,eye,date\n{rows[-1]['file']},7,OS,25/03/2026\ngone.jpg,7,OD,25/03/2026"
    )
    read, missing = trained.read(table, by_visit=True, date_order="DMY")
    assert (missing.status, missing.eye, missing.visit) == ("unreadable", "right", read.visit)
