"""Signed reports on real DICOM photographs, for the tests of export and delivery."""

import socket
import subprocess
from dataclasses import replace

from caselight.clinic.worklist.regrouping import set_record
from caselight.clinic.worklist.signing import begin_amendment, sign
from caselight.intake.sources import gather
from tests.clinic.visits import fresh, signed_report, write
from tests.images.pictures import picture
from tests.programs import program

STUDY = "1.2.826.0.1.3680043.8.498.1"


def photograph(folder, side="R", patient="0042", seed=0):
    """An Ophthalmic Photography object, by dcmtk. Like many real ones, it has no birth date."""
    jpeg, file = folder / f"{side}{seed}.jpg", folder / f"{side}{seed}.dcm"
    picture(seed + ord(side), (96, 64)).save(jpeg)
    device = "AcquisitionDeviceTypeCodeSequence[0]"
    keys = {
        "SpecificCharacterSet": "ISO_IR 192",
        "PatientID": patient,
        "PatientName": "Núñez^José",
        "StudyInstanceUID": STUDY,
        "StudyDate": "20240305",
        "AccessionNumber": "A77",
        "ImageLaterality": side,
        f"{device}.CodeValue": "409898007",
        f"{device}.CodingSchemeDesignator": "SCT",
        f"{device}.CodeMeaning": "Fundus Camera",
    }
    options = [word for key, value in keys.items() for word in ("-k", f"{key}={value}")]
    subprocess.run([program("img2dcm"), "-oph", *options, jpeg, file], check=True)
    subprocess.run(["dcmodify", "-nb", "-e", "PatientBirthDate", file], check=True)
    return file


def sign_photographs(store, folder, **said):
    with gather([photograph(folder, "R"), photograph(folder, "L")]) as found:
        return signed_report(store, *found.entries, **said)


def amend(store, report, text="Second thoughts.", reason="A haemorrhage was missed."):
    visit = fresh(store, report.visit)
    visit = begin_amendment(store.acting_as("Ben"), visit.id, visit.revision)
    visit = write(store, visit, "Ben", reason, text=text, grade="moderate")
    return sign(store.acting_as("Ben"), visit.id, visit.revision, confirmed=True)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def name_pacs(store, port):
    settings = f'[pacs]\nhost = "127.0.0.1"\nport = {port}\ntitle = "PACS"\n'
    (store.folder / "clinic.toml").write_text(settings)


def move(store, report, patient):
    """Amend the report to another patient."""
    visit = begin_amendment(
        store.acting_as("Ben"), report.visit, fresh(store, report.visit).revision
    )
    record = replace(visit.record, patient=patient, name=None)
    visit = set_record(store.acting_as("Ben"), visit.id, visit.revision, record)
    visit = write(store, visit, "Ben", "Wrong patient.")
    return sign(store.acting_as("Ben"), visit.id, visit.revision, confirmed=True)
