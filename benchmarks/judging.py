"""What the grading and speed benchmarks share: the rows of a set, and figures with intervals."""

import csv
import time
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
from sklearn.metrics import balanced_accuracy_score, cohen_kappa_score

from caselight import Library
from caselight.domain.case import Case
from caselight.domain.hashing import file_hash
from caselight.metrics.intervals import Figure, bootstrap, share
from caselight.models.feature_source import FeatureSource
from caselight.store.feature_cache import FeatureCache

OUT = Path(__file__).parent / "out"
ODIR_SCALES = {"grade_from": "dr_grade", "scale": "icdr", "also_grade": "diagnosis"}


def rows_of(folder):
    with (folder / "cases.csv").open(encoding="utf-8-sig") as table:
        return [{**row, "file": folder / row["image"]} for row in csv.DictReader(table)]


def features_of(extractor, rows, grids=False):
    """Returns the feature table of some rows' files, which is cached between runs."""
    cases = [Case(0, file_hash(row["file"]), "") for row in rows]
    files = {case.image: row["file"] for case, row in zip(cases, rows, strict=True)}
    source = FeatureSource(files.get, FeatureCache(OUT / "features"))
    return source.table(extractor, cases, grids=grids)


def watched_training(folder, stop=lambda done, total: False):
    """Returns the model, or None if stopped, and each tuning step's number, wall and CPU clock."""
    model, steps = None, []

    def progress(task, done, total):
        if task == "Tuning the network":
            steps.append((done, time.perf_counter(), time.process_time()))
            if stop(done, total):
                raise KeyboardInterrupt

    with suppress(KeyboardInterrupt):
        model = Library(folder, progress=progress).train()
    return model, steps


def agreement(scale, truths, grades):
    """Weighted kappa on an ordered scale, and else balanced accuracy."""
    with warnings.catch_warnings(action="ignore"):
        if scale.ordered:
            return cohen_kappa_score(truths, grades, labels=scale.grades, weights="quadratic")
        return balanced_accuracy_score(truths, grades)


def figures(scale, truths, readings, patients):
    """Of the readings that got a grade."""
    graded = [row for row, reading in enumerate(readings) if reading.grade]
    truths, patients = np.array(truths)[graded], np.array(patients)[graded]
    readings = [readings[row] for row in graded]
    grades = np.array([reading.grade for reading in readings])
    chances = np.array([[r.probabilities[grade] for grade in scale.grades] for r in readings])
    likeliest = np.array(scale.grades)[chances.argmax(axis=1)]
    of_grade = np.array([reading.probabilities[reading.grade] for reading in readings])
    covered = np.array([t in r.plausible for t, r in zip(truths, readings, strict=True)])
    sizes = np.array([len(reading.plausible) for reading in readings])

    def score(rows):
        return {
            "weighted kappa" if scale.ordered else "balanced accuracy": agreement(
                scale, truths[rows], grades[rows]
            ),
            "calibration error": _ece(chances[rows].max(axis=1), (likeliest == truths)[rows]),
            "calibration error, given grade": _ece(of_grade[rows], (grades == truths)[rows]),
            "plausible grades": sizes[rows].mean(),
        }

    of_each = {
        f"coverage of {grade} ({(truths == grade).sum()})": share(
            covered[truths == grade], patients[truths == grade]
        )
        for grade in scale.grades
    }
    return {
        "images": len(graded),
        **bootstrap(score, patients, seed=0),
        "coverage": share(covered, patients),
        **of_each,
    }


def shown(result):
    if isinstance(result, Figure):
        return (
            "undefined"
            if result.low is None
            else f"{result.value:.3f} ({result.low:.3f} to {result.high:.3f})"
        )
    if isinstance(result, dict):
        return {name: shown(value) for name, value in result.items()}
    return round(float(result), 3) if isinstance(result, float) else result


def _ece(confidence, right):
    """Expected calibration error over ten equal bins."""
    bins = np.minimum((confidence * 10).astype(int), 9)
    return np.abs(np.bincount(bins, confidence - right)).sum() / len(right)
