"""Several scales, sites and referral, on synthetic pictures."""

import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

from caselight import CaselightError
from caselight.domain.reading import Prediction
from caselight.grading.base import Grader
from caselight.grading.registry import GRADERS
from caselight.models.feature_source import FeatureSource
from caselight.models.registry import load_model
from tests.coloured_cases import write_table
from tests.spotted_cases import ON_PIXELS, eye_rows, procedure_rows, spotted, trained


def read(library, folder, rows, without=(), **options):
    return library.read(write_table(folder / "new.csv", rows, without), **options)


def summary_of(library):
    return library.models()[-1].summary


@pytest.fixture(scope="module")
def clear(tmp_path_factory):
    """Every sign is plain. A third of the cases has no maculopathy grade, and one only that."""
    folder = tmp_path_factory.mktemp("clear")
    rows = eye_rows(folder, 30)
    rows = [row | {"maculopathy": ""} if n % 3 == 2 else row for n, row in enumerate(rows)]
    rows[0]["retinopathy"], rows[9]["maculopathy"] = "", "present"
    return trained(folder, rows, "diabetic-eye")


@pytest.fixture(scope="module")
def noisy(tmp_path_factory):
    folder = tmp_path_factory.mktemp("noisy")
    library = trained(folder, eye_rows(folder, 90, 0.45), "diabetic-eye", without=["maculopathy"])
    rows = eye_rows(folder, 120, 0.45, first=300)
    return library, rows, read(library, folder, rows, by_visit=True)


@pytest.fixture(scope="module")
def retinopathy(noisy):
    with noisy[0].opened() as store:
        return load_model(store).predictor.scales["grade"]


@pytest.fixture(scope="module")
def procedures(tmp_path_factory):
    folder = tmp_path_factory.mktemp("procedures")
    return trained(folder, procedure_rows(folder, 24), "upper-endoscopy")


def test_each_scale_is_learnt_read_drafted_and_referred_for(clear, tmp_path):
    rows = eye_rows(tmp_path, 6, first=96)
    for row, reading in zip(rows, read(clear, tmp_path, rows), strict=True):
        said = {key: each.grade for key, each in reading.grades.items()}
        assert said == {key: row[key] for key in ("retinopathy", "maculopathy")}
        assert reading.grade == row["retinopathy"]
        assert reading.refer == (reading.grade == "moderate" or said["maculopathy"] == "present")
        assert ("No diabetic maculopathy" in reading.draft) == (row["maculopathy"] == "absent")
        assert reading.predicted_site == row["eye"]


def test_a_scale_that_the_pictures_hardly_show_draws_on_the_main_one(tmp_path, monkeypatch):
    def with_maculopathy(rows):
        return [
            r | {"maculopathy": ("absent", "present")[r["retinopathy"] == "mild"]} for r in rows
        ]

    # No line through the pixels parts the middle grade from the two beside it.
    monkeypatch.setattr("caselight.models.training.scales.GRADERS", ["ridge"])
    rows, new = (with_maculopathy(eye_rows(tmp_path, n, first=n)) for n in (24, 3))
    library = trained(tmp_path, rows, "diabetic-eye", grader="auto")
    assert summary_of(library)["other_scales"]["maculopathy"]["image_helpers"] == ["main scale"]
    said = [reading.grades["maculopathy"].grade for reading in read(library, tmp_path, new)]
    assert said == [row["maculopathy"] for row in new]


def test_the_audit_finds_a_slip_on_a_further_scale(clear):
    first = next(entry for entry in clear.audit() if entry.kind == "doubtful_grade")
    assert (first.cases, first.scale, first.suggested_grade) == ((10,), "maculopathy", "absent")


def test_disease_in_one_field_counts_whatever_the_other_field_and_eye_show(clear, noisy, tmp_path):
    fields = [("left", 0), ("left", 2.6), ("right", 0), ("right", 0)]
    rows = [
        {"image": spotted(tmp_path, n, n, lesion=size, **{eye: 1}), "patient": "new", "eye": eye}
        for n, (eye, size) in enumerate(fields)
    ]
    for library in (clear, noisy[0]):
        sites = [reading.site for reading in read(library, tmp_path, rows, by_visit=True)]
        assert (sites[0].grade, sites[0].refer) == ("moderate", True)
        assert sites[2].grade != "moderate"


def test_the_fellow_eye_is_used_only_where_it_helps(clear, noisy):
    library, rows, readings = noisy
    assert summary_of(clear)["other_scales"]["maculopathy"]["site_helpers"] == []
    assert summary_of(library)["grading"]["site_helpers"] == ["fellow eye"]
    truth = np.array([row["retinopathy"] for row in rows])
    alone, together = (
        (truth == [r.grade for r in readings]),
        truth == [r.site.grade for r in readings],
    )
    assert together.mean() > alone.mean() + 0.01


@given(st.floats(0, 2), st.floats(0, 2), st.floats(0.5, 4), st.floats(0.5, 4))
def test_two_eyes_never_trade_grades_and_a_sure_eye_keeps_its_own(retinopathy, a, b, s, t):
    def image(rank, sharpness):
        chances = softmax(-sharpness * (np.arange(3) - rank) ** 2)
        by_grade = dict(zip(retinopathy.grader.grades, chances.tolist(), strict=True))
        return Prediction(max(by_grade, key=by_grade.get), by_grade, (), {})

    left, right = image(a, s), image(b, t)
    moved = [
        own
        for own, fellow in ((left, right), (right, left))
        if retinopathy.predict_site([own], [fellow]).grade != own.grade
    ]
    assert len(moved) < 2
    assert all(own.probabilities[own.grade] < 2 / 3 for own in moved)


def test_the_threshold_finds_the_share_that_was_asked_for(noisy):
    library, rows, readings = noisy
    needs = np.array([row["retinopathy"] == "moderate" for row in rows])
    for refer in ([r.refer for r in readings], [r.site.refer for r in readings]):
        assert np.array(refer)[needs].mean() > 0.78  # chance alone has a spread of 0.05
        assert np.array(refer)[~needs].mean() < 0.3
    assert all(reading.refer for reading in readings if reading.grade == "moderate")
    usual = summary_of(library)["referral"]
    keener = library.train(**ON_PIXELS, sensitivity=0.98, switch=False).summary["referral"]
    assert 0.9 <= usual["sensitivity"] < 0.98 <= keener["sensitivity"]
    assert keener["threshold"] < usual["threshold"]


def test_a_scale_with_no_cases_and_too_few_referrals_are_said(tmp_path, cli):
    rows = eye_rows(tmp_path, 9)
    library = trained(tmp_path, rows, "diabetic-eye", without=["maculopathy"])
    result = cli("train", library.folder, "--features", "pixels", "--grader", "ridge")
    assert "gives no maculopathy grade" in result.stderr
    assert "Referral: by the grades alone" in result.stdout
    for reading in read(library, tmp_path, eye_rows(tmp_path, 3, first=60)):
        assert (reading.refer, reading.predicted_site) == (reading.grade == "moderate", None)


@pytest.mark.parametrize("sensitivity", [90, 1, 0, -0.9, float("nan")])
def test_a_sensitivity_that_is_none_is_refused(clear, sensitivity):
    with pytest.raises(CaselightError, match=r"share from 0\.5 to 0\.999"):
        clear.train(sensitivity=sensitivity)


def test_after_the_rules_change_it_follows_the_new_ones_and_says_so(tmp_path):
    library = trained(tmp_path, eye_rows(tmp_path, 24), "diabetic-eye")
    [mild] = [r for r in eye_rows(tmp_path, 1, first=97) if r["maculopathy"] == "absent"]
    assert not library.read(mild["image"])[0].refer
    text = library.protocol().replace('= ["moderate"]', '= ["mild", "moderate"]')
    (tmp_path / "own.toml").write_text(text)
    library.use_protocol(tmp_path / "own.toml")
    [reading] = library.read(mild["image"], eye=mild["eye"], by_visit=True)
    assert (reading.grade, reading.refer, reading.site.refer) == ("mild", True, True)
    assert any("calls for a referral has changed" in each for each in reading.warnings)


def test_a_model_in_memory_gives_no_grade_on_a_scale_that_was_reordered(clear):
    with clear.opened() as store:
        model, protocol = load_model(store), store.protocol
        [case] = store.ask(lambda db: db.cases.by_id([3])).values()
        image = model.recall(FeatureSource.of_library(store), case.image)
    main, other = protocol.scales
    turned = replace(protocol, scales=(main, replace(other, grades=other.grades[::-1])))
    reading = model.read(image, case, turned)
    assert list(reading.grades) == ["retinopathy"]
    assert "maculopathy scale has changed" in reading.warnings[0]


def test_a_procedures_grade_is_not_taught_as_true_of_each_still(procedures, tmp_path):
    rows = [r for r in procedure_rows(tmp_path, 12, first=100) if r["organ"] == "esophagus"]
    shows = np.array([row["shows"] for row in rows], bool)
    # With no patient to tie them together, the same stills are each taught their procedure's grade.
    naive = trained(tmp_path, procedure_rows(tmp_path, 24), "upper-endoscopy", without=["patient"])
    readings, naively = (read(each, tmp_path, rows, by_visit=True) for each in (procedures, naive))
    assert np.mean([r.grade == "C" for r in readings] == shows) > 0.97
    assert np.mean([r.grade == "C" for r in naively] == shows) < 0.8
    assert [r.site.grade for r in readings] == [row["grade"] for row in rows]
    assert [r.site.refer for r in readings] == [row["grade"] == "C" for row in rows]


def test_the_healthy_stills_of_a_procedure_are_no_slips(procedures):
    assert [entry for entry in procedures.audit() if entry.kind == "doubtful_grade"] == []
    ranked = [e for e in procedures.audit(every_grade=True) if e.kind == "doubtful_grade"]
    assert len(ranked) == 24


def test_a_still_of_another_organ_is_told_and_gets_no_grade(procedures, tmp_path):
    rows = procedure_rows(tmp_path, 1, first=101)
    readings = read(procedures, tmp_path, rows, without=["organ"], by_visit=True)
    assert [reading.site.name for reading in readings] == [row["organ"] for row in rows]
    stomach = readings[-1]
    assert (stomach.predicted_site, stomach.grades, stomach.draft) == ("stomach", {}, None)


def test_an_eye_that_the_pictures_do_not_show_is_never_told(tmp_path):
    rows = eye_rows(tmp_path, 24)
    sides = np.random.default_rng(0).integers(2, size=24)
    rows = [row | {"eye": ("left", "right")[(n + sides[n // 2]) % 2]} for n, row in enumerate(rows)]
    library = trained(tmp_path, rows, "diabetic-eye", without=["maculopathy"])
    assert summary_of(library)["site"]["told"] == 0
    assert library.read(rows[0]["image"])[0].predicted_site is None


def test_a_grader_with_only_the_three_hooks_draws_its_heat_map(tmp_path, monkeypatch):
    class Centroids(Grader):
        def _learn(self, part):
            cases, labels = part.cases, part.labels
            self.centres_ = np.stack([cases[labels == n].mean(0) for n in range(labels.max() + 1)])

        def _scores(self, cases):
            return -np.linalg.norm((cases[:, None] - self.centres_).astype(float), axis=2)

        def _embed(self, cases):
            return self._scores(cases)

    monkeypatch.setitem(GRADERS, "centroids", Centroids)
    rows = eye_rows(tmp_path, 9)
    library = trained(tmp_path, rows, "diabetic-eye", grader="centroids")
    library.read(rows[0]["image"], out=tmp_path / "out")
    assert len(list((tmp_path / "out").iterdir())) == 1


def test_the_help_names_every_grader(cli):
    listed = re.search(r"--grader(.*?)--features", cli("train", "--help").stdout, re.DOTALL)[1]
    assert set(GRADERS) <= set(re.findall(r"\w+", listed))
