import base64
import datetime
import io
import json
import subprocess

import pytest
from pydicom import uid
from pypdf import PdfReader

from caselight import CaselightError, Library
from caselight.store.files import write_file
from tests.exchange.clinic import (
    STUDY,
    amend,
    dataset,
    dciodvfy_errors,
    exported,
    move,
    pdf_text,
    photograph,
    resources,
    signed,
)
from tests.images.pictures import dicom, dicom_bytes, picture
from tests.programs import program

FORMATS = ("pdf", "sr", "dicom-pdf", "fhir")
TEXT = '视盘边缘模糊。\nNo haemorrhage. #panic("x") *a* <b> $1 \\'


@pytest.fixture
def versions(library, tmp_path):
    picture().save(library.folder / "logo.png")
    (library.folder / "clinic.toml").write_text('[letterhead]\nname="Clínica Sur"\nlogo="logo.png"')
    first = signed(library, photograph(tmp_path, "R"), photograph(tmp_path, "L"), text=TEXT)
    return first, amend(library, first)


def test_the_pdf_holds_the_whole_report_and_text_stays_text(library, versions):
    content = exported(library, versions[0], "pdf")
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


def test_an_amended_pdf_says_who_changed_it_and_why(library, versions):
    text = pdf_text(exported(library, versions[1], "pdf"))
    assert all(piece in text for piece in ("Amended", "Ana", "Ben", "A haemorrhage was missed."))
    assert "No haemorrhage" not in text


def test_a_long_report_runs_over_pages_that_each_name_the_patient(library):
    report = signed(library, patient="long-7", text="A line.\n" * 150 + "The end.")
    *pages, _ = pdf_text(exported(library, report, "pdf")).split("\f")
    assert len(pages) > 2
    assert all("long-7" in page for page in pages)
    assert "".join(pages).count("A line.") == 150


def test_right_to_left_text_is_set_in_its_order(library):
    report = signed(library, text="אין דימום ברשתית")
    assert "אין דימום ברשתית" in pdf_text(exported(library, report, "pdf"))


def test_a_superseded_pdf_says_so_on_every_page(library):
    first = signed(library, patient="MRN-A", text="A line.\n" * 60)
    assert "SUPERSEDED" not in pdf_text(exported(library, first, "pdf"))
    second = amend(library, first)
    name, content = library.export_report(first.uid, "pdf")
    *pages, _ = pdf_text(content).split("\f")
    assert len(pages) > 1
    assert all("SUPERSEDED by version 2" in page for page in pages)
    assert name.endswith("-superseded.pdf")
    third = move(library, second, patient="MRN-B")
    text = pdf_text(exported(library, first, "pdf"))
    assert "It is not this patient's report." in text
    assert "MRN-B" not in text
    assert "SUPERSEDED" not in pdf_text(exported(library, third, "pdf"))


def test_setting_a_pdf_writes_nothing_in_the_temporary_folder(library, versions, tmp_path, cli):
    (temporary := tmp_path / "temporary").mkdir()
    before = temporary.stat().st_mtime_ns
    cli("export", library.folder, "--out", tmp_path / "out", env={"TMPDIR": str(temporary)})
    assert temporary.stat().st_mtime_ns == before


def test_a_report_keeps_the_meaning_of_its_signing(tmp_path):
    for seed, grade in enumerate(("none", "severe")):
        (tmp_path / "cases" / grade).mkdir(parents=True)
        picture(seed).save(tmp_path / "cases" / grade / "a.png")
    library = Library(tmp_path / "library")
    library.add(tmp_path / "cases")
    report = signed(library, grade="severe", text="Dense lens opacity.")
    before = [exported(library, report, format) for format in FORMATS]
    library.add(tmp_path / "cases", scale="icdr")
    assert [exported(library, report, format) for format in FORMATS] == before
    assert not any(b"retinopathy" in content for content in before)
    assert b"retinopathy" in exported(library, signed(library, grade="severe"), "fhir")


@pytest.mark.parametrize("format", ["sr", "dicom-pdf"])
def test_dciodvfy_finds_no_error(library, versions, tmp_path, format):
    odd = signed(
        library, patient="plain", name="王\\小明=" + "名" * 40, age=7, text="Tab\there.\x07"
    )
    for report in (*versions, odd):
        assert dciodvfy_errors(exported(library, report, format), tmp_path) == []


def test_an_sr_lists_exactly_its_sources_though_they_lie_in_two_studies(library, tmp_path):
    left = photograph(tmp_path, "L", StudyInstanceUID=f"{STUDY}1")
    report = signed(library, photograph(tmp_path, "R"), left)
    assert dciodvfy_errors(exported(library, report, "sr"), tmp_path) == []
    studies = dataset(library, report, "sr").CurrentRequestedProcedureEvidenceSequence
    listed = [(study.StudyInstanceUID, len(study.ReferencedSeriesSequence)) for study in studies]
    assert listed == [(STUDY, 1), (f"{STUDY}1", 1)]


def test_references_name_their_frames(library, tmp_path):
    frames = dicom([picture(1), picture(2)], PatientID="7", SeriesInstanceUID=f"{STUDY}.1")
    frames.StudyInstanceUID = STUDY
    frames.SOPClassUID = uid.MultiFrameTrueColorSecondaryCaptureImageStorage
    (tmp_path / "two.dcm").write_bytes(dicom_bytes(frames))
    report = signed(library, tmp_path / "two.dcm")
    elements = dataset(library, report, "sr").iterall()
    assert [e.value for e in elements if e.keyword == "ReferencedFrameNumber"] == [1, 2]
    assert len(dataset(library, report, "dicom-pdf").SourceInstanceSequence) == 1
    assert dciodvfy_errors(exported(library, report, "sr"), tmp_path) == []


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("format", ["sr", "dicom-pdf"])
def test_a_sources_odd_header_holds_up_no_report(library, tmp_path, format):
    odd = {"StudyDate": "05/03/24", "StudyTime": "9 AM", "AccessionNumber": "A" * 20}
    report = signed(library, photograph(tmp_path, patient="7" * 70, **odd))
    ours = dataset(library, report, format)
    assert (ours.StudyInstanceUID, ours.PatientID) == (STUDY, "7" * 70)


@pytest.mark.parametrize("format", ["sr", "dicom-pdf"])
def test_an_amendment_is_a_new_object_in_the_sources_study(library, versions, format):
    first, second = (dataset(library, report, format) for report in versions)
    assert {first.StudyInstanceUID, second.StudyInstanceUID} == {STUDY}
    assert (second.PatientName, second.AccessionNumber) == ("Núñez^José", "A77")
    named = second.PredecessorDocumentsSequence[0].ReferencedSeriesSequence[0]
    assert named.ReferencedSOPSequence[0].ReferencedSOPInstanceUID == first.SOPInstanceUID
    assert second.SOPInstanceUID != first.SOPInstanceUID


def test_dcmtk_reads_each_eye_with_its_codes(library, versions, tmp_path):
    (tmp_path / "sr.dcm").write_bytes(exported(library, versions[0], "sr"))
    dump = subprocess.check_output([program("dsrdump"), "+Pc", "+Pl", tmp_path / "sr.dcm"]).decode()
    _, right, left = dump.split('"Findings"')
    assert all(code in right for code in ("24028007", "LA18644-7", "视盘边缘模糊"))
    assert "7771000" in left
    assert not any(by_ophthalmoscopy in dump for by_ophthalmoscopy in ("71490-7", "71491-5"))


def test_a_corrected_patient_is_never_filed_in_the_other_patients_study(library, tmp_path):
    report = signed(library, photograph(tmp_path, patient="wrong"), patient="right", name=None)
    content = exported(library, report, "sr")
    assert dataset(library, report, "sr").PatientID == "right"
    assert not any(trace.encode() in content for trace in (STUDY, "wrong", "Núñez", "A77"))


@pytest.mark.parametrize("format", FORMATS)
def test_exporting_again_gives_the_same_bytes(library, versions, format):
    assert exported(library, versions[1], format) == exported(library, versions[1], format)


def test_the_fhir_bundle_is_whole_and_coded(library, versions):
    first, second = (json.loads(exported(library, report, "fhir")) for report in versions)
    resources = {item["fullUrl"]: item["resource"] for item in second["entry"]}
    report, original = second["entry"][0]["resource"], first["entry"][0]["resource"]
    assert (original["status"], report["status"]) == ("final", "amended")
    assert report["identifier"] == original["identifier"]
    assert resources[report["subject"]["reference"]]["identifier"] == [{"value": "0042"}]
    assert base64.b64decode(report["presentedForm"][0]["data"]).startswith(b"%PDF")
    results = [resources[result["reference"]] for result in report["result"]]
    grade, finding, _, left, *_ = results
    assert (grade["bodySite"]["text"], left["bodySite"]["text"]) == ("right eye", "left eye")
    assert grade["code"] == {
        "coding": [
            {"system": "urn:caselight", "code": "grade"},
            {"system": "urn:caselight:scale", "code": "retinopathy"},
        ],
        "text": "Retinopathy (ICDR)",
    }
    assert grade["valueCodeableConcept"]["coding"][0]["system"] == "http://loinc.org"
    assert finding["valueString"] == "Second thoughts."
    # FHIR forbids empty values of every kind.
    assert not any(empty in json.dumps(second) for empty in (": null", ': ""', ": []", ": {}"))


def test_an_amendment_replaces_each_observation_and_withdraws_the_rest(library, tmp_path):
    first = signed(library, photograph(tmp_path, "R"), photograph(tmp_path, "L"))
    swapped = {"right": {"eye": "left", "grade": "severe"}, "left": {"eye": "right", "text": ""}}
    second = amend(library, first, each=lambda image: swapped[image.eye])
    third = amend(library, second, keywords=["again"])
    for kind in ("Patient", "DiagnosticReport", "Observation", "Media", "ServiceRequest"):
        before, after = (
            {url: (r["id"], r["identifier"]) for url, r in resources(library, one, kind).items()}
            for one in (first, third)
        )
        assert before == after
    now = resources(library, third, "Observation")
    grade, text, _, other_grade, other_text, *_ = map(
        now.get, resources(library, first, "Observation")
    )
    assert (grade["valueCodeableConcept"]["text"], grade["bodySite"]["text"]) == (
        "severe",
        "left eye",
    )
    assert {each["status"] for each in (grade, text, other_grade)} == {"amended"}
    assert (other_text["status"], "valueString" in other_text) == ("entered-in-error", False)
    (report,) = resources(library, third, "DiagnosticReport").values()
    assert len(report["result"]) == len(now) - 1


def test_a_move_to_another_issuers_patient_starts_afresh_in_fhir(library):
    first = signed(library, issuer="North Clinic")
    second = move(library, first, issuer="South")
    for kind in ("DiagnosticReport", "Observation"):
        old, new = (resources(library, report, kind) for report in (first, second))
        assert old.keys().isdisjoint(new)
        assert {each["status"] for each in old.values()} == {"entered-in-error"}
    (patient,) = resources(library, first, "Patient").values()
    assert patient["identifier"] == [
        {
            "value": "0042",
            "system": "urn:caselight:issuer:north%20clinic",
            "assigner": {"display": "North Clinic"},
        }
    ]


def test_a_draft_is_never_exported(library, tmp_path):
    (visit,) = library.queue(photograph(tmp_path)).visits
    with pytest.raises(CaselightError, match="draft is never exported"):
        library.export(tmp_path / "out", visit=visit)


def test_a_patients_reports_are_one_persons(library, tmp_path, cli):
    zelda = {"name": "Zelda Quist", "birth_date": datetime.date(1950, 6, 7)}
    signed(library, patient="0042", **zelda)
    signed(library, patient="42", **zelda)
    signed(library, patient="042", name="Someone Else")

    def visits(**person):
        files = library.export(tmp_path / "out", ["sr"], **person).files
        return [file.name.split("-")[2] for file in files]

    assert visits(patient="0042") == visits(patient="42") == ["visit1", "visit2"]
    signed(library, patient="0042", name="Omar Brandt", birth_date=datetime.date(1980, 1, 2))
    command = "export", library.folder, "--out", tmp_path / "one", "--patient", "0042"
    assert "may be different people" in cli(*command, code=2).stderr
    assert "visit4" in cli(*command, "--name", "Omar Brandt").stdout
    assert len(list((tmp_path / "one").iterdir())) == 1
    assert visits(patient="0042", birth_date="1950-06-07") == ["visit1", "visit2"]
    assert visits(patient="0042", visit=4) == ["visit4"]


def test_the_command_writes_the_latest_version(library, versions, tmp_path, cli):
    out = tmp_path / "out"
    cli("export", library.folder, "--out", out, "--patient", "0042", "--format", "pdf,fhir")
    assert sorted(file.name for file in out.iterdir()) == [
        f"report-0042-visit{versions[1].visit}-v2-{versions[1].uid[:8]}{ending}"
        for ending in (".fhir.json", ".pdf")
    ]


def test_a_file_that_cannot_be_replaced_stops_no_other(library, versions, tmp_path, monkeypatch):
    def write(path, content):
        if path.suffix == ".pdf":
            raise CaselightError("It is open in another program.")
        write_file(path, content)

    monkeypatch.setattr("caselight.clinic.delivery.export.write_file", write)
    done = library.export(tmp_path / "out", ["pdf", "fhir"], patient="0042")
    assert [file.suffix for file in done.files] == [".json"]
    assert done.failures == [f"Visit {versions[1].visit} as pdf: It is open in another program."]


def test_erasing_the_wrong_patient_leaves_the_right_ones_identifiers(library, versions):
    moved = move(library, versions[1], patient="B")

    def identifiers():
        report = json.loads(exported(library, moved, "fhir"))["entry"][0]["resource"]
        return exported(library, moved, "sr"), report["identifier"]

    before = identifiers()
    notes = library.erase("0042").notes
    assert identifiers() == before
    assert sum("still names this patient" in note for note in notes) == 2
