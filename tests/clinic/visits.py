"""A small eye library with a worklist, for the tests of the reading room."""

import datetime
import itertools

import numpy as np
from PIL import Image

from caselight.clinic.worklist.editing import edit
from caselight.clinic.worklist.queueing import queue
from caselight.clinic.worklist.signing import sign
from caselight.domain.protocol_file import named_scale
from caselight.domain.record import Eye, Record
from caselight.intake.entry import Entry
from caselight.store.store import Store

DAY = datetime.date(2024, 3, 5)
_seeds = itertools.count()


def eye_library(folder):
    store = Store.open_or_create(folder)
    with store.write() as db:
        db.settings.set("scale", named_scale("icdr").to_json())
        db.settings.set("paired", True)
    return store


def entry(folder, patient="0042", eye=Eye.RIGHT, date=DAY, **record):
    """An image that no other call gives."""
    seed = next(_seeds)
    file = folder / f"{seed}.png"
    Image.fromarray(np.random.default_rng(seed).integers(0, 255, (32, 32, 3), np.uint8)).save(file)
    return Entry(file.name, file, Record(patient=patient, eye=eye, date=date, **record))


def fresh(store, visit_id):
    with store.read() as db:
        return db.visits.get(visit_id)


def concluded(store, visit):
    with store.read() as db:
        return db.visits.conclusion(db.visits.get(visit.id))


def texts(store, visit):
    return [part.text for part in concluded(store, visit).parts]


def queued_visit(store, *entries):
    (visit_id,) = queue(store, entries).visits
    return fresh(store, visit_id)


def write(store, visit, by="Ana", reason=None, **changes):
    """Make the same changes to every image of the visit."""
    edits = {image.id: changes for image in visit.images}
    return edit(store.acting_as(by), visit.id, visit.revision, edits, reason)


def signed_report(store, *entries, grade="mild", text="A few microaneurysms."):
    visit = write(store, queued_visit(store, *entries), grade=grade, text=text)
    return sign(store.acting_as("Ana"), visit.id, visit.revision, confirmed=True)
