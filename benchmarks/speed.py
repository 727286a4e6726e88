"""Each speed beside its peer's, in one run. Needs the extra `peers`, and a quiet machine.

python -m benchmarks.speed DATA_FOLDER [reading features fitting searching training]
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import timeit
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
from PIL import Image

from benchmarks.judging import OUT, rows_of, shown, watched_training
from benchmarks.seeing import odir_library
from caselight import Library
from caselight.features.workers import in_threads
from caselight.grading.fisher import FisherGrader
from caselight.grading.nearest import NearestIndex
from caselight.grading.pca import PCAGrader
from caselight.images.decode import decode, read_file
from caselight.models.registry import load_model

CASELIGHT = [sys.executable, "-m", "caselight"]
PEER = [sys.executable, "-m", "benchmarks.plain_loop"]
_BATCH, _SIDE, _TUNING_STEPS = 40, 3000, 40


def reading(data):
    """Whole processes, in turns, so that all meet the same load. The best counts."""
    rows = camera_sized(graded_test_rows(data, "odir", "dr_grade")[:_BATCH])
    trained, results = libraries(data), {}
    with tempfile.TemporaryDirectory(dir=OUT) as folder:
        files = [shutil.copy(row["file"], folder) for row in rows]
        for title, source, turns in ((f"{_BATCH} images", folder, 3), ("one image", files[0], 15)):
            commands = [
                [*CASELIGHT, "read", each.folder, source, "--json"] for each in trained.values()
            ]
            peer, *ours = _timed([[*PEER, source], *commands], turns)
            for name, seconds in zip(trained, ours, strict=True):
                results[f"{title}, {name}"] = _beside(seconds, peer)
    return results | {"--help seconds": _timed([[*CASELIGHT, "--help"]], 3)[0]}


@mock.patch.dict(os.environ, CASELIGHT_THREADS="1")
def features(data):
    """The milliseconds that one core spends on each part of a camera-sized image's features."""
    [row] = camera_sized(graded_test_rows(data, "odir", "dr_grade")[:1])
    content, results = read_file(row["file"]), {}
    for library in libraries(data).values():
        with library.opened() as store:
            extractors = load_model(store).extractors
        [side] = {each.decoded_side for each in extractors}
        picture = decode(content, side)
        results["decoding"] = 1000 * _best(lambda side=side: decode(content, side))
        for each in extractors:
            seconds = _best(
                lambda each=each, picture=picture: [*in_threads(each.extract, [picture])]
            )
            results[each.name] = 1000 * seconds
    return results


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


def training(data):
    """Some steps of `odir`'s tuning: alone, and beside a process that always wants one core."""
    with tempfile.TemporaryDirectory(dir=OUT) as folder:
        untuned = Library(shutil.copytree(odir_library(data).folder, Path(folder, "library")))
        untuned.train(features="dinov2-small", grader="ridge")
        for model in untuned.models():
            if not model.current:
                untuned.delete_model(model.number)
        alone = _tuning_step(untuned.folder)
        with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
            try:
                return {"alone": alone, "beside a busy process": _tuning_step(untuned.folder)}
            finally:
                busy.kill()


def _tuning_step(folder):
    _, steps = watched_training(folder, stop=lambda done, _: done > _TUNING_STEPS)
    _, seconds, cpu_seconds = np.subtract(steps[-1], steps[0]) / _TUNING_STEPS
    return {"seconds for a step": seconds, "CPU seconds": cpu_seconds}


def libraries(data):
    """The default models of a large library, with a tuned network, and of a small one."""
    small = Library(OUT / "speed-rahim")
    small.add(data / "rahim" / "cases.csv", protocol="diabetic-eye", split="train,valid")
    if not small.models():
        small.train()
    return {"odir": odir_library(data), "rahim": small}


def graded_test_rows(data, name, column):
    return [row for row in rows_of(data / name) if row["split"] == "test" and row[column]]


def camera_sized(rows):
    """Returns the rows with copies of their images, enlarged and given a sensor's noise."""
    (folder := OUT / "speed-jpegs").mkdir(exist_ok=True)
    noise = np.random.default_rng(0).integers(-3, 4, (_SIDE, _SIDE, 1), np.int16)

    def enlarged(row):
        if not (file := folder / row["file"].name).exists():
            pixels = np.asarray(Image.open(row["file"]).resize((_SIDE, _SIDE)))
            Image.fromarray((pixels + noise).clip(0, 255).astype(np.uint8)).save(file, quality=92)
        return row | {"file": file}

    return list(in_threads(enlarged, rows))


def _timed(commands, turns):
    env = os.environ | {"HF_HUB_OFFLINE": "1"}  # so that the peer waits for no network
    runs = [
        partial(subprocess.run, each, env=env, check=True, capture_output=True) for each in commands
    ]
    return np.min([[_best(run, 1) for run in runs] for _ in range(turns)], axis=0).tolist()


def _best(work, tries=5):
    return min(timeit.repeat(work, number=1, repeat=tries))


def _beside(ours, peer):
    return {"seconds": ours, "peer seconds": peer, "times as fast": peer / ours}


if __name__ == "__main__":
    parts = {f.__name__: f for f in (reading, features, fitting, searching, training)}
    for part in sys.argv[2:] or parts:
        print(part, json.dumps(shown(parts[part](Path(sys.argv[1]))), indent=1), flush=True)
