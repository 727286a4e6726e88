"""When a library's network is tuned, on which cases, and when the last one is kept."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image
from safetensors.numpy import load_file

from caselight.domain.case import Case, groups_of
from caselight.domain.errors import CaselightError
from caselight.domain.progress import Progress
from caselight.domain.state import State
from caselight.features.dino import NETWORK
from caselight.features.tuned import TunedNetwork, load_tuned_network
from caselight.features.weights import find_weights
from caselight.features.workers import in_threads
from caselight.grading.folds import patient_folds
from caselight.images.decode import decode, read_file
from caselight.models.damage import DamagedImagesError
from caselight.models.model import weights_folder
from caselight.store.store import Store

WORTH_TUNING = 1200
"""With fewer graded cases than this, `auto` keeps to frozen features."""
_HELD_OUT_FOLDS = 5
_MUCH_CHANGE = 0.25


@dataclass(frozen=True)
class TuningRecord:
    """What a network was tuned on. Its state's facts hold this beside its shape."""

    grades: list[str]
    tuned_on: list[int]
    grade_then: dict[str, str]
    """By case id, for the held-out cases too."""

    @classmethod
    def of(cls, network: TunedNetwork) -> "TuningRecord":
        return cls(**network.state.metadata["record"])


def network_to_keep(
    store: Store, cases: Sequence[Case], grades: Sequence[str], ordered: bool
) -> TunedNetwork | None:
    """The latest network, unless the grades differ or a quarter of the cases is new or regraded.

    Pruning is no such change: a network is no larger for the cases that it has seen.
    """
    tuned = [info for info in store.models.all() if info.summary.get("network")]
    if not tuned:
        return None
    try:
        state = store.models.load(tuned[-1].number).part("network")
    except CaselightError:  # damaged, and training is the cure
        return None
    network = load_tuned_network(state, weights_folder(store))
    record = TuningRecord.of(network)
    changed = sum(
        record.grade_then.get(str(case.id)) != case.grade for case in cases if not case.retired
    )
    same_task = record.grades == list(grades) and state.metadata["ordered"] == ordered
    return network if same_task and changed < _MUCH_CHANGE * len(record.grade_then) else None


def tune_network(
    store: Store,
    cases: Sequence[Case],
    grades: Sequence[str],
    ordered: bool,
    seed: int,
    progress: Progress,
) -> TunedNetwork:
    """A fifth of the patients is held out, to compare and calibrate the graders on."""
    from caselight.features.tuning import Schedule, TrainingSet, tune

    if damaged := {case.image for case in cases if not store.images.is_whole(case.image)}:
        raise DamagedImagesError(damaged)
    labels = np.array([grades.index(str(case.grade)) for case in cases])
    learn, _ = patient_folds(labels, np.array(groups_of(cases)), _HELD_OUT_FOLDS, seed)[0]
    rows = [row for row in learn if not cases[row].retired]
    schedule = Schedule()

    def picture(lesson: int) -> Image.Image:
        file = store.images.path(cases[rows[lesson]].image)
        return decode(read_file(file), schedule.side * 3 // 2)

    pretrained = find_weights(NETWORK, weights_folder(store))
    training_set = TrainingSet(picture, labels[rows], len(grades), ordered, in_threads)
    weights = tune(load_file(pretrained.path), training_set, schedule, seed, progress)
    record = TuningRecord(
        list(grades), [cases[row].id for row in rows], {str(c.id): str(c.grade) for c in cases}
    )
    shape = {"side": schedule.side, "depth": schedule.depth, "ordered": ordered}
    halved = {name: array.astype(np.float16) for name, array in weights.items()}
    return TunedNetwork(pretrained, State({**shape, "record": vars(record)}, halved))
