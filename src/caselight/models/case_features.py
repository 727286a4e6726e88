"""A library's cases as the graders and drafters take them."""

import hashlib
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from caselight.domain.case import Case, patient_groups
from caselight.domain.progress import Progress, silent
from caselight.features.base import Extractor
from caselight.features.tuned import TunedNetwork
from caselight.grading.selection import GradedCases
from caselight.models.damage import DamagedImagesError
from caselight.models.featurize import FeatureTable, UnreadableFilesError, featurize
from caselight.models.training.tune import TuningRecord
from caselight.store.store import Store


def case_features(
    store: Store,
    extractor: Extractor,
    cases: Sequence[Case],
    progress: Progress = silent,
    *,
    grids: bool = False,
) -> FeatureTable:
    files = [store.images.path(case.image) for case in cases]
    try:
        return featurize(extractor, files, store.cache_folder, grids=grids, progress=progress)
    except UnreadableFilesError as error:
        raise DamagedImagesError({file.name for file in error.files}) from error


def joined_vectors(
    store: Store,
    extractors: Sequence[Extractor],
    cases: Sequence[Case],
    progress: Progress = silent,
) -> NDArray[np.float16]:
    parts = [case_features(store, each, cases, progress).vectors for each in extractors]
    return parts[0] if len(parts) == 1 else np.hstack(parts)


def groups_by_picture(cases: Sequence[Case], vectors: NDArray[np.float16]) -> NDArray[np.intp]:
    """By features, not by file: an archive can hold one photograph twice, with two borders."""
    pictures = [hashlib.sha256(row).hexdigest() for row in vectors]
    return np.array(patient_groups([case.record.patient for case in cases], pictures))


def graded_cases(
    store: Store,
    extractors: Sequence[Extractor],
    cases: Sequence[Case],
    grades: tuple[str, ...],
    ordered: bool,
    progress: Progress,
) -> GradedCases:
    vectors = joined_vectors(store, extractors, cases, progress)
    groups = groups_by_picture(cases, vectors)
    networks = [each for each in extractors if isinstance(each, TunedNetwork)]
    tuned_on = [case_id for each in networks for case_id in TuningRecord.of(each).tuned_on]
    seen = groups[np.isin([case.id for case in cases], tuned_on)]
    return GradedCases(
        vectors=vectors,
        labels=np.array([grades.index(str(case.grade)) for case in cases]),
        groups=groups,
        in_use=np.array([not case.retired for case in cases]),
        unseen=~np.isin(groups, seen),
        grades=grades,
        ordered=ordered,
        network_outputs=(1 if ordered else len(grades)) if networks else 0,
    )
