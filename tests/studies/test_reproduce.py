import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from caselight.domain.errors import CaselightError
from caselight.domain.progress import silent
from caselight.domain.training import TrainOptions
from caselight.drafting.paper.settings import PRESETS, Settings
from caselight.metrics.intervals import Figure
from caselight.studies.reproduce.captioning import reproduce_captioning
from caselight.studies.reproduce.grading import reproduce_grading
from caselight.studies.reproduce.results import Claim
from caselight.studies.reproduce.splits import TEST_TENTHS, caption_split, grading_split
from caselight.studies.reproduce.study import StudyOptions, open_study
from tests.coloured_cases import GRADES, ON_PIXELS, coloured_rows, write_table

QUICK = StudyOptions(features="pixels", repeats=1, product=TrainOptions(**ON_PIXELS))


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    return coloured_rows(tmp_path_factory.mktemp("images"), 12)


@pytest.fixture
def tiny_networks(monkeypatch):
    tiny = Settings(embedding=8, hidden=8, backward_hidden=4, max_words=12, epochs=2)
    monkeypatch.setitem(PRESETS, "default", tiny)


@pytest.mark.parametrize(("ratio", "tested"), [("60:40", 28), ("70:30", 21)])
def test_the_papers_design_is_split_in_its_exact_ratio(ratio, tested):
    labels = np.arange(280) % 4
    _, test = grading_split(labels, np.arange(280), ratio, seed=0)
    assert np.bincount(labels[test]).tolist() == [tested] * 4


@given(
    st.lists(st.tuples(st.integers(0, 3), st.integers(0, 20)), min_size=1),
    st.sampled_from(list(TEST_TENTHS)),
    st.integers(0, 99),
)
def test_no_patient_is_on_both_sides(cases, ratio, seed):
    labels, groups = np.array(cases).T
    learn, test = grading_split(labels, groups, ratio, seed)
    assert sorted([*learn, *test]) == list(range(len(cases)))
    assert not set(groups[learn]) & set(groups[test])


def test_grading_gives_both_splits_the_distances_and_the_products_row(rows, tmp_path):
    result = reproduce_grading(write_table(tmp_path / "cases.csv", rows), tmp_path, QUICK)
    found = {(row.method, row.setting): row for row in result.rows}
    assert len(found) == 3 * 2 * 2 + 3 * 3 + 2
    assert found["fisher", "70:30, by image, euclidean"].paper["accuracy"] == 0.90
    assert found["fisher", "70:30, by patient, euclidean"].paper is None
    assert found["pca", "70:30, by patient, manhattan"].ours["accuracy"] == 1
    assert found["default", "70:30, by patient"].ours["sensitivity_severe"] == 1
    assert {claim.verdict for claim in result.claims} == {"not shown"}
    page = (tmp_path / "grading.md").read_text()
    for picture in ("accuracy.png", "basis-images.png", "confusion-70-30-by-patient.svg"):
        assert picture in page
        assert (tmp_path / picture).stat().st_size


def test_the_command_takes_hyperkvasir_and_names_a_damaged_file(rows, tmp_path, cli):
    classes = dict(zip(GRADES, ("z-line", "esophagitis-a", "esophagitis-b-d"), strict=True))
    for row in rows:
        folder = tmp_path / "labeled-images/upper-gi-tract/findings" / classes[row["grade"]]
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(row["image"], folder)
    (folder / "cut.jpg").write_bytes(b"\xff\xd8\xff")
    options = ["--grades", "normal-z-line,oesophagitis-b-d", "--per-grade", 5, "--repeats", 2]
    arguments = [tmp_path, *options, "--papers-only", "--json", "--out", tmp_path / "out"]
    result = cli("reproduce", "grading", *arguments, code=1)
    printed = json.loads(result.stdout)
    assert "cut.jpg" in result.stderr
    assert "10 images" in printed["signature"]["data"]
    assert printed["rows"][0]["details"]["grades"] == ["normal-z-line", "oesophagitis-b-d"]
    assert printed == json.loads((tmp_path / "out/grading.json").read_text())


@pytest.mark.parametrize(
    ("kept", "changes", "message"),
    [
        (6, {}, "Too few images for a split: there are 6"),
        (18, {}, "Too few patients for a split: there are 9"),
        (24, {"per_grade": 70}, "70 of each grade: mild has 8"),
        (24, {"grades": ("mild", "grave")}, "No case has the grade 'grave'"),
        (24, {"grades": ("mild",)}, "two grades or more"),
    ],
)
def test_too_little_for_a_split_is_a_message(rows, tmp_path, kept, changes, message):
    table = write_table(tmp_path / "cases.csv", rows[:kept])
    with pytest.raises(CaselightError, match=message):
        reproduce_grading(table, tmp_path / "out", replace(QUICK, **changes))
    assert not (tmp_path / "out").exists()


def test_captioning_names_the_extra_that_it_needs(rows, tmp_path, without_torch):
    with pytest.raises(CaselightError, match=r"pip install '\.\[torch\]'"):
        reproduce_captioning(write_table(tmp_path / "cases.csv", rows), tmp_path, QUICK)


@pytest.mark.torch
def test_a_source_without_reports_is_a_message(rows, tmp_path):
    table = write_table(tmp_path / "cases.csv", rows, without=["report"])
    with pytest.raises(CaselightError, match="has a report"):
        reproduce_captioning(table, tmp_path, QUICK)


def test_captions_are_split_by_patient_or_else_a_leak_is_named(rows, tmp_path):
    with open_study(
        write_table(tmp_path / "a.csv", rows), "report", QUICK, tmp_path, silent
    ) as study:
        train, valid, test = (set(study.groups[part]) for part in caption_split(study, 0)[:3])
    assert len(train | valid | test) == len(train) + len(valid) + len(test) == 12
    by_eye = [row | {"split": "test" if row["eye"] == "left" else "train"} for row in rows]
    with open_study(
        write_table(tmp_path / "b.csv", by_eye), "report", QUICK, tmp_path, silent
    ) as study:
        assert len(caption_split(study, 0).test) == 12
    assert "12 test images share a patient" in study.notes[-1]


@pytest.mark.torch
@pytest.mark.usefixtures("tiny_networks")
def test_a_stopped_run_on_deepeyenet_resumes_at_the_next_model(rows, tmp_path):
    for part, its_rows in {"train": rows[:14], "valid": rows[14:18], "test": rows[18:]}.items():
        shutil.copytree(Path(rows[0]["image"]).parent, tmp_path / part)
        listed = {
            f"{part}/{Path(row['image']).name}": {
                "keywords": row["keywords"],
                "clinical-description": row["report"],
            }
            for row in its_rows
        }
        (tmp_path / f"DeepEyeNet_{part}.json").write_text(json.dumps([listed]))
    out = tmp_path / "out"

    def stop_after_three(task, done, total):
        if (task, done) == ("Training networks", 3):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        reproduce_captioning(tmp_path, out, QUICK, stop_after_three)
    finished = {file: file.stat().st_ino for file in (out / "runs").iterdir()}
    result = reproduce_captioning(tmp_path, out, QUICK)

    assert len(finished) == 3
    assert all(file.stat().st_ino == inode for file, inode in finished.items())
    assert len(result.rows) == 5 * 2 + 3 + 3
    assert sum(row.paper is not None for row in result.rows) == 12
    assert [row.method for row in result.rows[-3:]] == ["fixed", "keywords", "default"]
    assert result.rows[-1].ours["rouge_l"] > result.rows[-2].ours["rouge_l"] > 0
    assert (out / "examples.html").read_text().count("<article>") == 6

    listing = tmp_path / "DeepEyeNet_train.json"
    listing.write_text(listing.read_text().replace("hazy", "misty"))
    with pytest.raises(KeyboardInterrupt):
        reproduce_captioning(tmp_path, out, QUICK, stop_after_three)
    assert len(list((out / "runs").iterdir())) == 14 + 3


@pytest.mark.parametrize(
    ("second", "verdict"),
    [
        (Figure(0.2, 0.1, 0.3), "holds"),
        (Figure(0.2, -0.1, 0.5), "not shown"),
        (Figure(0.2), "not shown"),
        (Figure(-0.2, -0.3, -0.1), "fails"),
    ],
)
def test_a_claim_holds_only_if_every_interval_says_so(second, verdict):
    assert Claim("", "", {"first": Figure(0.2, 0.1, 0.3), "second": second}).verdict == verdict
