"""Whether a model that a GPU trained reads the same on a processor, in 8 bits.

python -m benchmarks.gpu DATA_FOLDER [SETS]

Each model learns from the train rows and reads the valid ones. A tuning is stopped half way once,
and has to go on from there.
"""

import os
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import numpy as np

from benchmarks.judging import ODIR_SCALES, rows_of, watched_training
from caselight import Library
from caselight.features.backend import choose_backend

SETS = {
    "odir": ODIR_SCALES,
    "rahim": {"protocol": "diabetic-eye"},
    "csdi": {"scale": "cataract"},
    "edd": {"grade_from": "finding"},
}


def compared(data, name, folder):
    (library := Library(folder)).add(data / name / "cases.csv", split="train", **SETS[name])
    started = time.perf_counter()
    model, steps = watched_training(folder, stop=lambda done, total: 2 * done > total)
    if not model:
        model, steps = watched_training(folder)
    seconds = time.perf_counter() - started
    files = [row["file"] for row in rows_of(data / name) if row["split"] == "valid"]
    on_gpu = library.read(*files)
    with mock.patch.dict(os.environ, CASELIGHT_BACKEND="onnx"):
        on_cpu = Library(folder).read(*files)
    pairs = [*zip(on_gpu, on_cpu, strict=True)]
    read = [(a, b) for a, b in pairs if a.grade and b.grade]
    changes = [
        max(abs(p - b.probabilities[g]) for g, p in a.probabilities.items()) for a, b in read
    ]
    return {
        "grader": model.summary["grading"]["chosen"],
        "seconds": round(seconds),
        "steps after the stop": [done for done, *_ in steps[:1] + steps[-1:]],
        "same status": f"{sum(a.status == b.status for a, b in pairs)} of {len(pairs)}",
        "same grade": f"{sum(a.grade == b.grade for a, b in read)} of {len(read)}",
        "change: median, most": np.quantile(changes, [0.5, 1]).round(3).tolist(),
    }


if __name__ == "__main__":
    if choose_backend() != "torch":
        sys.exit("There is no GPU here that PyTorch can use.")
    for each in sys.argv[2:] or SETS:
        with tempfile.TemporaryDirectory() as scratch:
            print(each, compared(Path(sys.argv[1]), each, Path(scratch, each)), flush=True)
