"""What a library would gain from more graded cases, and which of its images to grade next."""

from dataclasses import replace

import numpy as np

from caselight.domain.case import Case
from caselight.domain.scale import MAIN, Scale
from caselight.domain.training import Growth
from caselight.grading.registry import make_head
from caselight.grading.selection import GradedCases, TooFewCasesError, cross_validate
from caselight.grading.usefulness import most_representative_first
from caselight.models.case_index import CaseIndex
from caselight.models.case_sites import applies_to
from caselight.models.damage import despite_damage
from caselight.models.dataset import Dataset
from caselight.models.feature_source import FeatureSource
from caselight.models.model import Model
from caselight.models.training.quality import is_marked
from caselight.models.training.scales import with_priors

_FEWEST_PATIENTS = 40
_ENOUGH_CHECKED = 1000
_PATIENTS_TO_GRADE = 24
_MOST_CANDIDATES = 500


def main_cases(model: Model, dataset: Dataset, features: FeatureSource) -> GradedCases:
    """Returns the data set's cases as the model's main grader takes them."""
    predictor, scale = model.predictor, dataset.protocol.scale_named(MAIN)
    main, arrays = predictor.scales[MAIN], dataset.arrays(features, predictor.extractors[0])
    cases = dataset.labelled(arrays, scale, main.grader.grades, model.manifest.options.seed)
    priors = {main.grader.head.name: main.prior} if main.prior else {}
    tuning = model.tuning if "tuned" in priors else None
    return with_priors(cases, dataset, priors, predictor.extractors, tuning, features)


def growth(model: Model, dataset: Dataset, features: FeatureSource) -> Growth | None:
    """Returns the main scale's score when half of the patients teach, and when all do."""
    main, seed = model.predictor.fitted_main, model.manifest.options.seed
    if main is None:
        return None
    given = zip(dataset.cases, dataset.grades_on(main.scale), strict=True)
    graded = replace(dataset, cases=[case for case, grade in given if grade])
    if len(set(features.groups(graded.in_use))) < _FEWEST_PATIENTS:
        return None
    cases = main_cases(model, graded, features)
    patients = np.random.default_rng(seed).permutation(np.unique(cases.groups[cases.teaching]))
    # A network cannot be tuned again in the time, so the ridge stands in for it.
    name = "starter" if main.grader.head.name == "starter" else "ridge"
    cases = replace(cases, unseen=np.ones(len(cases.labels), bool))

    def score(some: np.ndarray) -> float:
        teaching = replace(cases, in_use=cases.in_use & np.isin(cases.groups, some))
        head = make_head(name, ordered=cases.ordered, random_state=seed)
        return cross_validate(head, teaching, seed, _ENOUGH_CHECKED, repeats=1).score

    try:
        with_half = (score(patients[::2]) + score(patients[1::2])) / 2
    except TooFewCasesError:
        return None
    with_all, count = score(patients), len(patients)
    # Learning curves flatten, so the next doubling is unlikely to gain more than the last did.
    gain = round(with_all, 2) - round(with_half, 2)
    outlook = f"up to {gain:.2f}" if gain >= 0.015 else "little"
    advice = (
        f"From {count // 2} patients to {count}, the {cases.metric} of '{name}' went from "
        f"{with_half:.2f} to {with_all:.2f}. Expect {count} more patients to add {outlook}."
    )
    return Growth(
        patients=count, with_half=round(with_half, 4), with_all=round(with_all, 4), advice=advice
    )


def to_grade_next(model: Model, dataset: Dataset, features: FeatureSource) -> list[int]:
    """Returns the ungraded cases of a few patients who, between them, look like all the rest.

    They are not those that the model is least sure of. Grades are cut, and referrals set, by how
    common each grade is in the library, and a choice of borderline cases would skew that.
    """
    if (scale := dataset.protocol.scale) is None or model.predictor.grader is None:
        return []
    waiting = [case for case in dataset.in_use if _awaits_a_grade(case, scale, dataset)]
    if not (waiting := waiting[-_MOST_CANDIDATES:]):
        return []
    index, _ = despite_damage(waiting, lambda some: CaseIndex.of(some, model.predictor, features))
    by_id = {case.id: case for case in waiting}
    _, patient_of = np.unique(
        features.groups([by_id[id_] for id_ in index.case_ids.tolist()]), return_inverse=True
    )
    members = np.eye(patient_of.max() + 1)[patient_of].T
    first = most_representative_first(
        members @ index.embeddings / members.sum(axis=1, keepdims=True)
    )
    chosen = (index.case_ids[patient_of == each] for each in first[:_PATIENTS_TO_GRADE])
    return [id_ for ids in chosen for id_ in ids.tolist()]


def _awaits_a_grade(case: Case, scale: Scale, dataset: Dataset) -> bool:
    is_settled = case.grade or case.signed or is_marked(case, dataset.protocol)
    return applies_to(scale, case, dataset.protocol) and not is_settled
