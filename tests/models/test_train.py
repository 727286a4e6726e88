import shutil
import sqlite3
from contextlib import closing, suppress
from functools import partial

import numpy as np
import pytest
from PIL import Image
from threadpoolctl import threadpool_info

from caselight import CaselightError, Library
from caselight.domain.state import State
from caselight.features.tuned import load_tuned_network
from caselight.features.views import _dusty
from caselight.models.registry import load_model
from caselight.store.store import Store
from tests.coloured_cases import coloured_rows, write_table

ON_PIXELS = {"features": "pixels", "drafter_features": "pixels", "grader": "ridge"}


@pytest.fixture
def make(tmp_path):
    def make_library(rows, without=()):
        library = Library(tmp_path / "library")
        library.add(write_table(tmp_path / "cases.csv", rows, without))
        return library

    return make_library


@pytest.fixture
def rows(tmp_path):
    return coloured_rows(tmp_path / "images", 24)


def test_auto_tries_the_papers_three_among_others_and_the_seed_fixes_the_model(make, rows):
    library = make(rows[:24])
    first, second = (library.train(**ON_PIXELS | {"grader": "auto"}) for _ in range(2))
    assert {"pca", "fisher", "ica", "ridge"} <= first.summary["grading"]["candidates"].keys()
    assert (first.number, second.number) == (1, 2)
    assert first.files == second.files


def test_only_new_cases_have_their_features_computed(make, rows):
    make(rows[:40]).train(**ON_PIXELS)
    library, totals = make(rows), set()
    library.progress = lambda task, _, total: "features" in task and totals.add(total)
    library.train(**ON_PIXELS)
    assert totals == {8}


def test_a_library_with_no_reports_gets_a_plain_draft(make, rows):
    library = make(rows[2:], without=("report", "keywords"))
    library.train(features="pixels", grader="fisher")
    [reading] = library.read(rows[0]["image"])
    assert (reading.grade, reading.draft) == ("mild", "Grade: mild.")
    [reading] = library.read(rows[0]["image"], keywords="severe; drusen")
    assert (reading.grade, reading.draft) == ("mild", "Drusen. Grade: severe.")


def test_a_library_with_no_grades_only_drafts(make, rows):
    library = make(rows[2:], without=("grade",))
    library.train(**ON_PIXELS)
    [reading] = library.read(rows[0]["image"], keywords="mild cataract")
    assert reading.grade is None
    assert "mild cataract" in reading.draft.lower()
    assert len(reading.nearest) == 5


def test_one_case_in_a_grade_is_learnt_and_said(make, rows):
    library = make([row for row in rows if row["grade"] != "moderate"] + [rows[2]])
    model = library.train(**ON_PIXELS | {"grader": "pca"})
    assert any("Only one case has the grade moderate" in note for note in model.summary["notes"])
    assert library.read(rows[3]["image"])[0].grade == "moderate"


def test_a_damaged_image_is_named_and_the_rest_is_learnt(make, rows):
    library = make(rows)
    next((library.folder / "images").glob("*/*")).write_bytes(b"damaged")
    summary = library.train(**ON_PIXELS).summary
    assert (summary["cases"], len(summary["left_out"])) == (47, 1)
    assert any("damaged or missing" in note for note in summary["notes"])
    assert library.read(rows[0]["image"])[0].status == "read"


@pytest.mark.parametrize(
    ("chosen", "without", "message"),
    [
        (slice(1), (), "one case"),
        (slice(9), ("grade", "report"), "nothing to learn"),
        (slice(0, 3, 2), ("report",), "Too few cases"),
    ],
)
def test_too_little_to_learn_from_is_a_message(make, rows, chosen, without, message):
    library = make(rows[chosen], without)
    with pytest.raises(CaselightError, match=message):
        library.train(**ON_PIXELS)
    assert library.models() == []


@pytest.mark.parametrize("option", ["grader", "distance", "drafter", "fusion", "features"])
def test_an_unknown_name_is_refused_with_the_choices(make, rows, option):
    with pytest.raises(CaselightError, match=r"'nonsense'\. Choose"):
        make(rows[:6]).train(**ON_PIXELS | {option: "nonsense"})


@pytest.mark.parametrize("names", [("mild", "moderate", "severe"), ("red", "pink", "pale")])
@pytest.mark.torch
def test_a_tuned_network_learns_and_is_kept_until_much_has_changed(
    make, tmp_path, monkeypatch, names
):
    from caselight.features import tuning

    small = partial(tuning.Schedule, side=56, frozen_blocks=1, depth=2, epochs=8)
    monkeypatch.setattr(tuning, "Schedule", small)
    rows = coloured_rows(tmp_path / "images", 36)
    rows = [{**row, "grade": names[number // 2 % 3]} for number, row in enumerate(rows)]

    def train(count):
        library = make(rows[:count], without=("report", "keywords"))
        return library, library.train(grader="tuned", features="pixels").summary

    library, summary = train(48)
    assert summary["network"] == "tuned"
    assert summary["grading"]["validation"]["cases"] == 10  # only the patients held out of tuning
    with closing(Store(library.folder)) as store:
        network = load_model(store).tuning.network
    estimates = np.array([network.extract(Image.open(row["image"])).vector for row in rows[-6::2]])
    if estimates.shape[1] == 1:
        assert estimates[0] < estimates[1] < estimates[2]
    else:
        assert estimates.argmax(axis=1).tolist() == [sorted(names).index(name) for name in names]
    with monkeypatch.context() as patched:  # the model has the graph, which is slow to build
        patched.delattr("caselight.features.vit_onnx.onnx_graph")
        assert library.read(rows[-1]["image"])[0].grade == names[2]
    assert train(52)[1]["network"] == "kept"
    assert train(72)[1]["network"] == "tuned"


def test_pruning_retires_without_deleting_and_can_be_undone(make, rows):
    library = make(rows)
    library.train(**ON_PIXELS)
    assert len(library.prune(0.25).retire) == 36
    assert library.info()["retired"] == 0
    pruning = library.prune(0.25, apply=True)
    assert [point["cases"] for point in pruning.curve] == [6, 12, 24, 36, 48]
    assert library.info()["grades"] == {"mild": 4, "moderate": 4, "severe": 4}
    assert {n.case for n in library.read(rows[0]["image"])[0].nearest}.isdisjoint(pruning.retire)
    summary = library.train(**ON_PIXELS).summary
    assert (summary["cases"], summary["grading"]["validation"]["cases"]) == (12, 48)
    assert library.undo_pruning() == 36
    assert library.info()["cases"] == 48


@pytest.mark.parametrize("keep", [0, 25, -1, float("nan")])
def test_a_share_that_is_none_is_refused(make, rows, keep):
    with pytest.raises(CaselightError, match="share to keep"):
        make(rows[:4]).prune(keep)


def test_the_audit_finds_copies_a_slip_and_a_stranger(make, rows, tmp_path):
    Image.open(rows[2]["image"]).resize((200, 200)).save(tmp_path / "larger.jpg", quality=95)
    Image.effect_mandelbrot((99, 99), (-2, -1, 1, 1), 50).save(tmp_path / "stranger.png")
    rows[6]["grade"] = "severe"
    rows += [
        {**rows[0], "patient": "another", "grade": "moderate"},
        {**rows[2], "image": tmp_path / "larger.jpg"},
        {**rows[4], "image": tmp_path / "stranger.png", "patient": "third", "grade": ""},
    ]
    library = make(rows)
    library.train(**ON_PIXELS)
    found = {}
    for finding in library.audit():
        found.setdefault(finding.kind, []).append(finding.cases)
    assert library.audit()[0].message == "The same file, under different patients and grades."
    assert found.pop("doubtful_grade")[0] == (7,)
    assert found == {"duplicate": [(1, 49)], "near_duplicate": [(3, 50)], "outlier": [(51,)]}


def test_a_network_is_shown_no_finer_detail_than_it_was_tuned_on(dinov2_weights):
    stripes = Image.fromarray(np.tile(np.uint8([60, 60, 200, 200]), (112, 28))).convert("RGB")

    def contrast(detail):
        about = {"side": 112, "tasks": [], "detail": detail}
        network = load_tuned_network(State(about, {"head.decide.weight": np.ones(1)}))
        return np.asarray(network.square(stripes))[30:80, 30:80].std()

    assert contrast(28) < 10 < 50 < contrast(112)


def test_dust_darkens_all_colours_alike_in_a_few_specks():
    dusty = np.asarray(
        _dusty(Image.new("RGB", (336, 336), (200, 100, 50)), np.random.default_rng(0))
    )
    assert 0 < (dusty[..., 0] < 190).mean() < 0.002
    assert np.abs(dusty[..., 0] / 2 - dusty[..., 1]).max() <= 1


@pytest.mark.torch
def test_another_grader_can_beat_a_tuned_network(make, rows, monkeypatch):
    from caselight.features import tuning

    untaught = partial(tuning.Schedule, side=28, frozen_blocks=1, depth=2, epochs=1)
    monkeypatch.setattr(tuning, "Schedule", untaught)
    monkeypatch.setattr("caselight.models.training.tune.WORTH_TUNING", 1)
    monkeypatch.setattr("caselight.models.training.scales.GRADERS", ["ridge", "tuned"])
    library = make(rows, without=("report", "keywords"))
    summary = library.train().summary
    assert (summary["network"], summary["grading"]["chosen"]) == ("tuned", "ridge")
    assert library.read(rows[0]["image"])[0].grade == "mild"
    next(library.folder.glob("models/*/*.safetensors")).write_bytes(b"damaged")
    assert library.train().summary["network"] == "tuned"


def test_a_replaced_image_is_damage_and_stops_neither_audit_nor_pruning(make, rows):
    library = make(rows)
    first, second, *_ = (library.folder / "images").glob("*/*")
    first.write_bytes(second.read_bytes())
    [case] = library.train(**ON_PIXELS).summary["left_out"]
    assert [f.cases for f in library.audit() if f.kind == "damaged"] == [(case,)]
    assert library.prune(0.5).curve[-1]["cases"] == 47


def test_a_model_of_a_scale_that_was_respelt_is_refused(make, rows, tmp_path):
    rows = [{**row, "grade": number // 2 % 3 + 1} for number, row in enumerate(rows)]
    library = make(rows)
    library.train(**ON_PIXELS)
    library.add(tmp_path / "cases.csv", scale="I,II,III")
    with pytest.raises(CaselightError, match="scale has changed"):
        library.use_model(1)


def test_too_few_grades_do_not_stop_the_drafter(make, rows):
    library = make([row if n in (0, 2) else {**row, "grade": ""} for n, row in enumerate(rows)])
    summary = library.train(**ON_PIXELS).summary
    assert summary["grading"] is None
    assert summary["drafting"]["chosen"]


def test_copies_of_one_picture_do_not_make_its_report_shared(make, rows, tmp_path):
    for copy in range(6):
        Image.open(rows[0]["image"]).save(file := tmp_path / f"copy{copy}.png", compress_level=copy)
        own = {"image": file, "patient": f"copy{copy}", "report": "There is a rare naevus."}
        rows.append(rows[0] | own)
    library = make(rows)
    library.train(**ON_PIXELS)
    assert "naevus" not in next(library.folder.glob("models/*/*.json")).read_text()


def test_without_the_extra_a_large_library_is_told_first_and_trains(
    make, rows, monkeypatch, without_torch
):
    monkeypatch.setattr("caselight.models.training.tune.WORTH_TUNING", 10)
    library, heard = make(rows[:24], without=("report", "keywords")), []
    library.notes, library.progress = heard.append, lambda task, *_: heard.append(task)
    assert "network" not in library.train().summary
    assert "pip install '.[torch]'" in heard[0]
    with pytest.raises(CaselightError, match=r"pip install '\.\[torch\]'"):
        library.train(**ON_PIXELS | {"grader": "tuned"})


def test_a_model_of_another_order_goes_out_of_use(make, rows, tmp_path):
    names = {"mild": "clear", "moderate": "hazy", "severe": "dense"}
    library = make([row | {"grade": names[row["grade"]]} for row in rows], ["report", "keywords"])
    library.add(tmp_path / "cases.csv", scale="dense,hazy,clear")
    library.train(**ON_PIXELS)
    assert "Train again" in library.add(tmp_path / "cases.csv", scale="clear,hazy,dense").notes[0]
    for refused in (lambda: library.read(rows[0]["image"]), lambda: library.use_model(1)):
        with pytest.raises(CaselightError, match="caselight train"):
            refused()
    library.train(**ON_PIXELS)
    assert library.read(rows[0]["image"])[0].or_worse["dense"] < 0.1


def test_a_scale_that_only_grows_keeps_its_model(make, rows, tmp_path):
    library = make(rows)
    library.train(**ON_PIXELS)
    library.add(tmp_path / "cases.csv", scale="none,mild,moderate,severe")
    assert library.read(rows[0]["image"])[0].grade == "mild"


@pytest.mark.parametrize("damage", ["zeroblob(length(arrays))", "nan", "'text'", "file"])
def test_a_damaged_cache_is_named_by_verify_and_stops_no_training(make, rows, damage):
    library = make(rows)
    first, cache = library.train(**ON_PIXELS), library.folder / "cache" / "features.sqlite"

    def spoil():
        if damage == "file":
            return cache.write_bytes(b"rot" * 5000)
        with closing(sqlite3.connect(cache)) as db, db:
            db.create_function("nan", 1, lambda blob: blob[:-200] + b"\xff" * 200)
            value = "nan(arrays)" if damage == "nan" else damage
            return db.execute(f"UPDATE features SET arrays = {value} WHERE rowid % 7 = 0")

    spoil()
    assert library.train(**ON_PIXELS).files == first.files
    spoil()
    assert ["Cached features" in problem for problem in library.verify()] == [True]
    assert library.verify() == []


def test_a_damaged_or_spare_model_can_be_deleted_but_not_the_sound_one_in_use(make, rows, cli):
    library = make(rows)
    for _ in range(2):
        library.train(**ON_PIXELS)
    assert "in use" in cli("models", library.folder, "--delete", 2, code=2).stderr
    library.delete_model(1)
    next(library.folder.glob("models/*/*.safetensors")).write_bytes(b"rot")
    assert "--delete 2" in library.verify()[0]
    cli("models", library.folder, "--delete", 2)
    assert (library.verify(), list((library.folder / "models").iterdir())) == ([], [])
    assert library.train(**ON_PIXELS).number == 3


def test_a_model_of_a_newer_format_is_refused(make, rows):
    library = make(rows)
    library.train(**ON_PIXELS)
    with library.opened() as store, store.write() as db:
        state = store.model_files.load(db.models.get(1))
        state.metadata["format_version"] += 1
        store.model_files.save(db.models, state, {})
    with pytest.raises(CaselightError, match="newer caselight"):
        library.use_model(2)


@pytest.mark.torch
def test_a_stopped_tuning_goes_on_to_the_same_network_unless_a_patient_is_erased(
    make, rows, monkeypatch, tmp_path
):
    from caselight.features import tuning

    monkeypatch.setattr(tuning, "Schedule", partial(tuning.Schedule, 28, 1, 2, epochs=2))
    monkeypatch.setattr("caselight.models.training.tune._STEPS_BETWEEN_CHECKPOINTS", 3)
    first = make(rows[:44], without=("report", "keywords")).folder
    whole = shutil.copytree(first, tmp_path / "whole")

    def train(folder, stop_at=None):
        steps = []

        def progress(task, done, total):
            if task == "Tuning the network":
                steps.append(done)
                if done == stop_at:
                    raise KeyboardInterrupt

        with suppress(KeyboardInterrupt):
            Library(folder, progress=progress).train(grader="tuned", features="pixels")
        return steps

    def weights(folder):
        with closing(Store(folder)) as store:
            return load_model(store).tuning.network.state.arrays

    def thread_counts():
        return {each["filepath"]: each["num_threads"] for each in threadpool_info()}

    threads = thread_counts()
    assert train(first, stop_at=5) == [1, 2, 3, 4, 5]
    assert thread_counts().items() >= threads.items()
    erased, damaged, regraded = (shutil.copytree(first, tmp_path / name) for name in "edr")
    make(rows, without=("report", "keywords"))  # the clinic has worked on meanwhile
    assert train(first) == train(whole)[3:]
    np.testing.assert_equal(weights(first), weights(whole))
    assert not (first / "cache" / "tuning").exists()

    Library(erased).erase(rows[0]["patient"])
    assert not (erased / "cache" / "tuning").exists()
    [file] = (damaged / "cache" / "tuning").iterdir()
    file.write_bytes(file.read_bytes().replace(bytes([61, 61]), bytes(2)))
    assert train(damaged, stop_at=1) == [1]
    for case in (1, 7):
        Library(regraded).regrade(case, "severe")
    assert train(regraded, stop_at=1) == [1]
