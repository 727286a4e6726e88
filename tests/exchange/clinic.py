"""Signed reports on real DICOM photographs, made through `Library` alone."""

import datetime
import io
import itertools
import json
import socket
import subprocess
from contextlib import contextmanager
from dataclasses import replace

from pydicom import dcmread, uid
from pynetdicom import AE, evt
from pynetdicom.sop_class import Verification

from caselight import Library
from caselight.domain.record import Eye
from tests.images.pictures import dicom, dicom_bytes, picture
from tests.programs import program

STUDY = "1.2.826.0.1.3680043.8.498.1"
TODAY = datetime.date.today()
_stills = itertools.count()


def new_library(folder, scale="icdr", paired=True):
    library = Library(folder, by="Ana")
    with library.opened(create=True):
        library.set_up(scale, paired=paired)
    return library


def photograph(folder, side="R", patient="0042", seed=0, **more):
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
        **more,
    }
    options = [word for key, value in keys.items() for word in ("-k", f"{key}={value}")]
    subprocess.run([program("img2dcm"), "-oph", *options, jpeg, file], check=True)
    if "PatientBirthDate" not in more:
        subprocess.run(["dcmodify", "-nb", "-e", "PatientBirthDate", file], check=True)
    return file


def resent(file, **changes):
    """The same object in another file, with these attributes changed."""
    dataset = dcmread(file)
    dataset.update(changes)
    copy = file.with_stem(f"{file.stem} {' '.join(changes)}")
    copy.write_bytes(dicom_bytes(dataset))
    return copy


def visit_of(library, number):
    with library.opened() as store:
        return store.ask(lambda db: db.visits.get(number))


def signed(library, *files, grade="mild", text="A few microaneurysms.", **record):
    """The report on these files. With none, it is on a PNG that no other call gives."""
    if not files:
        files = [library.folder.parent / "plain.png"]
        picture(1000 + len(list(library.folder.glob("images/*/*")))).save(files[0])
        record = {"patient": "0042"} | record
    (number,) = library.queue(*files).visits
    visit = visit_of(library, number)
    return _sign(library, visit, None, record, lambda image: {"grade": grade, "text": text})


def amend(library, report, reason="A haemorrhage was missed.", record=None, **said):
    """`said` holds the changes to every image, or under `each` a function that gives them."""
    library = library.acting_as("Ben")
    visit = library.begin_amendment(report.visit, visit_of(library, report.visit).revision)
    said = said or {"text": f"Second thoughts{'!' * (report.version - 1)}.", "grade": "moderate"}
    return _sign(library, visit, reason, record, said.get("each", lambda image: said))


def move(library, report, **record):
    return amend(library, report, "Wrong patient.", {"name": None} | record, keywords=[])


def _sign(library, visit, reason, record, changes_to):
    if record:
        visit = library.set_record(visit.id, visit.revision, replace(visit.record, **record))
    edits = {image.id: {"eye": image.eye or "right"} | changes_to(image) for image in visit.images}
    edits = {image: edit | {"eye": Eye(edit["eye"])} for image, edit in edits.items()}
    visit = library.edit(visit.id, visit.revision, edits, reason)
    return library.sign(visit.id, visit.revision, confirmed=True)


def exported(library, report, format):
    return library.export_report(report.uid, format)[1]


def resources(library, report, kind):
    entries = json.loads(exported(library, report, "fhir"))["entry"]
    return {e["fullUrl"]: e["resource"] for e in entries if e["resource"]["resourceType"] == kind}


def dataset(library, report, format):
    return dcmread(io.BytesIO(exported(library, report, format)))


def pdf_text(content):
    return subprocess.check_output([program("pdftotext"), "-", "-"], input=content).decode()


def dciodvfy_errors(content, folder):
    (folder / "ours.dcm").write_bytes(content)
    verdict = subprocess.run([program("dciodvfy"), folder / "ours.dcm"], capture_output=True).stderr
    assert b"ComprehensiveSR" in verdict or b"EncapsulatedPDF" in verdict
    return [line for line in verdict.splitlines() if b"Error" in line]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def name_pacs(folder, port):
    settings = f'[pacs]\nhost = "127.0.0.1"\nport = {port}\ntitle = "PACS"\n'
    (folder / "clinic.toml").write_text(settings)


@contextmanager
def running_pacs(folder):
    """Yields the answers that a PACS will give before "success", and the objects that it is sent.

    An answer is a status, or a function that takes the event and returns one.
    """
    answers, sent = [], []

    def answer(event):
        sent.append(dcmread(io.BytesIO(_content(event))))
        status = answers.pop(0) if answers else 0
        return status(event) if callable(status) else status

    station = AE("PACS")
    # Only these, since pynetdicom copies all that it supports for each association.
    for sop_class in (Verification, uid.ComprehensiveSRStorage, uid.EncapsulatedPDFStorage):
        station.add_supported_context(sop_class)
    handlers = [(evt.EVT_C_STORE, answer)]
    server = station.start_server(("127.0.0.1", 0), block=False, evt_handlers=handlers)
    name_pacs(folder, server.server_address[1])
    try:
        yield answers, sent
    finally:
        station.shutdown()


def _content(event):
    """Our receiver, once imported, has pynetdicom write what arrives to a file."""
    return (
        event.encoded_dataset()
        if event.request.DataSet.getvalue()
        else event.dataset_path.read_bytes()
    )


def still(folder, eye=None, pixels=None, **header):
    """A DICOM image that no other call gives, of Ngozi Okafor, taken today."""
    number = next(_stills)
    patient = {"PatientID": "5501", "PatientName": "Okafor^Ngozi", "PatientSex": "F"}
    dataset = dicom(
        picture(5000 + number) if pixels is None else pixels,
        **{"PatientBirthDate": "19510203", "StudyDate": f"{TODAY:%Y%m%d}", **patient, **header},
        **({"ImageLaterality": eye} if eye else {}),
    )
    (file := folder / f"still-{number}.dcm").write_bytes(dicom_bytes(dataset))
    return file


def screened(library, outcome=None, **sites):
    """The report on one image of each eye that is named."""
    files = [still(library.folder.parent, name[0].upper()) for name in sites]
    return assessed(library, files, {"sites": sites, "outcome": outcome})


def assessed(library, files, changes, organs=()):
    (number,) = library.queue(*files).visits
    visit = visit_of(library, number)
    images = {visit.images[at].id: {"organ": organ} for at, organ in enumerate(organs)}
    visit = library.edit(number, visit.revision, images, changes=changes)
    return library.sign(number, visit.revision, confirmed=True)


def reassessed(library, report, reason="A second look.", images=None, **changes):
    visit = library.begin_amendment(report.visit, visit_of(library, report.visit).revision)
    edits = {visit.images[at].id: edit for at, edit in (images or {}).items()}
    visit = library.edit(visit.id, visit.revision, edits, reason, changes=changes)
    return library.sign(visit.id, visit.revision, confirmed=True)


def eye(retinopathy="none", maculopathy="absent", **more):
    return {"grades": {"retinopathy": retinopathy, "maculopathy": maculopathy}, **more}


def words(pdf):
    return " ".join(pdf_text(pdf).split())


def written_in(folder, encoding, declared, **texts):
    """A still whose texts are in one encoding, whatever character set it declares."""
    file = still(folder, "R", **{name: text.encode(encoding) for name, text in texts.items()})
    term = b"\\".join(map(str.encode, [declared] if isinstance(declared, str) else declared or ()))
    term += b" " * (len(term) % 2)
    element = b"\x08\x00\x05\x00CS" + len(term).to_bytes(2, "little") + term if term else b""
    file.write_bytes(file.read_bytes().replace(b"\x08\x00\x05\x00CS\x0a\x00ISO_IR 192", element))
    return file
