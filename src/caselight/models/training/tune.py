"""When a library's network is tuned, on which cases, and when the last one is kept."""

from collections.abc import Callable, Sequence

import numpy as np
from PIL import Image
from safetensors.numpy import load_file

from caselight.domain.case import Case
from caselight.domain.errors import CaselightError
from caselight.domain.extras import is_installed, require
from caselight.domain.hashing import file_hash
from caselight.domain.state import State
from caselight.domain.training import TrainOptions
from caselight.features.dino import NETWORK
from caselight.features.tuned import TunedNetwork
from caselight.features.weights import find_weights
from caselight.features.workers import in_threads
from caselight.grading.folds import patient_folds
from caselight.images.decode import decode, read_file
from caselight.models.damage import DamagedImagesError
from caselight.models.feature_source import FeatureSource
from caselight.models.manifest import TuningRecord
from caselight.models.model import Tuning

WORTH_TUNING = 1200
"""With fewer graded cases than this, `auto` keeps to frozen features."""
_HELD_OUT_FOLDS = 5
_FEWEST_PATIENTS = 20
_MUCH_CHANGE = 0.25


def is_worth_tuning(cases: Sequence[Case], options: TrainOptions) -> bool:
    graded = sum(bool(case.grade and not case.retired) for case in cases)
    return options.grader == options.features == "auto" and graded >= WORTH_TUNING


def tuning_for(
    cases: Sequence[Case],
    grades: Sequence[str],
    ordered: bool,
    options: TrainOptions,
    features: FeatureSource,
    earlier: Callable[[], Tuning | None],
) -> tuple[Tuning | None, bool]:
    """Returns the network that this training uses, if any, and whether it is an earlier one."""
    is_asked = options.grader == "tuned"
    if not (is_asked or options.grader == options.features == "auto"):
        return None, False
    if (kept := earlier()) and _still_fits(kept, cases, grades, ordered):
        return kept, True
    if is_asked or (is_worth_tuning(cases, options) and is_installed("torch")):
        return _tune(cases, grades, ordered, options.seed, features), False
    return None, False


def _still_fits(
    tuning: Tuning, cases: Sequence[Case], grades: Sequence[str], ordered: bool
) -> bool:
    """Tells whether the grades are the same, and under a quarter of the cases has changed.

    Pruning is no such change: tuning again without the pruned cases would gain nothing.
    """
    then = tuning.record.grade_then
    changed = sum(then.get(case.id) != case.grade for case in cases if not case.retired)
    changed += len(set(tuning.record.tuned_on) - {case.id for case in cases})
    task = tuning.record.grades, tuning.network.state.metadata["ordered"]
    return task == (list(grades), ordered) and changed < _MUCH_CHANGE * len(then)


def _tune(
    cases: Sequence[Case], grades: Sequence[str], ordered: bool, seed: int, features: FeatureSource
) -> Tuning:
    # A fifth of the patients is held out, to compare and calibrate the graders on.
    require("torch", "Tuning a network")
    from caselight.features.tuning import Schedule, TrainingSet, tune

    if len(set(groups := features.groups(cases))) < _FEWEST_PATIENTS:
        raise CaselightError(f"Tuning takes at least {_FEWEST_PATIENTS} patients. Add more.")
    files = {case.image: features.file_of(case.image) for case in cases}
    if damaged := {i for i, file in files.items() if not file.is_file() or file_hash(file) != i}:
        raise DamagedImagesError(damaged)
    labels = np.array([grades.index(str(case.grade)) for case in cases])
    learn, _ = patient_folds(labels, groups, _HELD_OUT_FOLDS, seed)[0]
    rows = [row for row in learn if not cases[row].retired]
    schedule = Schedule()

    def picture(number: int) -> Image.Image:
        return decode(read_file(files[cases[rows[number]].image]), schedule.side * 3 // 2)

    pretrained = find_weights(NETWORK, features.weights_folder)
    training_set = TrainingSet(picture, labels[rows], len(grades), ordered, in_threads)
    weights = tune(load_file(pretrained.path), training_set, schedule, seed, features.progress)
    shape = {"side": schedule.side, "depth": schedule.depth, "ordered": ordered}
    halved = {name: array.astype(np.float16) for name, array in weights.items()}
    tuned_on, grade_then = [cases[row].id for row in rows], {c.id: str(c.grade) for c in cases}
    network = TunedNetwork(pretrained, State(shape, halved))
    return Tuning(network, TuningRecord(list(grades), tuned_on, grade_then))
