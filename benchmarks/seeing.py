"""What the default model sees: grades, starters, findings, quality and lesions, with intervals.

python -m benchmarks.seeing DATA_FOLDER [PART ...]

The parts are odir, starter, small, quality and spots. The libraries stay in benchmarks/out, so
a second run tunes nothing. The first takes about an hour on two cores.
"""

import sys
import time
from collections import Counter
from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks import lesions, quality
from benchmarks.judging import ODIR_SCALES, OUT, agreement, figures
from caselight import Library
from caselight.domain.training import TrainOptions
from caselight.grading.folds import patient_folds
from caselight.metrics.intervals import Figure, bootstrap, share
from caselight.models.dataset import Dataset
from caselight.models.feature_source import FeatureSource
from caselight.models.reading.reader import Reader
from caselight.models.registry import load_model
from caselight.models.starter_file import read_starter
from caselight.models.training.fit import fit_model
from caselight.store.feature_cache import FeatureCache
from caselight.studies.evaluate.answers import Answer, site_answers
from caselight.studies.held_out import read_held_out

ODIR, STARTER = OUT / "seeing-odir", OUT / "seeing-odir.starter"
FINDINGS = {
    "cataract": "cataract",
    "drusen": "drusen",
    "dry age-related macular degeneration": "dry age-related macular degeneration",
    "epiretinal membrane": "epiretinal membrane",
    "glaucoma": "glaucoma",
    "hypertensive retinopathy": "hypertensive retinopathy",
    "myelinated nerve fibres": "myelinated nerve fibers",
    "myopic degeneration": "pathological myopia",
    "vitreous syneresis": "vitreous degeneration",
}
"""Those with 50 images or more, each with the words that a keyword of `odir` has for it."""


def odir_library(data):
    library = Library(ODIR)
    table = data / "odir" / "cases.csv"
    library.add(table, split="train,valid", **ODIR_SCALES)
    if not library.models():
        started = time.process_time()
        library.train()
        print(f"Training on odir took {(time.process_time() - started) / 60:.0f} CPU minutes.")
    return library


def odir(data):
    """One library learns from the train and valid rows, and reads the test rows' images."""
    with odir_library(data).opened() as store:
        model, protocol = load_model(store), store.protocol
    bench = quality.Bench(data, ["test"])
    rows = [row | {"maculopathy": ""} for row in bench.rows("odir")]
    cases = bench.dataset(rows, "dr_grade", protocol).cases
    for title, its_model in (("", model), (", refusing none", quality.judging_by(None, model))):
        readings = list(read_held_out(its_model, cases, protocol, bench.features))
        answers = [
            Answer(c, Path(), c.record.patient, r) for c, r in zip(cases, readings, strict=True)
        ]
        sites = site_answers(answers, model.predictor, protocol)
        for scale in (protocol.scale, protocol.scale_named("diagnosis")):
            yield from _by_site(f"`odir` {scale.key}{title}", scale, sites)
        yield from findings(
            title, [(row, r) for row, r in zip(rows, readings, strict=True) if r.grade]
        )


def findings(title, read):
    """The truth is a search of the keywords, and shares nothing with the product's reader."""
    patients = _patients(row for row, _ in read)
    truth = np.array([[_has(row, words) for words in FINDINGS.values()] for row, _ in read])
    chances = np.array([[r.finding_probabilities[name] for name in FINDINGS] for _, r in read])

    def scores(rows):
        pairs = zip(FINDINGS, truth[rows].T, chances[rows].T, strict=True)
        areas = {
            f"  {name}": roc_auc_score(has, p) if has.any() else None for name, has, p in pairs
        }
        return {
            f"`odir` findings{title}, mean AUC": np.mean([*filter(None, areas.values())]),
            **areas,
        }

    yield from bootstrap(scores, patients, seed=0, resamples=300).items()
    of_each = np.repeat(patients, len(FINDINGS)).reshape(truth.shape)
    for low, high in ((0, 0.05), (0.05, 0.2), (0.2, 0.5), (0.5, 0.8), (0.8, 1.01)):
        some = (low <= chances) & (chances < high)
        what = f"  there, of {some.sum()} with a mean probability of {chances[some].mean():.3f}"
        yield what, share(truth[some], of_each[some])
    for what, is_counted in {
        "normal eyes": lambda row: row["keywords"] == "normal fundus",
        "eyes with macular degeneration": lambda row: _has(row, "macular degeneration"),
        "those with the wet kind": lambda row: _has(row, "wet age-related"),
    }.items():
        its = [(row, reading) for row, reading in read if is_counted(row)]
        offered = ["normal fundus" in reading.suggested_keywords for _, reading in its]
        yield (
            f'Offered "normal fundus": {what} ({len(its)})',
            share(offered, _patients(r for r, _ in its)),
        )


def starter(data):
    if not STARTER.exists():
        odir_library(data).export_starter(STARTER, origin="ODIR-5K", licence="for measuring only")
    library, theirs = (
        _library(data, "rahim", protocol="diabetic-eye"),
        read_starter(STARTER).starter,
    )
    for title, its_starter, patients in (
        ("alone", None, None),
        ("alone, with 50 patients", None, 50),
        ("from the starter", theirs, None),
        ("from the starter, with 50 patients", theirs, 50),
        ("from the starter, with 25 patients", theirs, 25),
        ("from the starter, with no cases", theirs, 0),
    ):
        yield from five_folds(f"`rahim` {title}", library, its_starter, patients, referral=True)


def small(data):
    for name, options in {
        "edd": {"grade_from": "finding"},
        "csdi": {"scale": "cataract"},
        "angiograms": {"grade_from": "diagnosis"},
    }.items():
        yield from five_folds(f"`{name}`", _library(data, name, **options), repeats=2)


def five_folds(title, library, starter=None, patients=None, repeats=1, referral=False):
    """Scores each image, or with `referral` each eye. Each fold makes every choice again."""
    with library.opened() as store:
        dataset = Dataset.of_library(store)
        features = FeatureSource(store.images.path, FeatureCache(OUT / "features"))
        cases = [replace(case, report=None, keywords=()) for case in dataset.cases if case.grade]
        protocol, groups, sites, chosen = dataset.protocol, features.groups(cases), [], Counter()
        labels = np.array([case.grade for case in cases])
        for repeat in range(repeats):
            for fold, (learn, check) in enumerate(patient_folds(labels, groups, 5, repeat)):
                some = np.random.default_rng(fold).permutation(np.unique(groups[learn]))[:patients]
                taught = [cases[row] for row in learn if groups[row] in some]
                learnt = replace(dataset, cases=taught, starter=starter)
                model, summary = fit_model(learnt, TrainOptions(), features)
                chosen[summary["grading"]["chosen"] if summary["grading"] else "unchecked"] += 1
                readings = read_held_out(model, [cases[row] for row in check], protocol, features)
                pairs = zip(check, readings, strict=True)
                answers = [Answer(cases[row], Path(), groups[row], r) for row, r in pairs]
                for some in [answers] if referral else [[each] for each in answers]:
                    sites += site_answers(some, model.predictor, protocol)
    graders = ", ".join(f"{count} × `{name}`" for name, count in chosen.most_common())
    yield from _by_site(f"{title} ({graders})", protocol.scale, sites)
    read = [site for site in sites if site.prediction.grades]
    for name, need in (("sensitivity", True), ("specificity", False)) if referral else ():
        its = [site for site in read if site.needs_referral == need]
        right = [bool(site.prediction.refer) == need for site in its]
        yield f"  referral's {name}", share(right, [site.visit[0] for site in its])


def poor_pictures(data):
    yield from _flat("`rahim`", quality.retinopathy(quality.Bench(data, ())))


def spots(data):
    with odir_library(data).opened() as store:
        reader = Reader(store, load_model(store))
        yield from _flat("`idrid`", lesions.on_lesions(reader, lesions.marked_eyes(data)))


PARTS = {"odir": odir, "starter": starter, "small": small, "quality": poor_pictures, "spots": spots}


def _flat(title, found):
    if isinstance(found, dict):
        yield from (row for name, its in found.items() for row in _flat(f"{title}, {name}", its))
    elif isinstance(found, Figure):
        yield title, found


def _library(data, name, **options):
    library = Library(OUT / f"seeing-{name}")
    library.add(data / name / "cases.csv", **options)
    return library


def _by_site(title, scale, sites):
    """Gives weighted kappa, or balanced accuracy where there is no order, and the share refused."""
    known = [site for site in sites if site.grades[scale.key]]
    patients = np.array([site.visit[0] for site in known])
    is_read = np.array([bool(site.prediction.grades) for site in known])
    read = list(compress(known, is_read))
    truths = np.array([site.grades[scale.key] for site in read])
    given = np.array([site.prediction.grades[scale.key].grade for site in read])

    def score(rows):
        return {title: agreement(scale, truths[rows], given[rows])}

    yield from bootstrap(score, patients[is_read], seed=0, resamples=500).items()
    yield "  refused", share(~is_read, patients)
    doubt = figures(
        scale, truths, [site.prediction.grades[scale.key] for site in read], patients[is_read]
    )
    for name in ("calibration error", "coverage", "plausible grades"):
        yield f"  {name}", doubt[name]


def _has(row, words):
    keywords = row["keywords"].replace("，", ",").split(",")
    return any(words in keyword and "suspected" not in keyword for keyword in keywords)


def _patients(rows):
    return [row["patient"] for row in rows]


def main(data, parts):
    print("| Work | Figure (95% interval by patient) |\n| --- | --- |")
    for part in parts or PARTS:
        for title, found in PARTS[part](data):
            if isinstance(found, Figure):
                found = f"{found.value:.3f} ({found.low:.3f} to {found.high:.3f})"
            print(f"| {title} | {found} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
