"""Pruning and the audit, on copies of a trained library."""

import shutil
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from benchmarks.judging import OUT, agreement
from caselight.clinic.curation.audit import audit
from caselight.clinic.curation.prune import Pruning, apply_pruning, plan_pruning, undo_pruning
from caselight.metrics.intervals import bootstrap, share
from caselight.models.featurize import featurize
from caselight.models.model import TrainOptions, load_model
from caselight.models.training.train import train
from caselight.store.cases import change_case, list_cases
from caselight.store.store import Store

_PLANTED_SHARE = 0.03
_RANDOM_QUARTERS = 3


@contextmanager
def _copy_of(store):
    with tempfile.TemporaryDirectory(dir=OUT) as folder:
        shutil.copytree(store.folder, Path(folder, "library"))
        with closing(Store(Path(folder, "library"))) as copy:
            with copy.database.read() as db:
                graded = [case for case in list_cases(db) if case.grade]
            yield copy, graded


def planted_errors(store):
    """Move some grades by two steps, and look for them in the top tenth of the audit's list."""
    rng = np.random.default_rng(0)
    with _copy_of(store) as (copy, graded):
        grades = copy.scale.grades
        planted = rng.choice(graded, round(_PLANTED_SHARE * len(graded)), replace=False)
        with copy.database.write() as db:
            for case in planted:
                rank = grades.index(case.grade)
                wrong = rng.choice([r for r in (rank - 2, rank + 2) if 0 <= r < len(grades)])
                change_case(db, case.id, "benchmark", grade=grades[wrong])
        findings = audit(copy, least_doubt=0)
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
    defaults = {"tuned": TrainOptions("tuned"), "frozen": TrainOptions("ridge", "dinov2-small")}
    return {name: _pruned(store, options, rows, column) for name, options in defaults.items()}


def _pruned(store, options, rows, column):
    truths = np.array([row[column] for row in rows])
    files = [row["file"] for row in rows]

    def grades_after(copy, retire):
        apply_pruning(copy, Pruning(retire, [], ""), "benchmark")
        train(copy, options)
        undo_pruning(copy, "benchmark")
        model = load_model(copy)
        parts = [featurize(e, files, OUT / "features").vectors for e in model.grading_extractors]
        return np.array([model.grader.opinion(v, model.scale).grade for v in np.hstack(parts)])

    with _copy_of(store) as (copy, graded):
        whole = grades_after(copy, [])
        retire = plan_pruning(copy, 0.25).retire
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
