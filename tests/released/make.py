"""Writes `libraries.tar.xz` and `expected.json` with the release of commit 39910b5.

    PYTHONPATH=CHECKOUT_OF_39910b5/src python -m tests.released.make

Never run it with later code, nor to make a test pass: a change of format needs a migration.
To keep the archive small, networks are small and rounded, and pixel features see flat blocks.

    eyes    a model of each grader and drafter on pixels, and all the work in the reading room
    fundus  the models on DINOv2, frozen and tuned
    notes   a model that only drafts
"""

import csv
import json
import lzma
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from PIL import Image
from pydicom import Dataset, uid

from caselight import Library
from caselight.drafting.attention.drafter import AttentionDrafter
from caselight.drafting.paper.drafter import PaperDrafter
from caselight.drafting.paper.settings import Settings
from caselight.features import tuning
from caselight.images.drawing import draw_fundus
from tests.released.pacs import OUT_OF_RESOURCES, pacs_for
from tests.served import edit, queue, served, sign

HERE = Path(__file__).resolve().parent
GRADES = ("mild", "moderate", "severe")
ON_PIXELS = {"features": "pixels", "drafter_features": "pixels"}
BULLET = "\uf0b7"


def blocks(patient, eye):
    level = patient % len(GRADES)
    random = np.random.default_rng([patient, len(eye)])
    colours = random.normal((190, 70 + 22 * level, 40 + 22 * level), 22, (4, 4, 3))
    colours += random.normal(0, 6, 3)
    return Image.fromarray(colours.clip(16, 240).astype(np.uint8).repeat(16, 0).repeat(16, 1))


def fundus(patient, eye):
    """On flat blocks, DINOv2's 8-bit features would hang on the processor's last bits."""
    random = np.random.default_rng(patient)
    haze = 0.1 + 0.35 * (patient % len(GRADES)) + random.normal(0, 0.03)
    return draw_fundus(haze, eye == "right", random).reduce(3)


def table(name, patients, eyes=("left", "right"), without=(), picture=blocks):
    Path(name).mkdir()
    rows = []
    for patient in patients:
        level = patient % len(GRADES)
        for eye in eyes:
            picture(patient, eye).save(f"{name}/{patient}-{eye}.png")
            row = {
                "image": f"{patient}-{eye}.png",
                "patient": f"p{patient}",
                "date": "2024-03-05",
                "eye": eye,
                "grade": GRADES[level],
                "keywords": f"{GRADES[level]} cataract" + ", drusen" * (patient % 2),
                "report": f"The view is {('clear', 'hazy', 'lost')[level]}. "
                f"There is {GRADES[level]} cataract." + " Drusen lie near it." * (patient % 2),
            }
            rows.append({column: row[column] for column in row if column not in without})
    with Path(name, "cases.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return Path(name, "cases.csv")


def photograph(eye):
    file, dataset = Path(f"{eye}.dcm"), Dataset()
    dataset.update(
        {
            "SpecificCharacterSet": "ISO_IR 192",
            "SOPClassUID": uid.VLPhotographicImageStorage,
            "SOPInstanceUID": uid.generate_uid(entropy_srcs=[eye]),
            "SeriesInstanceUID": uid.generate_uid(entropy_srcs=["series"]),
            "StudyInstanceUID": uid.generate_uid(entropy_srcs=["study"]),
            "Modality": "XC",
            "PatientID": "0042",
            "IssuerOfPatientID": "NORTH",
            "PatientName": "Synthetic^Née",
            "PatientBirthDate": "19500102",
            "PatientSex": "F",
            "StudyDate": "20240305",
            "AccessionNumber": "A77",
            "ImageLaterality": eye[0].upper(),
        }
    )
    dataset.set_pixel_data(np.asarray(blocks(200, eye)), "RGB", 8, generate_instance_uid=False)
    dataset.save_as(file, enforce_file_format=True)
    return file


def rounded(weights):
    """Returns the weights, with each matrix in steps of about half its spread."""
    steps = {name: 2 ** np.round(np.log2(w.std() / 2 + 1e-9)) for name, w in weights.items()}
    return {
        name: (np.round(w / steps[name]) * steps[name] + 0).astype(w.dtype) if w.ndim > 1 else w
        for name, w in weights.items()
    }


def rounding(drafter):
    def fit(self, *arguments, fit=drafter.fit):
        weights = fit(self, *arguments).network.state_dict()
        weights = rounded({name: weight.numpy() for name, weight in weights.items()})
        self.network.load_state_dict({name: torch.tensor(w) for name, w in weights.items()})
        return self

    return patch.object(drafter, "fit", fit)


def train_on_pixels(library):
    """Returns the models' numbers by name. The last is the current one."""
    small = Settings(embedding=16, hidden=32, backward_hidden=8, rate=0.02, dropout=0.1)
    options = {
        "attention": {"grader": "ridge", "drafter": "attention"},
        "context": {"grader": "ridge", "drafter": "context"},
        "pca": {"grader": "pca", "distance": "mahalanobis"},
        "ica": {"grader": "ica", "distance": "cosine"},
        **{name: {"grader": name} for name in ("fisher", "vote", "average", "logistic", "ridge")},
    }
    with (
        rounding(AttentionDrafter),
        rounding(PaperDrafter),
        patch.object(PaperDrafter.__init__, "__defaults__", ("context", "lstm", 0, small)),
    ):
        return {name: library.train(**ON_PIXELS, **own).number for name, own in options.items()}


def train_on_dinov2(library):
    frozen = library.train(grader="ridge")
    tiny = partial(tuning.Schedule, side=112, frozen_blocks=1, depth=2, epochs=16)
    with (
        patch.object(tuning, "Schedule", tiny),
        patch.object(tuning, "tune", lambda *given, tune=tuning.tune: rounded(tune(*given))),
        patch("caselight.workflows.extractors.WORTH_TUNING", 1),
        patch("caselight.workflows.train.GRADERS", ["ridge"]),
    ):
        tuned, kept = library.train(grader="tuned"), library.train()
    assert frozen.summary["features"]["grader"] == "dinov2-small-fine"
    assert (kept.summary["network"], kept.summary["grading"]["chosen"]) == ("kept", "ridge")
    return {"dinov2": frozen.number, "tuned": tuned.number, "network kept": kept.number}


def deliver(library):
    subprocess.run([sys.executable, "-m", "caselight", "deliver", library], check=False)


def work_in_the_room(folder):
    """Returns the visits' numbers by name, and the UIDs that the PACS has confirmed."""
    images = table("visits", range(100, 104), ["left"]).parent

    def visit_of(client, patient):
        return queue(client, images / f"{patient}-left.png", patient=f"p{patient}")

    def amending(client, number):
        revision = client.get(f"visits/{number}").json()["revision"]
        return client.post(f"visits/{number}/amend", json={"revision": revision}).json()

    visits = {}
    with served(folder, first_time=True) as client:
        in_use = client.post("cases/search", json={}).json()["cases"]
        client.post(f"cases/{in_use[0]['id']}/retire")
        dicom = queue(client, photograph("right"), photograph("left"))
        visits["dicom"] = sign(client, edit(client, dicom, keywords=["drusen"]))["visit"]
        visits["moved"] = sign(client, edit(client, visit_of(client, 100), eye="left"))["visit"]
    with pacs_for(folder) as delivered:
        deliver(folder)

    with pacs_for(folder, OUT_OF_RESOURCES), served(folder) as client:
        second = {"grade": "moderate", "text": "Moderate cataract, on a second look."}
        sign(client, edit(client, amending(client, visits["dicom"]), "Graded too high.", **second))
        moved = amending(client, visits["moved"])
        record = {"revision": moved["revision"], "patient": "p900", "date": "2024-03-05"}
        moved = client.put(f"visits/{moved['id']}/record", json=record).json()
        sign(client, edit(client, moved, "Wrong patient."))

        bullet = edit(client, visit_of(client, 101), eye="left", text=f"{BULLET} Severe cataract.")
        visits["bullet"] = sign(client, bullet)["visit"]
        again = {"reason": f"{BULLET} A line was missing.", "text": f"{BULLET} Severe. Refer."}
        sign(client, edit(client, amending(client, visits["bullet"]), **again))

        typed = {"text": "Half a sentence, not yet", "grade": "severe", "keywords": ["drusen"]}
        visits["unsigned"] = edit(client, visit_of(client, 102), **typed)["id"]
        visits["untouched"] = visit_of(client, 103)["id"]
    return visits, delivered


def readings(library, number):
    """Returns what a model makes of the new images, without keywords and then with them."""
    library.use_model(number)
    new = f"new-{library.folder}/cases.csv"
    both = library.read(new) + library.read(new, keywords="drusen")
    assert {reading.status for reading in both} == {"read"}
    return [reading.to_json() for reading in both]


def make():
    eyes, drawn, notes = libraries = [Library(name) for name in ("eyes", "fundus", "notes")]
    eyes.add(table("archive", range(24), ["left"]), scale="cataract")
    drawn.add(table("drawings", range(24), ["left"], picture=fundus), scale="cataract")
    notes.add(table("ungraded", range(6), without=["grade"]))
    models = {
        eyes: train_on_pixels(eyes),
        drawn: train_on_dinov2(drawn),
        notes: {"drafting only": notes.train(**ON_PIXELS).number},
    }
    eyes.prune(0.9, apply=True)
    visits, delivered = work_in_the_room(eyes.folder)

    for library, picture in zip(libraries, (blocks, fundus, blocks), strict=True):
        answers = ("grade", "keywords", "report")
        table(f"new-{library.folder}", range(300, 303), ["left"], answers, picture)
        for left_out in ("weights", "cache"):
            shutil.rmtree(library.folder / left_out, ignore_errors=True)
    # A dictionary that spans the archive stores the models' common arrays once.
    packing = [{"id": lzma.FILTER_LZMA2, "preset": 6, "dict_size": 2**27}]
    with (
        lzma.open(HERE / "libraries.tar.xz", "w", filters=packing) as packed,
        tarfile.open(fileobj=packed, mode="w") as archive,
    ):
        for library in libraries:
            archive.add(library.folder)
            archive.add(f"new-{library.folder}")

    expected = {"info": eyes.info(), "delivered": delivered, "visits": {}, "models": {}}
    del expected["info"]["training"]
    with pacs_for(eyes.folder) as expected["waiting"]:
        deliver(eyes.folder)
    with pacs_for(eyes.folder), served(eyes.folder) as client:
        for name, number in visits.items():
            visit = client.get(f"visits/{number}").json()
            images = [
                {key: image[key] for key in ("id", "eye", "grade", "keywords", "text")}
                for image in visit["images"]
            ]
            kept = {key: visit[key] for key in ("id", "state", "record", "reports")}
            expected["visits"][name] = kept | {"images": images}
    for library, numbers in models.items():
        for name, number in numbers.items():
            own = {"library": library.folder.name, "number": number}
            expected["models"][name] = own | {"readings": readings(library, number)}
    expected["pruned"] = eyes.undo_pruning()
    (HERE / "expected.json").write_text(json.dumps(expected, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    os.environ["CASELIGHT_BACKEND"] = "onnx"
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        make()
