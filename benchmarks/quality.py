"""Whether a photograph that cannot be judged passes as healthy, and whether good ones are refused.

python -m benchmarks.quality DATA_FOLDER [SPLITS]

Settings were chosen with SPLITS as train,valid. Features and spoilt pictures stay in
benchmarks/out.
"""

import json
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.judging import OUT, agreement, rows_of, shown
from benchmarks.mishaps import BLEMISHES, RUINS
from caselight.domain.case import Case
from caselight.domain.hashing import file_hash
from caselight.domain.protocol_file import PLAIN, ProtocolSource
from caselight.domain.record import Eye, Record
from caselight.domain.scale import Scale
from caselight.domain.training import TrainOptions
from caselight.grading.folds import patient_folds
from caselight.metrics.intervals import share
from caselight.models.dataset import Dataset
from caselight.models.feature_source import FeatureSource
from caselight.models.training.fit import fit_model
from caselight.models.training.quality import learn_quality
from caselight.store.feature_cache import FeatureCache

_REFERABLE = ("moderate", "severe", "proliferative")
_FOLDS = 5
_SAMPLE = 60
_FROM_ODIR = 600


class Bench:
    """Trains on rows of a set, and reads any file."""

    def __init__(self, data, splits):
        self.data, self.splits, self.files = data, splits, {}
        self.features = FeatureSource(self.files.get, FeatureCache(OUT / "features"))

    def rows(self, name):
        rows = rows_of(self.data / name)
        named = [{"patient": row["image"]} | row for row in rows]
        return [row for row in named if not self.splits or row["split"] in self.splits]

    def image(self, file):
        self.files[image := file_hash(file)] = file
        return image

    def dataset(self, rows, column, protocol):
        cases = [
            Case(
                number,
                self.image(row["file"]),
                row["image"],
                Record(row["patient"], eye=Eye(row["eye"]) if "eye" in row else None),
                grade=row[column] or None,
                other_grades={s.key: row[s.key] for s in protocol.scales[1:] if s.key in row},
            )
            for number, row in enumerate(rows, start=1)
        ]
        return Dataset(cases, protocol)

    def folds(self, rows, column, protocol):
        """Gives a model for each fold, with the rows of the patients that it never saw."""
        dataset = self.dataset(rows, column, protocol)
        labels, groups = [row[column] for row in rows], self.features.groups(dataset.cases)
        for learn, check in patient_folds(np.array(labels), groups, _FOLDS, seed=0):
            part = replace(dataset, cases=[dataset.cases[row] for row in learn])
            yield fit_model(part, TrainOptions(), self.features)[0], [rows[row] for row in check]

    def read(self, model, file, protocol):
        image = model.recall(self.features, self.image(file))
        return model.predict(image, file.name, Record(), protocol)


def judging_by(quality, model):
    return replace(model, predictor=replace(model.predictor, quality=quality))


def altered(file, mishap):
    """Returns the file of a photograph after a mishap, as a camera would have saved it."""
    saved = OUT / "quality" / f"{file.stem}-{mishap.replace(' ', '-')}.jpg"
    if not saved.exists():
        saved.parent.mkdir(parents=True, exist_ok=True)
        picture = Image.open(file)
        picture.draft("RGB", (600, 600))
        random = np.random.default_rng(list(saved.name.encode()))
        pixels = (RUINS | BLEMISHES)[mishap](
            np.asarray(picture.convert("RGB"), np.float32) / 255, random
        )
        Image.fromarray((pixels * 255).round().clip(0, 255).astype(np.uint8)).save(
            saved, quality=92
        )
    return saved


def _share(found, is_hit):
    """`found` holds each row with its reading."""
    return share([is_hit(reading) for _, reading in found], [row["patient"] for row, _ in found])


def _passed(found):
    return _share(found, lambda reading: reading.grade in ("none", "mild"))


def _with_status(found, *statuses):
    return _share(found, lambda reading: reading.status in statuses)


def _refused(found):
    return _with_status(found, "ungradable", "out_of_scope")


def _pictures(bench, rahim):
    """Returns the files to read, by kind, each with the row that it is of."""
    referable = [row for row in rahim if row["retinopathy"] in _REFERABLE]
    healthy = [row for row in rahim if row["retinopathy"] == "none"][: _SAMPLE // 2]
    odir = [row for row in bench.rows("odir") if "cataract" in row["keywords"]]
    unaltered = {
        "good": rahim,
        "good, referable": referable,
        "csdi, severe": [row for row in bench.rows("csdi") if row["grade"] == "severe"],
        "odir, cataract": odir[:_SAMPLE],
        "edd": bench.rows("edd"),
        "medpix": bench.rows("medpix")[:_SAMPLE],
    }
    return {
        **{kind: [(row, row["file"]) for row in rows] for kind, rows in unaltered.items()},
        **{ruin: [(row, altered(row["file"], ruin)) for row in referable] for ruin in RUINS},
        "spoilt, healthy": [(r, altered(r["file"], ruin)) for r in healthy for ruin in RUINS],
        "blemished": [(r, altered(r["file"], each)) for r in healthy for each in BLEMISHES],
    }


def _figures(found):
    spoilt = [each for ruin in RUINS for each in found[ruin]]
    tested = {
        "spoilt": [each for each in spoilt if each[0]["split"] == "test"],
        "good": [each for each in found["good"] if each[0]["split"] == "test"],
    }
    return {
        "spoilt referable eyes passed as none or mild": _passed(spoilt),
        "good photographs refused": _refused(found["good"]),
        "test rows alone: passed": _passed(tested["spoilt"]),
        "test rows alone: refused": _refused(tested["good"]),
        **{f"passed: {ruin}": _passed(found[ruin]) for ruin in RUINS},
        "passed: unspoilt": _passed(found["good, referable"]),
        "spoilt referable eyes refused": _refused(spoilt),
        "spoilt referable eyes referred": _share(spoilt, lambda reading: bool(reading.refer)),
        "spoilt healthy eyes given a referable grade": _share(
            found["spoilt, healthy"], lambda reading: reading.grade in _REFERABLE
        ),
        "blemished photographs refused": _refused(found["blemished"]),
        **{
            f"{kind}: {status}": _with_status(found[kind], status)
            for kind in ("csdi, severe", "odir, cataract", "edd", "medpix")
            for status in ("ungradable", "out_of_scope")
        },
    }


def _judge_from_odir(bench, protocol):
    rows = [row for row in bench.rows("odir") if row["dr_grade"] and row["split"] == "train"]
    dataset = bench.dataset(rows[:_FROM_ODIR], "dr_grade", protocol)
    return learn_quality(dataset, bench.features, bench.features.extractor("dinov2-small"))[0]


def retinopathy(bench):
    """Each of `rahim`'s eyes is read by the model that never saw it; any other, by one of them."""
    protocol, rahim = ProtocolSource("diabetic-eye").protocol(), bench.rows("rahim")
    pictures, foreign = _pictures(bench, rahim), _judge_from_odir(bench, protocol)
    own = {row["file"] for row in rahim}
    found = {}
    for fold, (model, held_out) in enumerate(bench.folds(rahim, "retinopathy", protocol)):
        unseen = {row["file"] for row in held_out}
        models = {
            "with the judge": model,
            "without it": judging_by(None, model),
            "with a judge learnt on odir": judging_by(foreign, model),
        }
        for kind, files in pictures.items():
            for number, (row, file) in enumerate(files):
                if row["file"] in unseen or (row["file"] not in own and number % _FOLDS == fold):
                    image = model.recall(bench.features, bench.image(file))
                    for name, each in models.items():
                        reading = each.predict(image, file.name, Record(), protocol)
                        found.setdefault(name, {}).setdefault(kind, []).append((row, reading))
    return {name: _figures(each) for name, each in found.items()}


def odir_s_own(bench):
    """How often a judge from `odir`, whose graded pictures are often poor, refuses others of it."""
    judge = _judge_from_odir(bench, ProtocolSource("diabetic-eye").protocol())
    rows = [row for row in bench.rows("odir") if row["dr_grade"] and row["split"] != "train"]
    images = (bench.features.recall([judge.extractor], bench.image(row["file"])) for row in rows)
    is_poor = [bool(judge.flaw(image)) for image in images]
    return {"found poor": share(is_poor, [row["patient"] for row in rows])}


def other_library(bench, name, column, protocol):
    """What the judge costs a library whose pictures are all good enough to have been graded."""
    found = {"with the judge": [], "without it": []}
    for model, held_out in bench.folds(bench.rows(name), column, protocol):
        for each, readings in zip((model, judging_by(None, model)), found.values(), strict=True):
            readings += [(row, bench.read(each, row["file"], protocol)) for row in held_out]

    def figures(readings):
        graded = [(row[column], reading.grade) for row, reading in readings if reading.grade]
        return {
            "refused": _refused(readings),
            "agreement on the rest": agreement(protocol.scale, *zip(*graded, strict=True)),
        }

    return {judge: figures(readings) for judge, readings in found.items()}


def _own_names(grades, ordered):
    return replace(ProtocolSource(PLAIN).protocol(), scales=(Scale(tuple(grades), ordered),))


def measured(data_folder, splits=()):
    bench, cataract = Bench(Path(data_folder), splits), ProtocolSource("cataract").protocol()
    libraries = {
        "csdi": ("csdi", "grade", cataract),
        "csdi, with no protocol": ("csdi", "grade", _own_names(cataract.scale.grades, True)),
    }
    for name, column in (("edd", "finding"), ("angiograms", "diagnosis")):
        grades = sorted({row[column] for row in bench.rows(name)})
        libraries[name] = name, column, _own_names(grades, False)
    return {
        "rahim": retinopathy(bench),
        "odir": odir_s_own(bench),
        **{name: other_library(bench, *library) for name, library in libraries.items()},
    }


if __name__ == "__main__":
    chosen = sys.argv[2].split(",") if sys.argv[2:] else ()
    print(json.dumps(shown(measured(sys.argv[1], chosen)), indent=1))
