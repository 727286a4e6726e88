"""Time and memory as a library grows. The images and their feature vectors are synthetic.

python -m benchmarks.scale [CASES ...]

Features take the same time for every image, so made-up ones are put in the cache beforehand.
A million cases are rows and embeddings only, with no files.
"""

import csv
import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import replace

import numpy as np
import sqlalchemy as sa

from benchmarks.judging import OUT, shown
from caselight.clinic.archive.info import info
from caselight.domain.identity import Identity
from caselight.features.table import load_extractor
from caselight.images.drawing import draw_fundus
from caselight.models.case_index import CaseIndex
from caselight.models.extraction import extract
from caselight.models.feature_source import FeatureSource
from caselight.models.reading.neighbours import Neighbours
from caselight.models.registry import load_model
from caselight.store.feature_cache import FeatureCache
from caselight.store.schema import cases as case_rows
from caselight.store.store import Store

GRADES = ("normal", "mild", "moderate", "severe")
PICTURES = [draw_fundus(0.28 * level, True, np.random.default_rng(level)) for level in range(4)]


def measured(*arguments):
    """One whole command."""
    started = time.perf_counter()
    command = [sys.executable, "-m", "caselight", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return {"seconds": time.perf_counter() - started, "peak GB": usage.ru_maxrss / 2**20}


def library_of(count):
    folder, sources = OUT / f"scale-{count}", OUT / "scale-sources"
    for each in (folder, sources):
        shutil.rmtree(each, ignore_errors=True)
    sources.mkdir(parents=True)
    small = [picture.resize((64, 64)) for picture in PICTURES]
    with (sources / "cases.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(("image", "patient", "eye", "grade"))
        for n in range(count):
            small[n % 4].save(sources / f"{n}.jpg", comment=str(n))
            table.writerow((f"{n}.jpg", f"P{n // 2}", ("left", "right")[n % 2], GRADES[n % 4]))
    results = {"add": measured("add", folder, sources / "cases.csv", "--scale", "cataract")}
    _invent_features(folder)
    results["train"] = measured("train", folder, "--features", "dinov2-small")
    PICTURES[1].save(sources / "new.jpg")
    results["read"] = measured("read", folder, sources / "new.jpg")
    shutil.rmtree(sources)
    return results


def _invent_features(folder):
    extractor, rng = load_extractor("dinov2-small"), np.random.default_rng(0)
    typical = dict(zip(GRADES, map(extractor.extract, PICTURES), strict=True))

    def noisy(values, spread):
        return (values + spread * rng.standard_normal(len(values), np.float32)).astype(np.float16)

    with closing(Store(folder)) as store, store.read() as db:
        cases = db.cases.all()
    for start in range(0, len(cases), 1000):
        invented = {
            case.image: {
                "vector": noisy(typical[case.grade].vector, 1.0),
                "scope_embedding": noisy(typical[case.grade].scope_embedding, 0.01),
            }
            for case in cases[start : start + 1000]
        }
        FeatureCache(store.cache_folder).put(extractor.cache_key, invented)


def a_million(trained, count=1_000_000):
    folder = OUT / "scale-million"
    shutil.rmtree(folder, ignore_errors=True)
    with closing(Store(trained)) as store:
        model = load_model(store)
    PICTURES[1].save(file := OUT / "scale-query.jpg")
    image = extract(model.extractors, file)
    width = len(model.predictor.search_embedding(image))
    embeddings = np.random.default_rng(0).standard_normal((count, width), np.float32)
    model = replace(model, index=CaseIndex(np.arange(1, count + 1), embeddings, "euclidean"))
    query = image, file, Identity("P7"), "mild"
    results = {}

    def timed(name, work):
        started = time.perf_counter()
        work()
        results[f"seconds to {name}"] = time.perf_counter() - started

    def insert():
        same = {"source": "synthetic.jpg", "keywords": [], "signed": False}
        for start in range(0, count, 10_000):
            rows = [
                {
                    "image": f"{n:064x}"[::-1],
                    "patient": f"P{n // 2}",
                    "grade": GRADES[n % 4],
                    **same,
                }
                for n in range(start, start + 10_000)
            ]
            with store.database.write() as db:
                db.execute(sa.insert(case_rows), rows)

    with closing(Store.open_or_create(folder)) as store:
        timed("store the rows", insert)
        timed("count them for info", lambda: info(store))
        neighbours = Neighbours(store, model, FeatureSource.of_library(store))
        timed("find the first nearest cases", lambda: neighbours.find(*query))
        timed("find the next", lambda: neighbours.find(*query))
    results["database GB"] = store.database.path.stat().st_size / 2**30
    shutil.rmtree(folder)
    return results


if __name__ == "__main__":
    counts = [int(count) for count in sys.argv[1:]] or [5000, 50_000]
    for count in counts:
        print(count, json.dumps(shown(library_of(count))), flush=True)
    print("a million", json.dumps(shown(a_million(OUT / f"scale-{counts[0]}"))))
