"""Libraries that commit 39910b5 wrote stay whole, and give what they gave then.

Only public interfaces are used. `make.py` tells what the libraries hold.
"""

import json
import shutil
import tarfile
from pathlib import Path
from unittest.mock import ANY

import pydicom
import pypdf
import pytest

from caselight import CaselightError, Library
from tests.released.pacs import OUT_OF_RESOURCES, pacs_for
from tests.served import served, sign

HERE = Path(__file__).parent
THEN = json.loads((HERE / "expected.json").read_text())
FORMATS = ("pdf", "sr", "dicom-pdf", "fhir")
NETWORK_DRAFTERS = ("attention", "context")
REWRITTEN = ("warnings", "draft", "sentences")
IN_EIGHT_BITS = ("dinov2", "tuned", "network kept")
"""The models whose numbers differ a little from one kind of processor to another."""


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(HERE / "libraries.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture
def folder(unpacked, dinov2_weights, tmp_path):
    """A copy of the libraries. The PACS that it names is the test's own, and takes nothing."""
    folder = shutil.copytree(unpacked, tmp_path / "copy")
    shutil.copytree(dinov2_weights, folder / "fundus" / "weights")
    with pacs_for(folder / "eyes", OUT_OF_RESOURCES):
        yield folder
    shutil.rmtree(folder)


def as_then(now, then):
    """Returns `now` as JSON, without the keys that have been added since."""
    if isinstance(then, dict) and isinstance(now, dict):
        return {key: as_then(now[key], then[key]) for key in then}
    if isinstance(then, list) and isinstance(now, list | tuple) and len(now) == len(then):
        return [as_then(*pair) for pair in zip(now, then, strict=True)]
    return now


def roughly(value, tolerance):
    if isinstance(value, dict):
        return {key: roughly(each, tolerance) for key, each in value.items()}
    if isinstance(value, list):
        return [roughly(each, tolerance) for each in value]
    return pytest.approx(value, tolerance, tolerance) if isinstance(value, float) else value


def readings_of(folder, name):
    library = Library(folder / THEN["models"][name]["library"])
    library.use_model(THEN["models"][name]["number"])
    table = folder / f"new-{library.folder.name}" / "cases.csv"
    return [r.to_json() for r in library.read(table) + library.read(table, keywords="drusen")]


def test_they_are_whole_and_hold_what_they_held(folder, cli):
    eyes = Library(folder / "eyes")
    assert [Library(folder / name).verify() for name in ("eyes", "fundus", "notes")] == [[]] * 3
    info = json.loads(cli("info", eyes.folder, "--json").stdout)
    assert as_then(info, THEN["info"]) == THEN["info"]
    assert eyes.undo_pruning() == THEN["pruned"]
    assert eyes.info()["retired"] == 1  # the one that was retired by hand


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.torch] * (name in NETWORK_DRAFTERS))
        for name in THEN["models"]
    ],
)
def test_each_model_reads_as_it_did(folder, name):
    for now, then in zip(readings_of(folder, name), THEN["models"][name]["readings"], strict=True):
        # A draft keeps the clinic's wording, but no finding that nothing gives grounds for.
        has_keyword = "drusen" in [finding["name"] for finding in now["findings"]]
        assert has_keyword == ("rusen" in now["draft"]) == (not then["suggested_keywords"])
        if name not in (*IN_EIGHT_BITS, *NETWORK_DRAFTERS, "drafting only"):
            assert now["draft"].count(then["draft"].removeprefix("Left eye. ").split(". ")[0]) == 1
        then = {key: value for key, value in then.items() if key not in REWRITTEN}
        if name in IN_EIGHT_BITS:
            then = {key: then[key] for key in ("status", "grade", "probabilities")} | {
                "nearest": [{"distance": case["distance"]} for case in then["nearest"]]
            }
        assert not then["grade"] or f"{then['grade']} cataract" in now["draft"].lower()
        assert as_then(now, then) == roughly(then, 0.1 if name in IN_EIGHT_BITS else 0.005)


@pytest.mark.parametrize("name", NETWORK_DRAFTERS)
def test_a_network_drafter_names_the_extra_that_it_needs(folder, name, without_torch):
    with pytest.raises(CaselightError, match=r"pip install '\.\[torch\]'"):
        readings_of(folder, name)


def test_the_account_finds_its_reports_and_finishes_its_unsigned_edit(folder):
    with served(folder / "eyes") as client:
        for then in THEN["visits"].values():
            now = client.get(f"visits/{then['id']}").json()
            if not now["edited_revision"]:  # nobody has begun it, so it is drafted anew
                now = client.post(f"visits/{then['id']}/reading").json()
                then = then | {"images": [{**i, "text": ANY} for i in then["images"]]}
            assert as_then(now, then) == then
        address = f"visits/{THEN['visits']['unsigned']['id']}"
        visit = client.get(address).json()
        eye = {visit["images"][0]["id"]: {"eye": "left"}}
        client.patch(address, json={"revision": visit["revision"], "images": eye})
        [part] = sign(client, client.post(f"{address}/reading").json())["parts"]
    assert (part["grade"], part["text"]) == ("severe", "Half a sentence, not yet")


def test_a_report_exports_in_every_format(folder, tmp_path):
    library, report = Library(folder / "eyes"), THEN["visits"]["dicom"]["reports"][-1]
    files = {}
    for format in FORMATS:
        exported = library.export(tmp_path / format, [format], visit=report["visit"])
        assert exported.failures == []
        [files[format]] = exported.files
    text = report["parts"][0]["text"]
    assert text in pypdf.PdfReader(files["pdf"]).pages[0].extract_text()
    assert text in files["fhir"].read_text()
    sr, pdf = pydicom.dcmread(files["sr"]), pydicom.dcmread(files["dicom-pdf"])
    assert text in [element.value for element in sr.iterall()]
    for dataset in (sr, pdf):
        assert (dataset.PatientID, dataset.IssuerOfPatientID) == ("0042", "NORTH")
        assert dataset.SOPInstanceUID in THEN["waiting"]
    moved = library.export(tmp_path / "moved", FORMATS, patient="p900")
    assert (len(moved.files), moved.failures) == (len(FORMATS), [])


def test_the_outbox_sends_what_was_waiting_and_nothing_twice(folder, cli):
    with pacs_for(folder / "eyes") as sent:
        cli("deliver", folder / "eyes", code=None)
    assert set(sent) >= set(THEN["waiting"])
    assert set(sent).isdisjoint(THEN["delivered"])


def test_a_report_that_was_stuck_on_a_bullet_is_exported_and_delivered(folder, cli, tmp_path):
    visit = THEN["visits"]["bullet"]["id"]
    exported = Library(folder / "eyes").export(tmp_path / "out", FORMATS, visit=visit)
    assert (len(exported.files), exported.failures) == (len(FORMATS), [])
    with pacs_for(folder / "eyes") as sent:
        cli("deliver", folder / "eyes", code=None)
    assert len(set(sent) - set(THEN["waiting"])) == 4  # two versions, in two formats


def test_training_goes_on_from_there(folder):
    library = Library(folder / "eyes")
    model = library.train(grader="ridge", features="pixels", drafter_features="pixels")
    assert model.number == THEN["info"]["models"] + 1
    assert library.read(folder / "new-eyes" / "300-left.png")[0].grade == "mild"
    assert library.verify() == []
