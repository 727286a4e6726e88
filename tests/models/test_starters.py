"""Starters, from one library to another, on synthetic pictures."""

import json
import pickle
import re
import shutil
from functools import partial, reduce
from operator import getitem
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from safetensors import safe_open
from safetensors.numpy import save_file

from caselight import CaselightError, Library
from caselight.features.pixels import Pixels
from caselight.images.decode import decode, read_file
from caselight.models.registry import load_model
from caselight.models.starter_file import _digest
from caselight.server.second_reader import SecondReader
from tests.coloured_cases import write_table
from tests.spotted_cases import eye_rows, procedure_rows, spotted, trained

LEVELS = ("none", "mild", "moderate")
PIXELS = {"features": "pixels", "drafter_features": "pixels"}
REPORT = "The quokka pattern is seen beside the arcade."


def darker_rows(folder, patients, first):
    """Another clinic's eyes, whose camera makes each look a grade milder."""
    rows = eye_rows(folder, patients, first=first)
    for number, row in enumerate(rows):
        signs = {"lesion": LEVELS.index(row["retinopathy"]) - 1, row["eye"]: 1}
        row["image"] = spotted(folder, f"dark-{first}-{number}", [first, number], **signs)
        del row["maculopathy"]
    return rows


def add(library, folder, rows):
    library.add(write_table(folder / "more.csv", rows))


def share_right(library, folder, rows):
    readings = library.read(write_table(folder / "new.csv", rows))
    return np.mean([r.grade == row["retinopathy"] for r, row in zip(readings, rows, strict=True)])


def parts_of(file):
    with safe_open(file, "numpy") as opened:
        return json.loads(opened.metadata()["caselight"]), opened.get_tensors()


def rewritten(path, metadata, arrays):
    text = json.dumps(metadata)
    save_file(arrays, path, {"caselight": text, "sha256": _digest(text, arrays)})
    return path


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """Its grader keeps every case's vector, and its reports and names must not travel."""
    folder = tmp_path_factory.mktemp("source")
    rows = [
        row
        | {"patient": f"MRN77{row['patient']}", "name": f"Zebedee Q{row['patient']}"}
        | {"report": REPORT, "keywords": "drusen" if row["maculopathy"] == "present" else "quokka"}
        for row in eye_rows(folder, 36, noise=0.1)
    ]
    library = trained(folder, rows, "diabetic-eye", grader="vote")
    library.export_starter(folder / "a.starter", origin="Synthetic clinic", licence="CC0")
    return library, rows, folder / "a.starter"


@pytest.fixture
def starter(source):
    return source[2]


@pytest.fixture
def begun(source, tmp_path):
    library = Library(tmp_path / "begun")
    library.train(start_from=source[2])
    return library


def test_a_starter_holds_no_image_vector_id_or_wording(source):
    library, rows, file = source
    content, (_, arrays) = file.read_bytes(), parts_of(file)
    images = [path.name for path in (library.folder / "images").glob("*/*")]
    for word in ("MRN77", "Zebedee", "quokka", "arcade", "0-left", "South", *images):
        assert word.encode() not in content
    assert len(content) < len(rows) * 64 * 64 * 3 / 2  # too small for the cases' vectors
    found = [Pixels(crop=True).extract(decode(read_file(Path(row["image"])))) for row in rows]
    for name in ("vector", "scope_embedding"):
        own = np.array([getattr(each, name) for each in found])
        assert not any(each.tobytes() in content for each in own)
        lines = [line for a in arrays.values() if a.ndim == 2 for line in (*a, *a.T)]
        for line in (each for each in lines if each.shape == own[0].shape):
            assert not np.isclose(own, line, rtol=0, atol=1e-6).all(axis=1).any()


def test_its_card_says_where_it_came_from(source, begun):
    card = "\n".join(begun.models()[-1].summary["starter"])
    for words in (
        "Synthetic clinic",
        "CC0",
        "72 cases of 36 patients",
        "24 mild",
        "drusen",
        "traces",
    ):
        assert words in card


def test_with_no_cases_it_reads_at_once_and_says_that_it_is_unchecked(source, begun, tmp_path):
    rows = eye_rows(tmp_path, 6, first=100)
    readings = begun.read(write_table(tmp_path / "new.csv", rows), by_visit=True)
    assert begun.protocol() == source[0].protocol()
    for reading, row in zip(readings, rows, strict=True):
        assert (reading.grade, reading.unchecked) == (row["retinopathy"], True)
        assert reading.grades["maculopathy"].grade == row["maculopathy"]
        assert reading.site.grades["retinopathy"].unchecked
        assert (reading.finding_probabilities["drusen"] > 0.5) == (row["maculopathy"] == "present")
        assert reading.refer or row["retinopathy"] != "moderate"
        assert reading.warnings[0].startswith("Unchecked")
        assert reading.draft
    assert begun.verify() == []


def test_local_patients_recalibrate_it_scale_by_scale(begun, tmp_path):
    local, new = darker_rows(tmp_path, 27, 200), darker_rows(tmp_path, 9, 300)
    assert share_right(begun, tmp_path, new) < 0.5
    add(begun, tmp_path, local[:12])
    assert begun.train().summary["unchecked"] == ["retinopathy", "maculopathy"]
    assert len(begun.read(new[0]["image"])[0].nearest) == 5
    add(begun, tmp_path, local)
    summary = begun.train(**PIXELS).summary
    assert (summary["grading"]["chosen"], summary["unchecked"]) == ("starter", ["maculopathy"])
    assert share_right(begun, tmp_path, new) == 1
    [reading] = begun.read(new[0]["image"])
    assert (reading.unchecked, reading.grades["maculopathy"].unchecked) == (False, True)
    assert begun.prune(0.5).curve[-1]["score"] > 0.9


def test_patients_who_are_all_well_do_not_teach_it_never_to_refer(begun, tmp_path):
    rows = eye_rows(tmp_path, 42, first=201)
    add(begun, tmp_path, [row for row in rows if row["retinopathy"] != "moderate"])
    summary = begun.train(**PIXELS).summary
    assert "retinopathy" in summary["unchecked"]
    assert any("call for a referral, and there are 0" in note for note in summary["notes"])
    assert begun.read(rows[-1]["image"])[0].refer


def test_a_starter_is_not_used_once_the_library_has_another_scale(begun, tmp_path):
    begun.use_protocol("upper-endoscopy")
    add(begun, tmp_path, rows := procedure_rows(tmp_path, 6))
    summary = begun.train(**PIXELS).summary
    assert "no longer has its scale" in summary["notes"][-1]
    [reading] = begun.read(rows[0]["image"])
    assert (reading.status, list(reading.grades)) == ("read", ["esophagitis"])
    assert reading.finding_probabilities == {}


def test_a_tables_stray_wording_does_not_leave_as_a_grade(tmp_path):
    rows = [
        {"image": row["image"], "patient": row["patient"], "remark": f"Dr Wombat {n % 2}"}
        | {"grade": {"none": "pale", "mild": "pink", "moderate": "red"}[row["retinopathy"]]}
        for n, row in enumerate(eye_rows(tmp_path, 32))
    ]
    rows[0]["grade"] = "see Mrs Quokka"
    (library := Library(tmp_path / "own")).add(
        write_table(tmp_path / "c.csv", rows), also_grade="remark"
    )
    library.train(grader="ridge", **PIXELS)
    library.export_starter(file := tmp_path / "starter")
    assert not re.search(b"Quokka|Wombat|remark", file.read_bytes())
    (begun := Library(tmp_path / "begun")).train(start_from=file)
    assert begun.read(rows[3]["image"])[0].grade == "pink"


def test_auto_drops_a_starter_that_loses(begun, tmp_path):
    rows = eye_rows(tmp_path, 30, first=200)
    for number, row in enumerate(rows):  # here the starter's sign is noise, and another tells
        level = LEVELS.index(row["retinopathy"])
        row["image"] = spotted(tmp_path, f"other-{number}", number, 3.0, stomach=level)
    add(begun, tmp_path, rows)
    grading = begun.train(**PIXELS).summary["grading"]
    assert grading["chosen"] != "starter"
    assert grading["candidates"]["starter"] < grading["validation"]["score"]


def test_erasing_the_last_local_patient_leaves_the_starter(begun, tmp_path):
    add(begun, tmp_path, rows := eye_rows(tmp_path, 1, first=101))
    begun.train()
    (made := begun.folder / "cache" / "room" / "starter.safetensors").parent.mkdir()
    made.touch()
    assert begun.erase("p101").new_model
    assert not made.exists()
    assert begun.read(rows[0]["image"])[0].grade == "moderate"
    begun.backup(tmp_path / "backup")
    (restored := Library(tmp_path / "restored")).restore(tmp_path / "backup")
    assert restored.train().summary["unchecked"]


def test_a_starter_can_be_made_from_one_and_credits_it(begun, tmp_path):
    add(begun, tmp_path, darker_rows(tmp_path, 30, 200))
    begun.train(**PIXELS)
    card = begun.export_starter(tmp_path / "second")
    assert card.builds_on == ("Synthetic clinic (CC0)",)
    (third := Library(tmp_path / "third")).train(start_from=tmp_path / "second")
    assert share_right(third, tmp_path, darker_rows(tmp_path, 9, 300)) == 1


def test_a_routine_outcome_on_an_unchecked_grade_is_asked_about(begun, tmp_path):
    begun.queue(write_table(tmp_path / "day.csv", eye_rows(tmp_path, 1, first=3 * 41)))
    with begun.opened() as store:
        SecondReader(store).catch_up(1)
    with pytest.raises(CaselightError, match="starter's unchecked grade"):
        begun.sign(1, begun.visit(1).revision)


def test_what_cannot_be_exported_or_taken_is_refused(source, begun, tmp_path):
    library, rows, file = source
    small = trained(tmp_path, rows[:40], "diabetic-eye")
    (cataract := Library(tmp_path / "cataract")).use_protocol("cataract")
    for words, attempt in {
        "30 graded patients": partial(small.export_starter, tmp_path / "out"),
        "makes no starter": partial(begun.export_starter, tmp_path / "out"),
        "exists already": partial(library.export_starter, file),
        "one line": partial(library.export_starter, tmp_path / "out", origin="a\x1b[2Jb"),
        "made that starter": partial(library.start_from, file),
        "never converted": partial(cataract.start_from, file),
        "sensitivity": partial(small.train, start_from=file, sensitivity=7),
        "has no starter": partial(small.train, grader="starter"),
    }.items():
        with pytest.raises(CaselightError, match=words):
            attempt()
    assert not (tmp_path / "out").exists()


def test_a_damaged_copy_is_named_and_can_be_given_up(begun, tmp_path):
    [copy] = (begun.folder / "weights").glob("starter-*")
    copy.write_bytes(copy.read_bytes()[:-1] + b"?")
    assert "starter-" in begun.verify()[0]
    copy.unlink()
    assert "is missing" in begun.verify()[0]
    with pytest.raises(CaselightError, match="--start-from none"):
        begun.train()
    begun.drop_starter()
    assert begun.verify() == []


class _Touches:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_a_foreign_file_runs_nothing_and_makes_no_library(source, tmp_path):
    content, (metadata, arrays) = source[2].read_bytes(), parts_of(source[2])
    elsewhere = metadata | {"about": metadata["about"] | {"features": ["resnet18.a1_in1k"]}}
    newer = metadata | {"about": metadata["about"] | {"format_version": 99}}
    for words, given_content in (
        ("not a starter", pickle.dumps(_Touches(tmp_path / "ran"))),
        ("not a starter", b""),
        ("cut short", content[:-9]),
        ("damaged", content[:-9] + b"123456789"),
        ("not caselight's own", rewritten(tmp_path / "a", elsewhere, arrays).read_bytes()),
        ("newer caselight", rewritten(tmp_path / "b", newer, arrays).read_bytes()),
    ):
        (tmp_path / "given").write_bytes(given_content)
        with pytest.raises(CaselightError, match=words):
            Library(tmp_path / "new").train(start_from=tmp_path / "given")
    assert not (tmp_path / "ran").exists()
    assert not (tmp_path / "new").exists()


def test_a_classifier_in_a_foreign_file_is_never_opened(starter, tmp_path):
    metadata, arrays = parts_of(starter)
    metadata["predictor"]["scale 0"]["grader"]["names"]["grader"] = "SVC.skops"
    arrays["predictor/scale 0/grader/grader/_skops"] = np.zeros(9, np.uint8)
    with pytest.raises(CaselightError, match="parts that no starter has"):
        Library(tmp_path / "new").start_from(rewritten(tmp_path / "a.starter", metadata, arrays))


def _places(value, above=()):
    inner = (
        value.items()
        if isinstance(value, dict)
        else enumerate(value)
        if isinstance(value, list)
        else ()
    )
    for key, each in inner:
        yield (*above, key)
        yield from _places(each, (*above, key)) if key not in ("aliases", "codes") else ()


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(data=st.data())
def test_a_starter_with_any_part_changed_is_refused_or_reads(starter, tmp_path, data):
    metadata, arrays = parts_of(starter)
    if data.draw(st.booleans()):
        *above, last = data.draw(st.sampled_from(list(_places(metadata))))
        holder = reduce(getitem, above, metadata)
        holder[last] = data.draw(st.sampled_from([None, -1, 1e9, "../x", [], {}, [[1]], True]))
    else:
        name = data.draw(st.sampled_from(sorted(arrays)))
        change = data.draw(st.sampled_from([np.ravel, np.zeros_like, lambda a: a[:1].copy()]))
        arrays[name] = change(arrays[name])
    shutil.rmtree(tmp_path / "new", ignore_errors=True)
    library = Library(tmp_path / "new")
    try:
        library.start_from(rewritten(tmp_path / "changed", metadata, arrays))
    except CaselightError:
        assert not library.folder.exists()
        return
    library.train()
    for reading in library.read(
        *(starter.with_name(f"{n}-left.png") for n in range(3)), by_visit=True
    ):
        assert reading.reason or sum(reading.probabilities.values()) == pytest.approx(1)


def test_the_clinic_is_told_what_more_cases_gain_and_which_to_grade(tmp_path):
    rows = eye_rows(tmp_path, 42, noise=0.5)
    waiting = [
        row | {"retinopathy": "", "maculopathy": ""} for row in eye_rows(tmp_path, 30, first=60)
    ]
    summary = trained(tmp_path, rows + waiting, "diabetic-eye").models()[-1].summary
    assert summary["growth"]["advice"].startswith("From 21 patients to 42, the weighted kappa")
    chosen = [(rows + waiting)[case - 1] for case in summary["grade_next"]]
    assert [row["retinopathy"] for row in chosen] == [""] * 48
    assert [row["patient"] for row in chosen[::2]] == [row["patient"] for row in chosen[1::2]]
    assert {int(row["patient"][1:]) % 3 for row in chosen[:8]} == {0, 1, 2}


@pytest.mark.torch
def test_a_tuned_network_travels_and_is_tuned_further(tmp_path, monkeypatch):
    from caselight.features import tuning

    monkeypatch.setattr(tuning, "Schedule", partial(tuning.Schedule, 56, 1, 2, epochs=4))
    rows = eye_rows(tmp_path, 30)
    trained(tmp_path, rows, "diabetic-eye", grader="tuned").export_starter(tmp_path / "starter")
    (begun := Library(tmp_path / "begun")).train(start_from=tmp_path / "starter")
    assert share_right(begun, tmp_path, eye_rows(tmp_path, 6, first=100)) > 0.7

    monkeypatch.setattr(tuning, "Schedule", partial(tuning.Schedule, epochs=1, block_rate=1e-12))
    add(begun, tmp_path, eye_rows(tmp_path, 20, first=200))
    begun.train(grader="tuned", **PIXELS)
    with begun.opened() as store:
        ours = load_model(store).tuning.network.state.arrays["blocks.1.mlp.fc1.weight"]
    [theirs] = [a for name, a in parts_of(tmp_path / "starter")[1].items() if "fc1.weight" in name]
    assert np.array_equal(ours, theirs)
