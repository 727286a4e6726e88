"""Pruning and the audit, on copies of a trained library."""

import shutil
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from benchmarks.judging import OUT, agreement, features_of
from caselight import Library
from caselight.clinic.curation.prune import Pruning
from caselight.domain.scale import MAIN
from caselight.metrics.intervals import bootstrap, share
from caselight.models.registry import load_model
from caselight.store.store import Store

_PLANTED_SHARE = 0.03
_RANDOM_QUARTERS = 3


@contextmanager
def _copy_of(store):
    with tempfile.TemporaryDirectory(dir=OUT) as folder:
        shutil.copytree(store.folder, Path(folder, "library"))
        with closing(Store(Path(folder, "library"))) as copy:
            with copy.read() as db:
                graded = [case for case in db.cases.all() if case.grade]
            yield copy, graded


def planted_errors(store):
    """Move some grades by two steps, and look for them in the top tenth of the audit's list."""
    rng = np.random.default_rng(0)
    with _copy_of(store) as (copy, graded):
        grades = copy.scale.grades
        planted = rng.choice(graded, round(_PLANTED_SHARE * len(graded)), replace=False)
        with copy.write() as db:
            for case in planted:
                rank = grades.index(case.grade)
                wrong = rng.choice([r for r in (rank - 2, rank + 2) if 0 <= r < len(grades)])
                db.cases.change(case.id, grade=grades[wrong])
        findings = Library(copy.folder).audit(every_grade=True)
    listed = [finding.cases[0] for finding in findings if finding.kind == "doubtful_grade"]
    found = np.isin([case.id for case in planted], listed[: len(listed) // 10])
    others = [finding.kind for finding in findings if finding.kind != "doubtful_grade"]
    return {
        "planted": len(planted),
        "in the top tenth": share(found, [case.record.patient for case in planted]),
        **{kind: others.count(kind) for kind in sorted(set(others))},
    }


def pruning(store, rows, column):
    """A quarter by usefulness against the whole and against random quarters, after a new train."""
    defaults = {
        "tuned": {"grader": "tuned"},
        "frozen": {"grader": "ridge", "features": "dinov2-small"},
    }
    return {name: _pruned(store, options, rows, column) for name, options in defaults.items()}


def _pruned(store, options, rows, column):
    truths = np.array([row[column] for row in rows])

    def grades_after(copy, retire):
        library = Library(copy.folder)
        library.apply_pruning(Pruning(retire, [], ""))
        library.train(**options)
        library.undo_pruning()
        predictor = load_model(copy).predictor
        vectors = {each.key: features_of(each, rows).vectors for each in predictor.extractors}
        each_image = zip(*predictor.inputs(predictor.scales[MAIN], vectors), strict=True)
        inputs = ([vector[None] for vector in each] for each in each_image)
        return np.array([predictor.grader.predict(v, predictor.scale).grade for v in inputs])

    with _copy_of(store) as (copy, graded):
        whole = grades_after(copy, [])
        retire = Library(copy.folder).prune(0.25).retire
        pruned = grades_after(copy, retire)
        ids = [case.id for case in graded]
        at_random = [
            grades_after(copy, np.random.default_rng(seed).permutation(ids)[: len(retire)].tolist())
            for seed in range(_RANDOM_QUARTERS)
        ]
        scale = copy.scale

    def score(some):
        full, kept, *others = (
            agreement(scale, truths[some], g[some]) for g in (whole, pruned, *at_random)
        )
        return {
            "whole": full,
            "pruned": kept,
            "random": np.mean(others),
            "pruned - whole": kept - full,
            "pruned - random": kept - np.mean(others),
        }

    return bootstrap(score, [row["patient"] for row in rows], seed=0, resamples=500)
