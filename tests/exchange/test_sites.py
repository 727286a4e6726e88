"""Every format carries each site's assessment, and the visit's outcome."""

import base64
import datetime
import io
import json
import uuid
from dataclasses import replace

import pytest
from pypdf import PdfReader

from caselight.domain.record import Eye, Record
from tests.exchange.clinic import (
    TODAY,
    amend,
    assessed,
    dataset,
    dciodvfy_errors,
    exported,
    eye,
    move,
    new_library,
    reassessed,
    resources,
    screened,
    signed,
    still,
    words,
)
from tests.images.pictures import picture

FINDINGS = {"hard exudates": "present", "vitreous haemorrhage": "absent"}
DUE = TODAY + datetime.timedelta(days=91)


@pytest.fixture
def screening(library, tmp_path):
    picture().save(library.folder / "logo.png")
    (library.folder / "clinic.toml").write_text('[letterhead]\nname="Clínica Sur"\nlogo="logo.png"')
    files = [still(tmp_path, side, picture(at, (32, 32))) for at, side in enumerate("RRLL")]
    sites = {"right": eye("moderate", "present", findings=FINDINGS), "left": {"gradable": False}}
    return assessed(library, files, {"sites": sites})


def in_order(text, *pieces):
    places = [text.index(piece) for piece in pieces]
    return places == sorted(places)


def sections(sr):
    """Returns each container of an SR as a list of names and values."""

    def value(item):
        if "ConceptCodeSequence" in item:
            return item.ConceptCodeSequence[0].CodeMeaning
        if "ReferencedSOPSequence" in item:
            return item.ReferencedSOPSequence[0].ReferencedSOPInstanceUID
        return str(item.get("TextValue") or item.get("Date"))

    return [
        [
            (item.ConceptNameCodeSequence[0].CodeMeaning, value(item))
            for item in each.ContentSequence
        ]
        for each in sr.ContentSequence
        if each.ValueType == "CONTAINER"
    ]


def standing(library, report):
    """Returns the value of each Observation on a site that is not withdrawn."""
    return {
        (each["bodySite"]["text"], each["code"]["text"]): each.get(
            "valueBoolean", each.get("valueCodeableConcept")
        )
        for each in resources(library, report, "Observation").values()
        if "bodySite" in each and "text" in each["code"]
    }


def test_two_fields_of_two_eyes_fit_one_page_in_the_protocols_order(library, screening):
    pdf = exported(library, screening, "pdf")
    (page,) = PdfReader(io.BytesIO(pdf)).pages
    assert len(page.images) == 1 + 4
    assert in_order(
        " ".join(page.extract_text().split()),
        *("Diabetic eye screening report", "Impression", "Refer to an ophthalmologist"),
        *(f"Due by {DUE.day} {DUE:%B %Y}", "in the right eye", "Present: hard exudates"),
        *("Absent: vitreous haemorrhage", "Not assessed: left eye (ungradable)"),
    )
    assert all(piece in words(pdf) for piece in ("MACULOPATHY", "present", "Left eye Ungradable"))


def test_the_sr_has_every_scale_finding_and_source_and_the_outcome(library, screening, tmp_path):
    impression, outcome, right, left = sections(dataset(library, screening, "sr"))
    assert impression[0][1].splitlines() == screening.impression.splitlines()
    assert outcome[:2] == [
        ("Recommended Follow-up", "Refer to an ophthalmologist"),
        ("Recommended Follow-up Date", f"{DUE:%Y%m%d}"),
    ]
    assert right[2:7] == [
        ("Gradability", "Gradable"),
        ("Retinopathy (ICDR)", "Moderate non-proliferative retinopathy"),
        ("Maculopathy", "present"),
        ("hard exudates", "Present"),
        ("vitreous haemorrhage", "Absent"),
    ]
    assert ("Gradability", "Ungradable") in left
    sources = [{uid for name, uid in site if name.startswith("Source")} for site in (right, left)]
    assert [*map(len, sources), len(sources[0] | sources[1])] == [2, 2, 4]
    content = exported(library, screening, "sr")
    assert screening.coverage.encode() in content
    assert dciodvfy_errors(content, tmp_path) == []


def test_fhir_has_them_too_and_asks_for_the_follow_up(library, screening):
    said = standing(library, screening)
    assert (said["right eye", "Gradable"], said.pop(("left eye", "Gradable"))) == (True, False)
    assert {site for site, _ in said} == {"right eye"}
    codes = {name: v["coding"][0]["code"] for (_, name), v in said.items() if name != "Gradable"}
    assert codes == {
        "Retinopathy (ICDR)": "LA18645-4",
        "Maculopathy": "present",
        "hard exudates": "52101004",
        "vitreous haemorrhage": "2667000",
    }
    (request,) = resources(library, screening, "ServiceRequest").values()
    assert request["code"]["coding"][0]["code"] == "refer"
    assert request["occurrencePeriod"] == {"end": DUE.isoformat()}
    text = exported(library, screening, "fhir").decode()
    entries = {entry["fullUrl"]: entry["resource"] for entry in json.loads(text)["entry"]}
    assert {piece.split('"')[0] for piece in text.split('"reference": "')[1:]} <= entries.keys()
    report, values = next(iter(entries.values())), [e.get("valueString") for e in entries.values()]
    assert {screening.impression, screening.coverage} <= {*values}
    sources = entries[report["result"][0]["reference"]]["derivedFrom"]
    uids = [entries[each["reference"]]["identifier"][-1]["value"] for each in sources]
    right = sections(dataset(library, screening, "sr"))[2]
    assert uids == [f"urn:oid:{uid}" for name, uid in right if name.startswith("Source")]
    pdf = exported(library, screening, "pdf")
    assert base64.b64decode(report["presentedForm"][0]["data"]) == pdf
    assert dataset(library, screening, "dicom-pdf").EncapsulatedDocument[: len(pdf)] == pdf


def test_a_procedure_prints_its_chosen_stills_and_refers_to_all(tmp_path):
    library = new_library(tmp_path / "library", "los-angeles", paired=False)
    sites = {"esophagus": {"grade": "A"}, "stomach": {"normal": True}}
    files, organs = [still(tmp_path) for _ in range(12)], ["esophagus"] * 7 + ["stomach"] * 5
    report = assessed(library, files, {"sites": sites}, organs)
    pdf = exported(library, report, "pdf")
    assert len(PdfReader(io.BytesIO(pdf)).pages[0].images) == 4
    assert in_order(words(pdf), "The stomach is normal", "Impression", "No further endoscopy")
    assert "Duodenum" not in words(pdf)
    organs = sections(dataset(library, report, "sr"))[:-2]
    assert [sum(name.startswith("Source") for name, _ in each) for each in organs] == [7, 5]
    assert dciodvfy_errors(exported(library, report, "sr"), tmp_path) == []
    assert resources(library, report, "ServiceRequest") == {}  # nothing is due
    second = reassessed(library, report, images={0: {"organ": "stomach", "printed": False}})
    then, now = (resources(library, each, "Observation") for each in (report, second))
    assert (then.keys(), {each["status"] for each in now.values()}) == (now.keys(), {"amended"})


def test_the_doctors_own_outcome_goes_out_with_its_reason(library):
    chosen = {"action": "refer_urgently", "reason": "A swollen disc."}
    report = screened(library, chosen, right=eye())
    assert "Chosen by the signer: A swollen disc." in words(exported(library, report, "pdf"))
    assert b"A swollen disc." in exported(library, report, "sr")
    (request,) = resources(library, report, "ServiceRequest").values()
    assert (request["priority"], "swollen" in request["note"][0]["text"]) == ("urgent", True)


def test_no_old_result_stands_after_an_image_goes_to_the_other_eye(library, screening):
    sites = {"right": eye("mild", findings=dict.fromkeys(FINDINGS), text=None), "left": eye()}
    second = reassessed(library, screening, images={0: {"eye": Eye.LEFT}}, sites=sites)
    then, now = (resources(library, each, "Observation") for each in (screening, second))
    assert then.keys() <= now.keys()
    assert "final" not in {each["status"] for each in now.values()}
    said = standing(library, second)
    assert {key: value["text"] for key, value in said.items() if value is not True} == {
        ("right eye", "Retinopathy (ICDR)"): "mild",
        ("right eye", "Maculopathy"): "absent",
        ("left eye", "Retinopathy (ICDR)"): "none",
        ("left eye", "Maculopathy"): "absent",
    }


def all_that_leaves(library, report):
    pdfs = (words(exported(library, report, format)) for format in ("pdf", "letter"))
    bundle = json.loads(exported(library, report, "fhir"))
    del bundle["entry"][0]["resource"]["presentedForm"]
    sr = [str(each.value) for each in dataset(library, report, "sr").iterall() if each.VR != "SQ"]
    return " ".join([*pdfs, json.dumps(bundle), *sr])


def test_nothing_of_another_versions_patient_leaves(library, tmp_path):
    first = signed(library, still(tmp_path, "R", PatientID="MRN-A"))
    second = amend(library, first, "She is pregnant.")
    his = {"patient": "MRN-B", "name": "Berg, Ola", "birth_date": None, "sex": None}
    third = amend(library, second, "Not Ngozi Okafur, MRN-A", his, text="No haemorrhage.")
    assert "first filed under another patient" in all_that_leaves(library, third)
    fourth = amend(library, third, "Still Mrs Okafor's grade", grade="none")
    text = all_that_leaves(library, fourth)
    assert not any(each in text for each in ("Okaf", "Ngozi", "MRN-A", "pregnant", "1951"))
    assert "No haemorrhage." in text


def test_a_signed_text_that_names_the_other_patient_leaves_without_the_name(library):
    first = signed(library, patient="MRN-A", name="Okafor, Ngozi")
    text = "Ngozi Okafor (MRN-A) has no drusen."
    moved = replace(
        first,
        uid=str(uuid.uuid4()),
        version=2,
        reason="Wrong patient.",
        record=Record(patient="MRN-B"),
        sites=(replace(first.sites[0], text=text),),
        impression=text,
        outcome=replace(first.outcome, because=text),
    )
    with library.opened() as store, store.write() as db:
        db.reports.insert(moved)
    leaving = all_that_leaves(library, moved)
    assert [each in leaving for each in ("Okafor", "MRN-A", "no drusen")] == [False, False, True]


def test_a_batch_withdraws_a_misfiled_version_from_its_own_patients_record(library, tmp_path):
    wrong = signed(library, patient="MRN-A", text="Drusen.")
    ids = resources(library, wrong, "Observation").keys()
    move(library, wrong, patient="MRN-B")
    _, withdrawal = library.export(tmp_path / "all", ["fhir"]).files
    entries = {e["fullUrl"]: e["resource"] for e in json.loads(withdrawal.read_text())["entry"]}
    assert ids < entries.keys()
    assert {each.get("status") for each in entries.values()} == {"entered-in-error", None}
    assert not any(each in withdrawal.read_text() for each in ("MRN-B", "Drusen", "pdf", "mild"))
    hers = library.export(tmp_path / "hers", ["fhir", "pdf"], patient="MRN-A")
    assert [file.name for file in hers.files] == [withdrawal.name]
    his = library.export(tmp_path / "his", ["fhir"], patient="MRN-B")
    assert ["MRN-B" in file.name for file in his.files] == [True]
    assert f"--visit {wrong.visit} --format fhir" in his.notes[0]
