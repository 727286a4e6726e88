"""`features`, and `evaluate --against`."""

import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import cohen_kappa_score
from sklearn.naive_bayes import GaussianNB

from caselight import CaselightError, Library
from caselight.features.pixels import Pixels
from caselight.studies.evaluate import trials
from tests.coloured_cases import GRADES, ON_PIXELS, coloured_rows, write_table
from tests.in_process import run
from tests.tiny_networks import node, onnx_file


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    """Model 1 sees only red, which says nothing of the grade. Model 2 sees all."""
    folder = tmp_path_factory.mktemp("research")
    library = Library(folder / "library")
    library.add(write_table(folder / "old.csv", coloured_rows(folder, 12)[::2]), scale="cataract")
    nodes = [
        node("Gather", ["picture", "first"], ["red"], axis=1),
        node("GlobalAveragePool", ["red"], ["out"]),
    ]
    red = onnx_file(folder / "red.onnx", nodes, constants={"first": np.array([0])})
    library.train(features=f"{red},mean=0", grader=GaussianNB(), drafter_features="pixels")
    library.train(**ON_PIXELS)
    return library


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """Twelve new patients and a known one. One file is damaged, and one is black."""
    folder = tmp_path_factory.mktemp("new")
    rows = coloured_rows(folder, 12, first=60) + coloured_rows(folder, 1)[1:]
    Path(rows[0]["image"]).write_bytes(b"no image")
    Image.new("RGB", (128, 128)).save(rows[2]["image"])
    return write_table(folder / "new.csv", rows), rows


def test_features_has_a_row_for_each_image_or_names_it(library, source, tmp_path):
    table, rows = source
    result = run("features", library.folder, table, "--out", tmp_path / "new.npz")
    assert (result.exit_code, "Left out" in result.stderr) == (1, True)
    arrays = dict(np.load(tmp_path / "new.npz", allow_pickle=False))
    assert [Path(name).name for name in arrays["left_out"]] == ["60-left.png"]
    for array, column in (("patients", "patient"), ("eyes", "eye"), ("grades", "grade")):
        assert arrays[array].tolist() == [row[column] for row in rows[1:]]
    assert arrays["statuses"].tolist() == ["read", "ungradable", *["read"] * 22]
    assert len(set(arrays["groups"])) == 13
    assert len(arrays["embeddings"]) == 24
    colours = [np.asarray(Image.open(row["image"])).mean((0, 1)) / 255 for row in rows[1:]]
    assert arrays["vectors"].reshape(24, -1, 3).mean(1) == pytest.approx(
        np.array(colours), abs=0.02
    )


def test_features_of_a_function_and_of_nothing(library, source, tmp_path):
    table, rows = source
    arrays = library.features(rows[3]["image"], features=lambda picture: picture.size)
    assert arrays["vectors"].tolist() == [[512, 512]]
    assert library.features(rows[0]["image"])["vectors"].shape == (0, 0)
    with pytest.raises(CaselightError, match="no images"):
        library.features(tmp_path)
    with pytest.raises(CaselightError, match=r"ends in \.npz"):
        run("features", library.folder, table, "--out", table)


def test_two_models_are_compared_on_the_same_new_patients(library, source, tmp_path):
    result = run("evaluate", library.folder, source[0], "--against", 1, "--json", "--out", tmp_path)
    found = json.loads(result.stdout)
    assert (result.exit_code, found["model"], found["against"], found["patients"]) == (1, 2, 1, 12)
    assert found["headline"].endswith("Model 2 is better in this.")
    assert found["headline"] in (tmp_path / "comparison.html").read_text()
    assert (len(found["left_out"]), len(found["not_scored"])) == (1, 3)

    [(scale, levels)] = found["scales"].items()
    table = levels["images"]
    assert (table["cases"], table["compared"]) == (23, 22)
    kappas = []
    for model in (2, 1):
        text = (tmp_path / f"predictions-{model}.csv").read_text("utf-8-sig")
        rows = [row for row in csv.DictReader(io.StringIO(text)) if row["status"] == "read"]
        pair = ([row[f"{whose} {scale}"] for row in rows] for whose in ("true", "image"))
        kappas.append(cohen_kappa_score(*pair, labels=GRADES, weights="quadratic"))
    kappa = table["overall"]["weighted_kappa"]
    assert [kappa["model"], kappa["against"]] == pytest.approx(kappas)
    assert 0 < kappa["difference"]["low"] < kappas[0] - kappas[1] < kappa["difference"]["high"]

    alone = library.evaluate(source[0], model=1)
    assert alone.signature["data"] == found["signature"]["data"]
    assert found["drafts"]["overall"]["cider"]["against"] == alone.drafts.overall["cider"].value
    sensitivity = found["referral"]["patients"]["overall"]["sensitivity"]
    assert sensitivity["against"] == alone.referral.patients.overall["sensitivity"].value


def test_features_that_two_models_share_are_computed_once_and_not_kept(
    library, source, monkeypatch
):
    seen, extract = [], Pixels.extract

    def counted(self, picture):
        seen.append(self.key)
        return extract(self, picture)

    monkeypatch.setattr(Pixels, "extract", counted)
    before = {file: file.read_bytes() for file in library.folder.glob("cache/**/*.sqlite")}
    library.compare(source[0], against=1)
    assert seen.count(Pixels(crop=True).key) == 23
    assert {file: file.read_bytes() for file in library.folder.glob("cache/**/*.sqlite")} == before


def test_without_a_source_their_options_are_trained_on_the_same_folds(library, monkeypatch):
    learnt, fit_model = [], trials.fit_model

    def watched(dataset, options, features):
        learnt.append({case.record.patient for case in dataset.cases})
        return fit_model(dataset, options, features)

    monkeypatch.setattr(trials, "fit_model", watched)
    monkeypatch.setattr(trials, "_FOLDS", 2)
    found = library.compare(model=1, against=2)
    assert learnt[0] == learnt[1] != learnt[2] == learnt[3]
    assert not learnt[0] & learnt[2]
    assert ("GaussianNB" in found.signature["model"], found.patients) == (True, 12)
    [levels] = found.scales.values()
    assert levels["sites"].overall["accuracy"].difference.value < 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--against 2", "Both are model 2"),
        ("--against 9", "no model 9"),
        ("--model 0", "no model 0"),
        ("--against 1 --by eye", "--by is for one model"),
    ],
)
def test_what_cannot_be_compared_is_refused(library, arguments, cause):
    with pytest.raises(CaselightError, match=cause):
        run("evaluate", library.folder, *arguments.split())
