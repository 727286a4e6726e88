"""`evaluate` in a clinic's terms, on synthetic pictures whose every result is known."""

import csv
import io
import json

import pytest
from PIL import Image

from caselight import CaselightError
from caselight.server.job_results import keep_result
from caselight.server.orders import EvaluateOrder
from tests.coloured_cases import write_table
from tests.in_process import run
from tests.served import served
from tests.spotted_cases import eye_rows, procedure_rows, spotted, trained


def table_in(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("eyes")
    return trained(folder, eye_rows(folder, 18), "diabetic-eye")


@pytest.fixture(scope="module")
def screened(library, tmp_path_factory):
    """The JSON and files for 14 patients: of each, the left eye's picture and its true grade."""
    folder, rows = tmp_path_factory.mktemp("screened"), []
    lefts = [(2, "moderate")] * 4 + [(0, "moderate"), (None, "moderate")]
    lefts += [(0, "none")] * 6 + [(2, "none")] * 2
    for patient, left in enumerate(lefts):
        for side, (eye, (lesion, grade)) in enumerate({"left": left, "right": (0, "none")}.items()):
            name, signs = f"{patient}-{eye}", {"lesion": lesion or 0, eye: 1}
            image = spotted(folder, name, [99, patient, side], **signs)
            if lesion is None:
                Image.new("RGB", (64, 64)).save(image)
            row = {"image": image, "patient": f"n{patient}", "eye": eye, "retinopathy": grade}
            camera = "=North" if patient < 4 else "South"
            rows.append(row | {"maculopathy": "absent", "Camera": camera, "age": 50 + patient})
    table, groups = write_table(folder / "new.csv", rows), ("--by", "camera", "--by", "age")
    result = run(
        "evaluate", library.folder, table, *groups, "--json", "--out", folder / "out", code=0
    )
    return json.loads(result.stdout), folder / "out"


def test_it_leads_with_who_was_found_missed_and_referred_needlessly(screened):
    result, out = screened
    assert result["headline"] == (
        "Of 6 patients who needed referral, the model found 4 and missed 1; of 8 who did not, it "
        "referred 2 needlessly; it could not grade 1 of them all."
    )
    page = (out / "evaluation.html").read_text()
    assert page.index("model 1") < page.index(result["headline"]) < page.index("<img")
    assert "Missed referrals" in page


@pytest.mark.parametrize(
    ("level", "expected"),
    [("patients", [4 / 5, 6 / 8, 4 / 6, 6 / 7]), ("sites", [4 / 5, 20 / 22, 4 / 6, 20 / 21])],
)
def test_the_figures_of_a_screening_test(screened, level, expected):
    figures = screened[0]["referral"][level]
    names = ("sensitivity", "specificity", "positive_predictive_value", "negative_predictive_value")
    assert [figures["overall"][name]["value"] for name in names] == pytest.approx(expected)
    assert figures["overall"]["ungradable"]["value"] == 1 / sum(figures["counts"].values())
    assert (figures["roc"][0], figures["roc"][-1]) == ([0, 0], [1, 1])


def test_every_scale_and_group_is_scored(screened):
    result = screened[0]
    assert result["scales"]["maculopathy"]["sites"]["confusion"] == [[27, 0, 1], [0, 0, 0]]
    assert result["grading"] == result["scales"]["retinopathy"]["images"]
    cameras = result["groups"]["Camera"]
    assert [each["referral"]["counts"]["missed"] for each in cameras.values()] == [0, 1]
    assert list(result["groups"]["age"]) == ["50 to 53", "54 to 56", "57 to 60", "61 to 63"]
    assert result["predicted_site"]["right"]["value"] == 1


def test_every_prediction_is_in_the_table_and_text_stays_text(screened):
    rows = table_in((screened[1] / "predictions.csv").read_bytes())
    assert len(rows) == 28
    [missed] = [r for r in rows if (r["site needs referral"], r["site referred"]) == ("yes", "no")]
    assert (missed["patient"], missed["eye"], missed["site retinopathy"]) == ("n4", "left", "none")
    assert {row["detail: Camera"] for row in rows} == {"'=North", "South"}


def test_an_unknown_column_is_refused_before_any_training(library):
    with pytest.raises(CaselightError, match=r"no column 'lens' .* eye, Camera"):
        library.evaluate(by=["lens"])


def test_stills_that_were_graded_together_are_scored_once(tmp_path):
    library = trained(tmp_path, procedure_rows(tmp_path, 12), "upper-endoscopy")
    new = write_table(tmp_path / "new.csv", procedure_rows(tmp_path, 6, first=50))
    grading = library.evaluate(new).grading
    assert (grading.cases, grading.overall["accuracy"].value) == (6, 1)


def test_the_reading_room_serves_the_charts_and_the_table(library):
    result = EvaluateOrder().run(library)
    with library.opened() as store:
        keep_result(store, result, 0)
    with served(library.folder, first_time=True) as client:
        sections = client.get("jobs/evaluate/result").json()["sections"]
        charts = [name for section in sections for name in section["pictures"]]
        assert charts == ["patients.svg", "roc.svg", "confusion-1.svg", "confusion-2.svg"]
        assert all("<svg" in client.get(f"evaluation/{name}").text for name in charts)
        assert len(table_in(client.get("predictions.csv").content)) == 36
    assert "By Camera" in [section["title"] for section in sections]
