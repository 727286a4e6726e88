"""Each speed beside its peer's, in one run. Needs the extra `peers`, and a quiet machine.

python -m benchmarks.speed DATA_FOLDER [reading starting fitting searching retraining]
"""

import csv
import json
import os
import shutil
import subprocess
import sys
import time
import timeit
from contextlib import closing
from pathlib import Path
from unittest import mock

import numpy as np
from PIL import Image

from benchmarks.judging import OUT, agreement, rows_of, shown
from caselight import Library
from caselight.grading.fisher import FisherGrader
from caselight.grading.nearest import NearestIndex
from caselight.grading.pca import PCAGrader
from caselight.models.registry import load_model
from caselight.store.store import Store

LIBRARY, LARGE = OUT / "speed-library", OUT / "speed-jpegs"
CASELIGHT, PEER = (
    [sys.executable, "-m", "caselight"],
    [sys.executable, "-m", "benchmarks.plain_loop"],
)


def reading(data):
    rows = _prepared(data)
    seconds, output = _timed([*CASELIGHT, "read", LIBRARY, LARGE, "--json"])
    peer, _ = _timed([*PEER, LARGE])
    quick = {Path(r["source"]).name: r["grade"] for r in map(json.loads, output.splitlines())}
    rows = [row for row in rows if quick[row["file"].name]]
    truths, tuned = [row["dr_grade"] for row in rows], [quick[row["file"].name] for row in rows]
    with closing(Store(LIBRARY)) as store, mock.patch.dict(os.environ, CASELIGHT_BACKEND="torch"):
        predictor = load_model(store).predictor
        pictures = (Image.open(LARGE / row["file"].name) for row in rows)
        vectors = (predictor.extractors[0].extract(picture).vector for picture in pictures)
        exact = [
            predictor.grader.predict([vector[None]], predictor.scale).grade for vector in vectors
        ]
    return {
        **_beside(seconds, peer),
        "graded": len(rows),
        "same grade as in 32 bits at full size": np.mean(np.array(tuned) == exact),
        "kappa": agreement(predictor.scale, truths, tuned),
        "kappa in 32 bits at full size": agreement(predictor.scale, truths, exact),
    }


def starting(data):
    one = LARGE / _prepared(data)[0]["file"].name
    ours, peer, helping = (
        min(_timed(command)[0] for _ in range(3))
        for command in ([*CASELIGHT, "read", LIBRARY, one], [*PEER, one], [*CASELIGHT, "--help"])
    )
    return {"one image": _beside(ours, peer), "--help seconds": helping}


def fitting(data):
    import cv2

    files = sorted((data / "orl").glob("s*/*"))
    faces = np.stack([np.asarray(Image.open(file)) for file in files])
    vectors = faces.reshape(len(faces), -1).astype(np.float32)
    labels = np.array([int(file.parent.name[1:]) for file in files], np.int32)
    learn = np.array([int(file.stem) <= 7 for file in files])

    def compare(ours, theirs):
        times = _beside(
            _best(lambda: ours.fit(vectors[learn], labels[learn])),
            _best(lambda: theirs.train(list(faces[learn]), labels[learn]), 2),
        )
        given = [theirs.predict(face)[0] for face in faces[~learn]]
        accuracy = ours.score(vectors[~learn], labels[~learn])
        return {**times, "accuracy": accuracy, "peer accuracy": np.mean(given == labels[~learn])}

    return {
        "pca": compare(PCAGrader(), cv2.face.EigenFaceRecognizer_create(100)),
        "fisher": compare(FisherGrader(), cv2.face.FisherFaceRecognizer_create()),
    }


def searching(_):
    """Synthetic vectors with no structure, which is the hardest case for a sieve."""
    import faiss

    rng = np.random.default_rng(0)
    points, queries = (rng.standard_normal((n, 256), np.float32) for n in (1_000_000, 100))
    started = time.perf_counter()
    ours, built = NearestIndex(points), time.perf_counter() - started
    theirs = faiss.IndexFlatL2(256)
    theirs.add(points)
    allowed = np.ones(len(points), bool)
    found = [rows for rows, _ in ours.search(queries, 10, allowed)]
    truth = theirs.search(queries, 10)[1]
    results = {"recall": np.mean(list(map(np.isin, found, truth))), "seconds to build": built}
    for name, some in (("one query", queries[:1]), ("100 queries", queries)):
        results[name] = _beside(
            _best(lambda some=some: ours.search(some, 10, allowed)),
            _best(lambda some=some: theirs.search(some, 10)),
        )
    return results


def retraining(data):
    folder, computed = OUT / "speed-retraining", []
    shutil.rmtree(folder, ignore_errors=True)
    library = Library(folder, progress=lambda task, *_: computed.append("features" in task))
    rows, results = rows_of(data / "csdi"), {}
    for name, count in (("first", len(rows) - 10), ("after 10 new cases", len(rows))):
        with (OUT / "speed-cases.csv").open("w", newline="", encoding="utf-8") as file:
            lines = [(row["file"].absolute(), row["patient"], row["grade"]) for row in rows[:count]]
            csv.writer(file).writerows([("image", "patient", "grade"), *lines])
        library.add(file.name, scale="cataract")
        computed.clear()
        results[name] = {"seconds": _best(library.train, 1), "features computed": sum(computed)}
    return results


def _prepared(data):
    """A retinopathy library, and 300 of its test images, enlarged and given a sensor's noise."""
    library = Library(LIBRARY)
    if not LIBRARY.exists() or not library.models():
        table = data / "odir" / "cases.csv"
        library.add(table, grade_from="dr_grade", scale="icdr", split="train,valid")
        library.train(features="dinov2-small")
    rows = [row for row in rows_of(data / "odir") if row["split"] == "test" and row["dr_grade"]]
    LARGE.mkdir(exist_ok=True)
    noise = np.random.default_rng(0).integers(-3, 4, (3000, 3000, 1), np.int16)
    for row in rows[:300]:
        if not (file := LARGE / row["file"].name).exists():
            pixels = np.asarray(Image.open(row["file"]).resize((3000, 3000)))
            Image.fromarray((pixels + noise).clip(0, 255).astype(np.uint8)).save(file, quality=92)
    return rows[:300]


def _timed(command):
    started = time.perf_counter()
    env = os.environ | {"HF_HUB_OFFLINE": "1"}  # so that the peer waits for no network
    output = subprocess.run(command, env=env, check=True, capture_output=True, text=True).stdout
    return time.perf_counter() - started, output


def _best(work, tries=5):
    return min(timeit.repeat(work, number=1, repeat=tries))


def _beside(ours, peer):
    return {"seconds": ours, "peer seconds": peer, "times as fast": peer / ours}


if __name__ == "__main__":
    parts = {f.__name__: f for f in (reading, starting, fitting, searching, retraining)}
    for part in sys.argv[2:] or parts:
        print(part, json.dumps(shown(parts[part](Path(sys.argv[1]))), indent=1), flush=True)
