"""Diabetic eye screening on `rahim`: one library, five folds by patient, through `evaluate`.

python -m benchmarks.screening DATA_FOLDER [SPLITS]

Settings were chosen with SPLITS as train,valid. The library stays in benchmarks/out.
"""

import json
import sys
from pathlib import Path

import numpy as np

from benchmarks.judging import OUT, shown
from caselight import Library
from caselight.metrics.grades import auc
from caselight.metrics.intervals import bootstrap


def measured(evaluation):
    result = {"headline": evaluation.headline, "eye told": evaluation.predicted_site}
    for level in ("sites", "patients"):
        figures = getattr(evaluation.referral, level)
        result[f"referral, {level}"] = figures.counts | figures.overall
    for key, figures in evaluation.scales.items():
        result[f"{key}, each image alone"] = figures.images.overall
        result[f"{key}, each eye"] = figures.sites.overall
    return shown(result | among_diseased(evaluation.sites))


def among_diseased(sites):
    """How well maculopathy is told where retinopathy alone does not rule it out."""
    sites = [s for s in sites if s.grades["maculopathy"] and s.grades["retinopathy"] != "none"]
    sites = [site for site in sites if site.prediction.grades]
    present = np.array([site.grades["maculopathy"] == "present" for site in sites])
    chances = np.array([s.prediction.grades["maculopathy"].probabilities["present"] for s in sites])
    name = f"maculopathy AUC, in the {len(sites)} eyes with retinopathy"
    patients = [site.visit[0] for site in sites]
    return bootstrap(lambda rows: {name: auc(present[rows], chances[rows])}, patients, seed=0)


def main(data, splits=None, out=OUT):
    library = Library(out / f"screening-{splits or 'all'}")
    library.add(data / "rahim" / "cases.csv", protocol="diabetic-eye", split=splits)
    evaluation = library.evaluate()
    print(json.dumps(measured(evaluation), indent=1))
    return evaluation


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:3])
