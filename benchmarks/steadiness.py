"""How often the quick path gives another grade than 32 bits do, also at the picture's full size.

python -m benchmarks.steadiness DATA_FOLDER

The models learnt from the train and valid rows, in 8 bits. It takes about 20 CPU minutes.
"""

import json
import os
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import torch

from benchmarks.judging import agreement, shown
from benchmarks.speed import camera_sized, graded_test_rows, libraries
from caselight.features.workers import in_threads
from caselight.images.decode import decode, read_file
from caselight.metrics.intervals import share
from caselight.models.extraction import ImageFeatures, on_own_cores
from caselight.models.registry import load_model

_CAMERA_SIZED = 300


def compared(library, numbers, rows, column):
    with library.opened() as store:
        quick = {name: load_model(store, number).predictor for name, number in numbers.items()}
        with mock.patch.dict(os.environ, CASELIGHT_BACKEND="torch"):
            exact = _extractors(load_model(store, number).predictor for number in numbers.values())

    def in_32_bits(file):
        """Returns the features of the picture as `read` decodes it, and at its full size."""
        content, [side] = read_file(file), {each.decoded_side for each in exact}
        pictures = {each.size: each for each in (decode(content, side), decode(content))}.values()
        found = [ImageFeatures("", {e.key: e.extract(p) for e in exact}) for p in pictures]
        return found[0], found[-1]

    files, truths = [row["file"] for row in rows], [row[column] for row in rows]
    patients, results = [row["patient"] for row in rows], {"images": len(rows)}
    ways = [[*on_own_cores(_extractors(quick.values()), files)]]
    ways += zip(*in_threads(in_32_bits, files), strict=True)
    for name, predictor in quick.items():
        ours, theirs, full = (np.array([predictor.predict(i).grade for i in way]) for way in ways)
        results[name] = {
            "another grade": share(ours != theirs, patients),
            "another grade than at full size": share(ours != full, patients),
            "kappa": agreement(predictor.scale, truths, ours),
            "kappa in 32 bits at full size": agreement(predictor.scale, truths, full),
        }
    return results


def _extractors(predictors):
    return list({each.key: each for p in predictors for each in p.extractors}.values())


def main(data):
    torch.set_num_threads(1)  # each core takes an image
    odir, rahim = libraries(data).values()
    frozen = next((m for m in odir.models() if m.summary["options"]["features"] != "auto"), None)
    frozen = frozen or odir.train(features="dinov2-small", switch=False)
    both = {"default": None, "dinov2-small": frozen.number}
    rows = graded_test_rows(data, "odir", "dr_grade")
    yield "odir", compared(odir, both, rows, "dr_grade")
    yield "odir, enlarged", compared(odir, both, camera_sized(rows[:_CAMERA_SIZED]), "dr_grade")
    rows = graded_test_rows(data, "rahim", "retinopathy")
    yield "rahim", compared(rahim, {"default": None}, rows, "retinopathy")


if __name__ == "__main__":
    for heading, result in main(Path(sys.argv[1])):
        print(heading, json.dumps(shown(result), indent=1), flush=True)
