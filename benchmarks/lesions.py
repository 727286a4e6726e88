"""Do the rings lie on lesions, does the estimate rest on them, and does a lesion find its like?

python -m benchmarks.lesions DATA_FOLDER LIBRARY

The library has a model of retinopathy. The first 18 `idrid` patients chose the methods, and are
left out.
"""

import io
import json
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter
from scipy import ndimage
from scipy.special import logit

from benchmarks.judging import rows_of, shown
from caselight import CaselightError, Library
from caselight.domain.identity import Identity
from caselight.domain.places import Box
from caselight.domain.record import Record
from caselight.images.field import find_field
from caselight.metrics.intervals import bootstrap, share
from caselight.models.extraction import extract
from caselight.models.feature_source import FeatureSource
from caselight.models.reading.reader import Reader
from caselight.models.reading.regions import RegionSearch
from caselight.models.registry import load_model
from caselight.store.store import Store

KINDS = {1: "microaneurysm", 2: "haemorrhage", 3: "hard exudate", 4: "soft exudate"}
_CHOSE_THE_METHODS = 18
_NEAR = 0.01  # of the frame's width
_LEAST_BOX, _BOX_MARGIN = 0.03, 0.005


def measured(data_folder, library_folder):
    rows = marked_eyes(data_folder)
    with closing(Store(Path(library_folder))) as store:
        reader = Reader(store, load_model(store))
        figures = {
            "spots": on_lesions(reader, rows),
            "masking": masking(reader, rows),
            "regions": alike(reader, rows),
        }
        if reader.model.predictor.findings:
            figures["masking findings"] = masking(reader, other_diseases(data_folder), True)
    return figures


def other_diseases(data_folder):
    """Some of `odir`'s test rows, of diseases that lie somewhere."""
    placed = ("glaucoma", "macular degeneration", "myopia", "hypertensive retinopathy")
    rows = rows_of(Path(data_folder) / "odir")
    return [row for row in rows if row["split"] == "test" and row["diagnosis"] in placed][:60]


def marked_eyes(data_folder):
    folder = Path(data_folder) / "idrid"
    rows = sorted(rows_of(folder), key=lambda row: row["patient"])[_CHOSE_THE_METHODS:]
    masks = {file.stem: file for file in (folder / "masks").iterdir()}
    return [row | {"mask": np.asarray(Image.open(masks[row["file"].stem]))} for row in rows]


def on_lesions(reader, rows):
    """The rings of the model's own grade. An eye that gets none counts as a miss."""
    hottest, rings, owners, chance, seconds = [], [], [], [], []
    for row in rows:
        reading = _reading(reader, row["file"])
        started = time.process_time()
        spots = _spots(reader, row["file"], reading)
        seconds += [time.process_time() - started] * bool(spots)
        height, width = row["mask"].shape
        near = ndimage.distance_transform_edt(~np.isin(row["mask"], list(KINDS))) <= _NEAR * width
        hits = [near[int(spot.y * height), int(spot.x * width)] for spot in spots]
        hottest.append(hits[0] if hits else np.nan)
        rings, owners = rings + hits, owners + [row["patient"]] * len(hits)
        chance.append(near[_lit(row["file"])].mean())
    patients, hottest = np.array([row["patient"] for row in rows]), np.array(hottest, float)
    is_ringed = ~np.isnan(hottest)
    return {
        "eyes": len(rows),
        "hottest point on a lesion": share(hottest == 1, patients),
        "eyes with rings": share(is_ringed, patients),
        "of those, hottest point on a lesion": share(hottest[is_ringed], patients[is_ringed]),
        "any ring's centre on a lesion": share(rings, owners),
        "any point of the field": float(np.mean(chance)),
        "cpu seconds": float(np.median(seconds)),
    }


def masking(reader, rows, findings=False):
    """How far the log odds fall when the rings are smoothed away, or the same rings elsewhere.

    They are those of the model's grade or a worse one, or else of its likeliest finding.
    """
    random, falls, patients = np.random.default_rng(0), [], []
    for row in rows:
        reading = _reading(reader, row["file"])
        finding = next(iter(reading.finding_probabilities), None) if findings else None
        if not (spots := _spots(reader, row["file"], reading, finding)):
            continue
        picture, lit = Image.open(row["file"]).convert("RGB"), _lit(row["file"])
        rings = np.array([(s.x, s.y, s.radius) for s in spots]) * (*picture.size, picture.width)
        elsewhere = np.column_stack(
            [random.choice(np.argwhere(lit), len(rings))[:, ::-1], rings[:, 2]]
        )
        after = [_reading(reader, _smoothed(picture, lit, each)) for each in (rings, elsewhere)]
        if not any(each.reason for each in after):
            whole, *others = logit(
                [
                    each.finding_probabilities[finding] if finding else each.or_worse[reading.grade]
                    for each in (reading, *after)
                ]
            ).clip(-10, 10)
            falls.append(whole - np.array(others))
            patients.append(row["patient"])

    def score(some):
        ringed, anywhere = np.array(falls)[some].mean(axis=0)
        return {"ringed": ringed, "elsewhere": anywhere, "difference": ringed - anywhere}

    return {"images": len(falls), **bootstrap(score, patients, seed=0)}


def alike(reader, rows):
    """One lesion of each kind is marked in each eye, and looked for in a library of the others."""
    random, by_patient = np.random.default_rng(0), {row["patient"]: row for row in rows}
    lit = {row["patient"]: np.argwhere(_lit(row["file"])[::8, ::8]) * 8 for row in rows}
    found, refused = [], 0
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "cases.csv")
        lines = (f"{row['file'].resolve()},{row['patient']}" for row in rows)
        table.write_text("\n".join(["image,patient", *lines]))
        (library := Library(Path(folder, "library"))).add(table)
        with library.opened() as store:
            features = FeatureSource(store.images.path, None, reader.store.weights_folder)
            search = RegionSearch(store, reader.model.extractors, features)
            cases = store.ask(lambda db: db.cases.by_id(db.cases.ids()))
            for row, kind, box in _marks(rows, random):
                try:
                    matches = search.find(row["file"], box, Identity(row["patient"])).matches
                except CaselightError:
                    refused += 1
                    continue
                for match in matches:
                    theirs = by_patient[cases[match.case].record.patient]["mask"]
                    other = random.choice([each for each in lit if each != row["patient"]])
                    y, x = random.choice(lit[other]) / theirs.shape
                    anywhere = Box.around(x, y, box.width, box.height).clipped()
                    held = _kinds(theirs, match.box), _kinds(by_patient[other]["mask"], anywhere)
                    found.append((row["patient"], kind, *held))

    def holding(kind, some, column):
        return share([(kind or each[1]) in each[column] for each in some], [f[0] for f in some])

    figures = {"refused": refused}
    for kind, name in {None: "all", **KINDS}.items():
        its = [each for each in found if kind in (None, each[1])]
        figures[name] = {"same kind": holding(kind, its, 2), "by chance": holding(kind, its, 3)}
        if kind:
            others = [each for each in found if each[1] != kind]
            figures[name]["when another kind is marked"] = holding(kind, others, 2)
    return figures


def _marks(rows, random):
    for row in rows:
        height, width = row["mask"].shape
        for kind in KINDS:
            if lesions := ndimage.find_objects(ndimage.label(row["mask"] == kind)[0]):
                down, across = lesions[random.integers(len(lesions))]
                x, y = ((each.start + each.stop) / 2 for each in (across, down))
                wide, high = (
                    max(each.stop - each.start + 2 * _BOX_MARGIN * width, _LEAST_BOX * width)
                    for each in (across, down)
                )
                box = Box.around(x / width, y / height, wide / width, high / height)
                yield row, kind, box.clipped()


def _kinds(mask, box):
    left, top, right, bottom = np.multiply(box, mask.shape[::-1] * 2).round().astype(int)
    return set(np.unique(mask[top:bottom, left:right]).tolist())


def _reading(reader, file):
    image = extract(reader.model.extractors, file)
    return reader.model.predict(image, "", Record(), reader.store.protocol)


def _spots(reader, file, reading, finding=None):
    if reading.reason:
        return []
    return reader.spots.find(file, reading, reader.store.protocol, finding=finding).spots


def _lit(file):
    picture = Image.open(file).convert("RGB")
    field = Image.new("1", picture.size)
    ImageDraw.Draw(field).polygon((find_field(picture).outline * picture.size).ravel().tolist(), 1)
    return np.asarray(field)


def _smoothed(picture, lit, rings):
    """Returns a file in which the rings have faded into their surroundings."""
    hidden = Image.new("L", picture.size)
    for x, y, radius in rings:
        ImageDraw.Draw(hidden).ellipse(Box.around(x, y, 2 * radius, 2 * radius), 255)
    hidden = np.asarray(hidden.filter(ImageFilter.BoxBlur(picture.width / 200))) * lit
    small = picture.resize((96, 96 * picture.height // picture.width), Image.Resampling.BOX)
    plain = small.filter(ImageFilter.MedianFilter(11)).resize(picture.size)
    Image.composite(plain, picture, Image.fromarray(hidden)).save(file := io.BytesIO(), "BMP")
    return file.getvalue()


if __name__ == "__main__":
    print(json.dumps(shown(measured(*sys.argv[1:])), indent=1))
