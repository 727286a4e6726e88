"""Learning to tell the eye or the organ, where the cases say which they show."""

from collections import Counter
from dataclasses import replace

import numpy as np

from caselight.domain.training import TellingSummary
from caselight.features.base import Extractor
from caselight.grading.registry import make_head
from caselight.grading.selection import GradedCases, Trial, fit_checked
from caselight.models.dataset import Dataset
from caselight.models.feature_source import FeatureSource
from caselight.models.site_teller import SiteTeller

_MOST_CASES = 2000
_FEWEST_PATIENTS = 15
"""Of each site that is to be told."""
_SURE = (0.9, 0.95, 0.98, 0.99, 0.995)
_MOST_WRONG = 0.01
_LEAST_TOLD = 0.5


def learn_sites(
    dataset: Dataset, features: FeatureSource, extractor: Extractor, seed: int
) -> tuple[SiteTeller | None, TellingSummary | None]:
    """Returns a teller, if on held-out patients it is right 99 times in 100 where it is sure."""
    organs = dataset.protocol.organs
    named = [
        (case, str(name))
        for case in dataset.in_use
        if (name := case.organ if organs else case.record.eye) and (not organs or name in organs)
    ]
    chosen = np.sort(np.random.default_rng(seed).permutation(len(named))[:_MOST_CASES])
    cases, names = [named[row][0] for row in chosen], [named[row][1] for row in chosen]
    arrays = replace(dataset, cases=cases).arrays(features, extractor)
    patients = Counter(name for name, _ in set(zip(names, arrays.groups, strict=True)))
    if sum(count >= _FEWEST_PATIENTS for count in patients.values()) < 2:
        return None, None
    sites = tuple(sorted(patients))
    arrays = replace(arrays, labels=np.array([*map(sites.index, names)]), grades=sites)
    # A vector that is averaged with the mirror image's has lost the side, which the other keeps.
    inputs = {
        "scope_embedding": features.table(extractor, cases).scope_embeddings,
        "vector": arrays.inputs[0],
    }
    found = []
    for reads, values in inputs.items():
        head = make_head("ridge", random_state=seed)
        grader, trial = fit_checked(head, replace(arrays, inputs=[values]), seed)
        sure_from, told, wrong = _when_sure(trial, arrays)
        found.append((told - wrong, SiteTeller(grader, reads, sure_from), told, wrong))
    _, teller, told, wrong = max(found, key=lambda each: each[0])
    summary = TellingSummary(
        of="organ" if organs else "eye", cases=len(cases), told=told, wrong=wrong
    )
    return teller if told else None, summary


def _when_sure(trial: Trial, cases: GradedCases) -> tuple[dict[str, float], int, int]:
    """Returns by site the probability that is sure, and how many are then told, and wrongly."""
    chances, truth = trial.probabilities()[trial.rows], cases.labels[trial.rows]
    sure_from, all_told, all_wrong = {}, 0, 0
    for label, site in enumerate(cases.grades):
        fewest = max(_FEWEST_PATIENTS, _LEAST_TOLD * (truth == label).sum())
        for sure in _SURE:
            is_told = chances[:, label] >= sure
            told, wrong = int(is_told.sum()), int((truth[is_told] != label).sum())
            if told >= fewest and wrong <= _MOST_WRONG * told:
                sure_from[site], all_told, all_wrong = sure, all_told + told, all_wrong + wrong
                break
    return sure_from, all_told, all_wrong
