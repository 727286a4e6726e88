"""The default grader on the real sets: accuracy, doubt, scope, other cameras, heat maps, upkeep.

python -m benchmarks.grading DATA_FOLDER [TASK ...]

The libraries stay in benchmarks/out, so a second run trains nothing. Delete them to start anew.
"""

import json
import resource
import sys
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks import cameras, lesions, upkeep
from benchmarks.judging import OUT, features_of, figures, rows_of, shown
from caselight import Library
from caselight.domain.record import Record
from caselight.domain.training import TrainOptions
from caselight.grading.folds import patient_folds
from caselight.intake.entry import Entry
from caselight.metrics.intervals import share
from caselight.models.dataset import Dataset
from caselight.models.feature_source import FeatureSource
from caselight.models.reading.reader import Reader
from caselight.models.registry import load_model
from caselight.models.training.fit import fit_model
from caselight.store.store import Store

TASKS = {
    "dr_grade": ("odir", "dr_grade", "icdr"),
    "diagnosis": ("odir", "diagnosis", None),
    "csdi": ("csdi", "grade", "cataract"),
    "edd": ("edd", "finding", None),
}


def on_test_rows(data, library, name, column):
    """Learn from the train and valid rows, and read the test rows as a user would."""
    if not library.models():
        started, cpu = time.monotonic(), time.process_time()
        library.train()
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        minutes, cpu_minutes = (time.monotonic() - started) / 60, (time.process_time() - cpu) / 60
        yield "training", {"minutes": minutes, "cpu minutes": cpu_minutes, "peak GB": peak}
    rows = [row for row in rows_of(data / name) if row["split"] == "test" and row[column]]
    with closing(Store(library.folder)) as store:
        reader = Reader(store, load_model(store))
        yield "chosen", library.models()[-1].summary["grading"]
        entries = [Entry(r["image"], r["file"], Record(r["patient"])) for r in rows]
        readings = list(reader.read(entries))
        truths, patients = [row[column] for row in rows], [row["patient"] for row in rows]
        yield "refused", share([reading.status != "read" for reading in readings], patients)
        yield "test", figures(store.scale, truths, readings, patients)
        if column == "dr_grade":
            yield "scope", scope(data, reader)
            yield "cameras", cameras.other_cameras(reader, rows, readings, column)
            diseased = [row for row in rows if row[column] not in store.scale.healthy]
            yield "masking", lesions.masking(reader, diseased[:60])
            yield "audit", upkeep.planted_errors(store)
            yield "pruning", upkeep.pruning(store, rows, column)


def by_five_folds(library, repeats=2):
    """Every choice is made again inside each fold. Copies of one picture stay together."""
    with closing(Store(library.folder)) as store:
        dataset, features = Dataset.of_library(store), FeatureSource.of_library(store)
        cases = [replace(case, report=None, keywords=()) for case in dataset.cases]
        groups = features.groups(cases)
        labels = np.array([case.grade for case in cases])
        rows, predictions, refused, chosen = [], [], [], []
        for repeat in range(repeats):
            for learn, check in patient_folds(labels, groups, 5, repeat):
                learnt = replace(dataset, cases=[cases[row] for row in learn])
                model, summary = fit_model(learnt, TrainOptions(), features)
                images = [features.recall(model.extractors, cases[row].image) for row in check]
                predictions += map(model.predictor.predict, images)
                refused += [bool(model.predictor.refusal(image)) for image in images]
                rows += check.tolist()
                chosen.append(summary["grading"]["chosen"])
        yield "chosen", {name: chosen.count(name) for name in sorted(set(chosen))}
        yield "refused", share(refused, groups[rows])
        yield "folds", figures(store.scale, labels[rows].tolist(), predictions, groups[rows])


def scope(data, reader):
    """The share of each set's images that a library refuses as another kind of picture."""
    refused = {}
    for name in ("edd", "medpix", "csdi"):
        rows = rows_of(data / name)
        predictor = reader.model.predictor
        embeddings = features_of(predictor.scope_extractor, rows).scope_embeddings
        foreign = predictor.scope.gaps(embeddings) > predictor.scope.cut
        refused[name] = share(foreign, [row["patient"] for row in rows])
    return refused


def main(data, tasks):
    for task in tasks or TASKS:
        name, column, scale = TASKS[task]
        library = Library(OUT / f"grading-{task}")
        split = "train,valid" if name == "odir" else None
        library.add(data / name / "cases.csv", grade_from=column, scale=scale, split=split)
        results = on_test_rows(data, library, name, column) if split else by_five_folds(library)
        for heading, result in results:
            print(task, heading, json.dumps(shown(result), indent=1), flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
