import base64
import io
import json
import subprocess
from dataclasses import replace

import pytest
from pydicom import dcmread
from pypdf import PdfReader

from caselight import Library
from caselight.clinic.delivery.export import FORMATS, export_report, export_reports
from caselight.domain.errors import CaselightError, NotFoundError
from caselight.intake.sources import gather
from tests.clinic.visits import entry, eye_library, queued_visit, signed_report
from tests.exchange.clinic import STUDY, amend, move, photograph, sign_photographs
from tests.images.pictures import picture
from tests.programs import program

TEXT = '视盘边缘模糊。\nNo haemorrhage. #panic("x") *a* <b> $1 \\'


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    store = eye_library(tmp_path_factory.mktemp("library"))
    picture().save(store.folder / "logo.png")
    (store.folder / "clinic.toml").write_text('[letterhead]\nname="Clínica Sur"\nlogo="logo.png"')
    yield store
    store.close()


@pytest.fixture(scope="module")
def versions(store, tmp_path_factory):
    first = sign_photographs(store, tmp_path_factory.mktemp("camera"), text=TEXT)
    return first, amend(store, first)


def exported(store, report, format):
    return export_report(store, report.uid, format)[1]


def dataset(store, report, format):
    return dcmread(io.BytesIO(exported(store, report, format)))


def pdf_text(content):
    return subprocess.check_output([program("pdftotext"), "-", "-"], input=content).decode()


def test_the_pdf_holds_the_whole_report_and_text_stays_text(store, versions):
    content = exported(store, versions[0], "pdf")
    text = pdf_text(content)
    for piece in ("Clínica Sur", "Núñez, José", "0042", "Right eye", "Left eye", "mild", "Ana"):
        assert piece in text
    assert all(line in text for line in TEXT.splitlines())
    assert "not an approved medical device" in " ".join(text.split())
    assert len(PdfReader(io.BytesIO(content)).pages[0].images) == 3
    fonts = (
        subprocess.check_output([program("pdffonts"), "-"], input=content).decode().splitlines()[2:]
    )
    assert {line.split()[-5] for line in fonts} == {"yes"}  # the column "embedded"


def test_an_amended_pdf_says_who_changed_it_and_why(store, versions):
    text = pdf_text(exported(store, versions[1], "pdf"))
    assert all(piece in text for piece in ("Amended", "Ana", "Ben", "A haemorrhage was missed."))
    assert "No haemorrhage" not in text


def test_a_long_report_runs_over_pages_that_each_name_the_patient(store, tmp_path):
    report = signed_report(store, entry(tmp_path, "long-7"), text="A line.\n" * 150 + "The end.")
    *pages, _ = pdf_text(exported(store, report, "pdf")).split("\f")
    assert len(pages) > 2
    assert all("long-7" in page for page in pages)
    assert "".join(pages).count("A line.") == 150


def test_right_to_left_text_is_set_in_its_order(store, tmp_path):
    report = signed_report(store, entry(tmp_path, "rtl"), text="אין דימום ברשתית")
    assert "אין דימום ברשתית" in pdf_text(exported(store, report, "pdf"))


def test_a_character_that_no_font_has_is_an_error_not_a_gap(store, tmp_path):
    report = signed_report(store, entry(tmp_path, "glyph"), text="Sign \U00013000 seen.")
    with pytest.raises(CaselightError, match="put a font"):
        exported(store, report, "pdf")


@pytest.mark.parametrize("format", ["sr", "dicom-pdf"])
def test_dciodvfy_finds_no_error(store, versions, tmp_path, format):
    odd = entry(tmp_path, "plain", date=None, name="王\\小明=" + "名" * 40, age=7)
    for report in (*versions, signed_report(store, odd, text="Tab\there.\x07")):
        (tmp_path / "ours.dcm").write_bytes(exported(store, report, format))
        verdict = subprocess.run(
            [program("dciodvfy"), tmp_path / "ours.dcm"], capture_output=True
        ).stderr
        assert b"ComprehensiveSR" in verdict or b"EncapsulatedPDF" in verdict
        assert b"Error" not in verdict, verdict.decode(errors="replace")


@pytest.mark.parametrize("format", ["sr", "dicom-pdf"])
def test_an_amendment_is_a_new_object_in_the_sources_study(store, versions, format):
    first, second = (dataset(store, report, format) for report in versions)
    assert {first.StudyInstanceUID, second.StudyInstanceUID} == {STUDY}
    assert (second.PatientName, second.AccessionNumber) == ("Núñez^José", "A77")
    named = second.PredecessorDocumentsSequence[0].ReferencedSeriesSequence[0]
    assert named.ReferencedSOPSequence[0].ReferencedSOPInstanceUID == first.SOPInstanceUID
    assert second.SOPInstanceUID != first.SOPInstanceUID


def test_dcmtk_reads_each_eye_with_its_codes(store, versions, tmp_path):
    (tmp_path / "sr.dcm").write_bytes(exported(store, versions[0], "sr"))
    dump = subprocess.check_output([program("dsrdump"), "+Pc", "+Pl", tmp_path / "sr.dcm"]).decode()
    _, right, left = dump.split('"Findings"')
    assert all(code in right for code in ("24028007", "71491-5", "LA18644-7", "视盘边缘模糊"))
    assert all(code in left for code in ("7771000", "71490-7"))


def test_a_corrected_patient_is_never_filed_in_the_other_patients_study(store, tmp_path):
    with gather([photograph(tmp_path, patient="wrong", seed=5)]) as found:
        (source,) = found.entries
    corrected = replace(source, record=replace(source.record, patient="right", name=None))
    content = exported(store, signed_report(store, corrected), "sr")
    assert dcmread(io.BytesIO(content)).PatientID == "right"
    assert not any(trace.encode() in content for trace in (STUDY, "wrong", "Núñez", "A77"))


@pytest.mark.parametrize("format", FORMATS)
def test_exporting_again_gives_the_same_bytes(store, versions, format):
    assert exported(store, versions[1], format) == exported(store, versions[1], format)


def test_the_fhir_bundle_is_whole_and_coded(store, versions):
    first, second = (json.loads(exported(store, report, "fhir")) for report in versions)
    resources = {item["fullUrl"]: item["resource"] for item in second["entry"]}
    report, original = second["entry"][0]["resource"], first["entry"][0]["resource"]
    assert (original["status"], report["status"]) == ("final", "amended")
    assert report["identifier"] == original["identifier"]
    assert resources[report["subject"]["reference"]]["identifier"] == [{"value": "0042"}]
    assert base64.b64decode(report["presentedForm"][0]["data"]).startswith(b"%PDF")
    grade, finding, left, _ = (resources[result["reference"]] for result in report["result"])
    assert (grade["bodySite"]["text"], grade["code"]["coding"][0]["code"]) == (
        "right eye",
        "71491-5",
    )
    assert (left["bodySite"]["text"], left["code"]["coding"][0]["code"]) == ("left eye", "71490-7")
    assert grade["valueCodeableConcept"]["coding"][0]["system"] == "http://loinc.org"
    assert finding["valueString"] == "Second thoughts."
    # FHIR forbids empty values of every kind.
    assert not any(empty in json.dumps(second) for empty in (": null", ': ""', ": []", ": {}"))


def test_a_draft_is_never_exported(store, tmp_path):
    visit = queued_visit(store, entry(tmp_path, "unsigned"))
    with pytest.raises(NotFoundError, match="draft is never exported"):
        export_reports(store, tmp_path / "out", visit=visit.id)


def test_the_command_writes_the_latest_version(store, versions, tmp_path, cli):
    cli("export", store.folder, "--out", tmp_path, "--patient", "0042", "--format", "pdf,fhir")
    assert sorted(file.name for file in tmp_path.iterdir()) == [
        f"report-0042-visit{versions[1].visit}-v2-{versions[1].uid[:8]}{ending}"
        for ending in (".fhir.json", ".pdf")
    ]


@pytest.mark.parametrize("format", ["sr", "dicom-pdf"])
def test_an_id_that_dicom_cannot_hold_is_mended_by_an_amendment(store, tmp_path, format):
    mended = move(store, signed_report(store, entry(tmp_path, "00\\42")), "mended")
    assert dataset(store, mended, format).PatientID == "mended"


def test_erasing_the_wrong_patient_leaves_the_right_ones_identifiers(tmp_path):
    store = eye_library(tmp_path / "library")
    moved = move(store, sign_photographs(store, tmp_path), "B")

    def identifiers():
        report = json.loads(exported(store, moved, "fhir"))["entry"][0]["resource"]
        return exported(store, moved, "sr"), report["identifier"]

    before = identifiers()
    notes = Library(store.folder).erase("0042").notes
    assert identifiers() == before
    assert sum("still names this patient" in note for note in notes) == 2
