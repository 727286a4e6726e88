import json
import re
from contextlib import closing
from pathlib import Path

import pytest
from PIL import Image

from caselight import Library
from caselight.domain.errors import CaselightError
from caselight.domain.training import TrainOptions
from caselight.models.training.fit import fit_model
from caselight.store.store import Store
from caselight.studies.evaluate import trials
from tests.coloured_cases import ON_PIXELS, coloured_rows, write_table
from tests.in_process import run

HOSTILE = "<script>alert(1)</script>"


def library_of(folder, rows, without=()):
    store = Store.open_or_create(folder / "library")
    Library(store.folder).add(write_table(folder / "old.csv", rows, without), scale="cataract")
    Library(store.folder).train(**ON_PIXELS)
    return closing(store)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("evaluate")
    with library_of(folder, coloured_rows(folder, 18)) as opened:
        yield opened


@pytest.fixture(scope="module")
def troubled(store, tmp_path_factory):
    """The command's JSON and page for 14 sound new images, among every kind of trouble."""
    folder = tmp_path_factory.mktemp("new")
    rows, known = coloured_rows(folder, 9, first=99), coloured_rows(folder, 2)
    Path(rows[0]["image"]).write_bytes(b"no image")
    Path(rows[2]["image"]).unlink()
    Image.new("RGB", (128, 128)).save(rows[4]["image"])
    rows[6]["grade"] = "purple"
    rows[7] |= {"grade": "severe", "report": f"{HOSTILE} Severe cataract."}
    old_patient = coloured_rows(folder, 1, first=200)[0] | {"patient": "00P3"}
    Image.open(known[0]["image"]).save(folder / "copy.bmp")
    old_image = known[0] | {"patient": "someone else", "image": "copy.bmp"}
    table = write_table(folder / "new.csv", [*rows, old_patient, old_image])
    result = run("evaluate", store.folder, table, "--json", "--out", folder / "out", code=1)
    return json.loads(result.stdout), (folder / "out/evaluation.html").read_text(), result.stderr


def test_every_image_is_scored_or_counted_with_its_cause(troubled):
    result, page, messages = troubled
    counts = {"read": 14, "out_of_scope": 0, "ungradable": 1, "left_out": 3, "not_new": 2}
    assert result["counts"] == counts
    assert all(item["source"] in messages for item in result["left_out"])
    assert all(item["source"] in page for item in result["left_out"] + result["not_scored"])


def test_a_refused_image_counts_against_the_accuracy_of_all(troubled):
    grading = troubled[0]["grading"]
    assert grading["overall"]["accuracy"]["value"] == 13 / 14
    assert grading["overall"]["accuracy_of_all"]["value"] == 13 / 15


def test_every_figure_has_an_interval_and_a_signature(troubled):
    result = troubled[0]
    figures = result["grading"]["overall"] | result["drafts"]["overall"]
    assert {"balanced_accuracy", "weighted_kappa", "mcc", "auc", "cider", "identical"} < {*figures}
    assert all(f["low"] <= f["value"] <= f["high"] for f in figures.values())
    assert {"data", "split", "seed", "model", "tokenizer"} < result["signature"].keys()
    assert result["grading"]["per_grade"]["normal"]["sensitivity"]["value"] is None


def test_a_report_that_disagrees_is_counted_once(troubled):
    drafts = troubled[0]["drafts"]
    assert drafts["differs_from_reference"]["grade"]["count"] == 1
    assert [found["count"] for found in drafts["contradicts_inputs"].values()] == [0] * 5


def test_the_page_stands_alone_and_keeps_text_as_text(troubled):
    page = troubled[1]
    sources = {source.split(";")[0] for source in re.findall(r'(?:src|href)="([^"]*)', page)}
    assert sources == {"data:image/jpeg", "data:image/svg+xml"}
    assert HOSTILE not in page
    assert "alert(1)" in page
    assert "undefined" in page


def test_the_librarys_own_patients_are_never_scored_as_new(store):
    with pytest.raises(CaselightError, match="36 images are of patients who are in the library"):
        Library(store.folder).evaluate(store.folder.parent / "old.csv")


def test_each_fold_trains_anew_without_its_patients_and_scores_the_pruned(tmp_path, monkeypatch):
    learnt = []

    def watched(dataset, options, features):
        assert options == TrainOptions(**ON_PIXELS)
        learnt.append([case.record.patient for case in dataset.cases])
        return fit_model(dataset, options, features)

    monkeypatch.setattr(trials, "fit_model", watched)
    with library_of(tmp_path, coloured_rows(tmp_path, 15), without=["report"]) as store:
        with store.write() as db:
            db.cases.change(1, retired="pruned")
        result = Library(store.folder).evaluate()
        assert len(store.ask(lambda db: db.models.all())) == 1
    assert (result.grading.cases, result.drafts) == (30, None)
    for patient in (f"p{number}" for number in range(15)):
        assert sorted(fold.count(patient) for fold in learnt) == [0, 2, 2, 2, 2]


def test_a_split_of_a_library_that_only_drafts_can_be_held_out(tmp_path):
    rows = coloured_rows(tmp_path, 18)
    rows = [row | {"split": "test" if index < 12 else "train"} for index, row in enumerate(rows)]
    with library_of(tmp_path, rows, without=["grade"]) as store:
        result = Library(store.folder).evaluate(split="test")
        with pytest.raises(CaselightError, match="has 0 in valid"):
            Library(store.folder).evaluate(split="valid")
    assert (result.grading, result.drafts.cases) == (None, 12)


def test_too_few_patients_is_a_message(tmp_path):
    with library_of(tmp_path, coloured_rows(tmp_path, 6)) as store:
        with pytest.raises(CaselightError, match="Too few patients to evaluate: 6"):
            Library(store.folder).evaluate()
        table = write_table(tmp_path / "new.csv", coloured_rows(tmp_path, 2, first=50))
        with pytest.raises(CaselightError, match="Too few patients to evaluate: 2"):
            Library(store.folder).evaluate(table)
