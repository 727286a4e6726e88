"""The default grader of `odir`'s retinopathy: doubt, scope, other cameras, audit and pruning.

python -m benchmarks.grading DATA_FOLDER

It uses the library of `benchmarks.seeing`, and trains that first if need be.
"""

import json
import sys
from pathlib import Path

from benchmarks import cameras, upkeep
from benchmarks.judging import features_of, figures, rows_of, shown
from benchmarks.seeing import odir_library
from caselight.domain.record import Record
from caselight.intake.entry import Entry
from caselight.metrics.intervals import share
from caselight.models.reading.reader import Reader
from caselight.models.registry import load_model

_COLUMN = "dr_grade"


def on_test_rows(data):
    rows = [row for row in rows_of(data / "odir") if row["split"] == "test" and row[_COLUMN]]
    with odir_library(data).opened() as store:
        reader = Reader(store, load_model(store))
        entries = [Entry(r["image"], r["file"], Record(r["patient"])) for r in rows]
        readings = list(reader.read(entries))
        truths, patients = [row[_COLUMN] for row in rows], [row["patient"] for row in rows]
        yield "out of scope", share([r.status == "out_of_scope" for r in readings], patients)
        yield "test", figures(store.scale, truths, readings, patients)
        yield "scope", scope(data, reader)
        yield "cameras", cameras.other_cameras(reader, rows, readings, _COLUMN)
        yield "audit", upkeep.planted_errors(store)
        yield "pruning", upkeep.pruning(store, rows, _COLUMN)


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


if __name__ == "__main__":
    for heading, result in on_test_rows(Path(sys.argv[1])):
        print(heading, json.dumps(shown(result), indent=1), flush=True)
