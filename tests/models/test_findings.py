"""Findings from the image, on synthetic pictures."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

from caselight import CaselightError
from caselight.assessment.sites import likeliest_findings
from caselight.domain.case import Case
from caselight.domain.protocol_file import ProtocolSource
from caselight.domain.reading import Reading, Status
from caselight.domain.record import Eye, Record
from caselight.grading.stacking import stack
from caselight.models.dataset import Dataset
from caselight.models.finding_labels import finding_labels
from caselight.models.finding_labels import labels_of as label_table
from caselight.server.second_reader import SecondReader
from tests.coloured_cases import write_table
from tests.spotted_cases import eye_rows, trained

EYES = ProtocolSource("diabetic-eye").protocol()
WET, DRY, AMD = (f"{kind}age-related macular degeneration" for kind in ("wet ", "dry ", ""))


def rows_with_wet_macula(folder, patients, first=0):
    rows = eye_rows(folder, patients, first=first)
    for row in rows:
        is_wet, is_healthy = row.pop("maculopathy") == "present", row["retinopathy"] == "none"
        said = "wet AMD" if is_wet else "normal fundus" if is_healthy else "microaneurysms"
        row |= {"keywords": said, "report": f"{said[0].upper()}{said[1:]}."}
    return rows


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("findings")
    return trained(folder, rows_with_wet_macula(folder, 48), "diabetic-eye")


def labels_of(case, protocol=EYES, ticks=None):
    """Labels a case beside enough others for each finding to be learnt."""
    others = [
        Case(n, "", "", Record(f"p{n}"), keywords=(("wet AMD", "dry AMD", "glaucoma")[n % 3],))
        for n in range(1, 25)
    ]
    found = finding_labels([case, *others], np.arange(25), {0: ticks} if ticks else {}, protocol)
    return {n: None if np.isnan(v) else v for n, v in zip(found.names, found.table[0], strict=True)}


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        ({}, (None, None, None, None)),
        ({"keywords": ("nAMD",)}, (1, 0, 0, 1)),
        ({"keywords": ("AMD",)}, (1, None, 0, None)),
        ({"keywords": ("no wet AMD", "?glaucoma")}, (0, 0, None, 0)),
        ({"keywords": ("family history of glaucoma", "moderate NPDR")}, (0, 0, 0, 0)),
        ({"keywords": ("OD: glaucoma", "OS: dry AMD")}, (1, 1, 0, 0)),
        ({"report": "Right eye: glaucoma. Left eye: dry AMD."}, (1, 1, 0, 0)),
    ],
)
def test_what_was_said_of_a_case_gives_its_labels(said, expected):
    case = Case(0, "", "", Record("p0", eye=Eye.LEFT), **said)
    assert labels_of(case) == dict(zip((AMD, DRY, "glaucoma", WET), expected, strict=True))


def test_a_still_has_no_finding_of_another_organ():
    report, names = "Esophagus: a hiatal hernia. Stomach: gastric ulcer.", ["gastric ulcer"]
    cases = [Case(0, "", "", report=report, organ=organ) for organ in ("esophagus", "stomach")]
    gut = ProtocolSource("upper-endoscopy").protocol()
    assert label_table(cases, names, {}, gut).tolist() == [[0], [1]]
    seen = Reading("", Status.READ, finding_probabilities={"gastric ulcer": 0.9})
    assert likeliest_findings([seen], gut, "esophagus") == {}
    assert likeliest_findings([seen], gut, "stomach") == seen.finding_probabilities


def test_a_tick_overrules_the_words():
    case = Case(0, "", "", keywords=("wet AMD",))
    found = labels_of(case, ticks={WET: "absent", "glaucoma": "present"})
    assert (found[WET], found["glaucoma"]) == (0, 1)


def test_with_no_terms_the_clinics_keywords_are_the_findings():
    found = labels_of(Case(0, "", "", keywords=("Glaucoma",)), ProtocolSource().protocol())
    assert found == {"dry amd": 0, "glaucoma": 1, "wet amd": 0}


def test_an_eye_with_no_retinopathy_and_a_wet_macula_is_not_offered_as_normal(library, tmp_path):
    rows = [r for r in rows_with_wet_macula(tmp_path, 12, 120) if r["retinopathy"] == "none"]
    table = write_table(tmp_path / "new.csv", rows, without=("keywords", "report"))
    assert {row["keywords"] for row in rows} == {"wet AMD", "normal fundus"}
    for reading, row in zip(library.read(table, by_visit=True), rows, strict=True):
        is_wet = row["keywords"] == "wet AMD"
        assert reading.grade == "none"
        assert abs(reading.finding_probabilities[WET] - is_wet) < 0.2
        assert reading.suggested_keywords[0] == (WET if is_wet else "normal fundus")
        assert ("normal fundus" in reading.suggested_keywords) != is_wet
        assert not (is_wet and "normal" in reading.draft.lower())
        assert (WET in " ".join([reading.draft.lower(), *reading.warnings])) == is_wet


def test_a_likely_finding_that_would_hasten_a_referral_is_warned_of(tmp_path):
    library = trained(tmp_path, rows_with_wet_macula(tmp_path, 36), "diabetic-eye", ["report"])
    table = write_table(tmp_path / "day.csv", rows_with_wet_macula(tmp_path, 1, 122), ["keywords"])
    wet, dry = library.read(table, by_visit=True)
    assert wet.outcome.action == "refer"
    assert f"sees “{WET}”" in wet.warnings[-1]
    assert "If it is there: Refer" in wet.warnings[-1]
    assert not dry.warnings


def test_an_evaluation_scores_the_findings_of_new_patients(library, tmp_path):
    rows = rows_with_wet_macula(tmp_path, 24, 120)
    evaluation = library.evaluate(write_table(tmp_path / "new.csv", rows, without=["report"]))
    wet = evaluation.to_json()["findings"][WET]
    assert (wet["cases"], wet["present"], wet["auc"]["value"]) == (48, 12, 1)
    assert wet["expected"] == pytest.approx(12, abs=2)
    assert "12 of 48" in evaluation.to_html()


def test_signing_asks_about_a_likely_finding_and_learns_from_the_tick(tmp_path):
    library = trained(tmp_path, rows_with_wet_macula(tmp_path, 36), "diabetic-eye", ["report"])
    rows = rows_with_wet_macula(tmp_path, 1, 120)
    library.queue(write_table(tmp_path / "day.csv", rows, without=("keywords", "report")))
    with library.opened() as store:
        SecondReader(store).catch_up(1)
    with pytest.raises(CaselightError, match=f"Left eye: the model sees “{WET}”"):
        library.sign(1, library.visit(1).revision)
    ticks = {"left": {"findings": {WET: "absent"}}}
    library.edit(1, library.visit(1).revision, changes={"sites": ticks})
    with library.opened() as store:
        SecondReader(store).catch_up(1)
        library.sign(1, library.visit(1).revision)
        assert {WET: "absent"} in Dataset.of_library(store).ticks.values()


@settings(max_examples=10)
@given(seed=st.integers(0, 99), share=st.floats(0.03, 0.4), strength=st.floats(0, 2))
def test_stacked_probabilities_are_calibrated_whatever_the_sources_scale(seed, share, strength):
    random = np.random.default_rng(seed)
    labels = (random.random((6000, 3)) < share).astype(float)
    signal = strength * labels + random.normal(size=labels.shape)
    estimates = np.stack([50 * signal - 7, random.normal(size=labels.shape)])
    weights, intercept = stack(estimates, labels, labels.mean(axis=0))
    found = expit(np.einsum("sf,scf->cf", weights, estimates) + intercept)
    exact = expit(strength * signal - strength**2 / 2 + np.log(share / (1 - share)))
    assert np.abs(found - exact).mean() < 0.02
