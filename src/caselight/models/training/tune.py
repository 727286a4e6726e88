"""When a library's network is tuned, on which cases, and when the last one is kept."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from PIL import Image
from safetensors.numpy import load_file

from caselight.domain.case import Case
from caselight.domain.errors import CaselightError
from caselight.domain.extras import is_installed, require
from caselight.domain.scale import MAIN
from caselight.domain.state import State
from caselight.domain.training import TrainOptions
from caselight.features.base import SHARED_DECODED_SIDE
from caselight.features.dino import NETWORK
from caselight.features.tuned import Task, TunedNetwork
from caselight.features.weights import find_weights
from caselight.grading.base import Labels, Matrix
from caselight.grading.folds import patient_folds
from caselight.grading.selection import GradedCases
from caselight.images.decode import decode, read_file
from caselight.metrics.grades import NO_GRADE
from caselight.models.damage import DamagedImagesError
from caselight.models.dataset import Dataset
from caselight.models.feature_source import FeatureSource
from caselight.models.finding_labels import FindingLabels
from caselight.models.manifest import TuningRecord
from caselight.models.training.checkpoint import Checkpoint, Plan
from caselight.models.tuning import Tuning, task_of
from caselight.store.files import has_hash

WORTH_TUNING = 1200
"""With fewer graded cases than this, `auto` keeps to frozen features."""
_HELD_OUT_FOLDS = 5
_FEWEST_PATIENTS = 20
_MUCH_CHANGE = 0.25
_SIZED = 50
_STEPS_BETWEEN_CHECKPOINTS = 100
_LEAST_SHARE_OF_A_SCALE = 0.25
_FEWEST_OF_A_FINDING = 20
"""Only held-out patients can calibrate the network, so a rarer finding is left to the ridge."""


def is_worth_tuning(cases: Sequence[Case], options: TrainOptions) -> bool:
    graded = sum(bool(case.grade and not case.retired) for case in cases)
    return options.grader == options.features == "auto" and graded >= WORTH_TUNING


@dataclass(frozen=True)
class Earlier:
    """What a library's last trainings left. A study has none, since its folds must stay apart."""

    tuning: Callable[[], Tuning | None] = lambda: None
    checkpoint: Checkpoint | None = None


@dataclass(frozen=True)
class Lessons:
    """All that a network can be taught, with a row for each of the data set's cases."""

    dataset: Dataset
    scales: Mapping[str, GradedCases]
    """By slot. Their rows are those of `dataset.graded()`."""
    findings: FindingLabels

    def labels(self, slot: str) -> Labels:
        graded = (case.id for case in self.dataset.graded().cases)
        by_id = dict(zip(graded, self.scales[slot].labels, strict=True))
        return np.array([by_id.get(case.id, NO_GRADE) for case in self.dataset.cases])

    def descriptions(self) -> dict[int, str]:
        """Returns by case id a text that changes with its grades and findings, if it has any."""
        return {
            case.id: "; ".join(said)
            for case, present in zip(self.dataset.cases, self.findings.present, strict=True)
            if (
                said := [*filter(None, [case.grade, *case.other_grades.values()]), *sorted(present)]
            )
        }


def tuning_for(
    lessons: Lessons,
    options: TrainOptions,
    features: FeatureSource,
    earlier: Earlier,
) -> tuple[Tuning | None, bool]:
    """Returns the network that this training uses, if any, and whether it is an earlier one."""
    is_asked = options.grader == "tuned"
    if MAIN not in lessons.scales or not (is_asked or options.grader == options.features == "auto"):
        return None, False
    if (kept := earlier.tuning()) and _still_fits(kept.record, kept.network.tasks, lessons):
        return kept, True
    if is_asked or (is_worth_tuning(lessons.dataset.cases, options) and is_installed("torch")):
        return _tune(lessons, options.seed, features, earlier.checkpoint), False
    return None, False


def _still_fits(record: TuningRecord, tasks: Sequence[Task], lessons: Lessons) -> bool:
    """Tells whether the main grades are the same, and under a quarter of the cases has changed.

    Pruning is no such change: tuning again without the pruned cases would gain nothing.
    """
    then, now = record.said_then, lessons.descriptions()
    changed = sum(then.get(case.id) != now.get(case.id) for case in lessons.dataset.in_use)
    changed += len(set(record.tuned_on) - {case.id for case in lessons.dataset.cases})
    knows_main = task_of(record, tasks, MAIN, lessons.scales[MAIN]) is not None
    return knows_main and changed < _MUCH_CHANGE * len(then)


def _tune(
    lessons: Lessons, seed: int, features: FeatureSource, checkpoint: Checkpoint | None
) -> Tuning:
    require("torch", "Tuning a network")
    from caselight.features.tuning import Schedule, TrainingSet, Tuner

    schedule, starter = Schedule(), lessons.dataset.starter
    settings = asdict(schedule) | {"seed": seed, "starter": starter and starter.mark}
    stopped = checkpoint.load() if checkpoint else None
    if stopped and not _can_go_on(stopped[0], settings, lessons):
        stopped = None
    plan = (
        stopped[0] if stopped else _plan(lessons, features.groups(lessons.dataset.cases), settings)
    )
    by_id = {case.id: case.image for case in lessons.dataset.cases}
    images = [by_id[case] for case in plan.record.tuned_on]
    files = {image: features.file_of(image) for image in images}
    if damaged := {i for i, file in files.items() if not has_hash(file, i)}:
        raise DamagedImagesError(damaged)

    def picture(number: int) -> Image.Image:
        return decode(read_file(files[images[number]]), SHARED_DECODED_SIDE)

    pretrained = find_weights(NETWORK, features.weights_folder)
    shape = {"side": schedule.side, "depth": schedule.depth}
    start = load_file(pretrained.path) | _starters_blocks(lessons.dataset, shape)
    tuner = Tuner(start, TrainingSet(picture, plan.tasks, plan.targets, plan.sizes), schedule, seed)
    if stopped:
        tuner.resume(stopped[1])
    with closing(tuner.run()) as steps:
        for done in steps:
            if checkpoint and (done % _STEPS_BETWEEN_CHECKPOINTS == 0 or done == tuner.steps):
                checkpoint.save(plan, tuner.state())
            features.progress("Tuning the network", done, tuner.steps)
    halved = {name: array.astype(np.float16) for name, array in tuner.weights().items()}
    sides = [min(picture(n).size) for n in range(0, len(images), len(images) // _SIZED + 1)]
    detail = min(int(np.quantile(sides, 0.9)), schedule.side)
    about = {"tasks": plan.tasks, "detail": detail, "evened": True}
    return Tuning(TunedNetwork(pretrained, State(shape | about, halved)), plan.record)


def _can_go_on(plan: Plan, settings: Mapping[str, Any], lessons: Lessons) -> bool:
    """A stopped tuning goes on if its network would be kept, and its cases are as they were."""
    then, now = plan.record.said_then, lessons.descriptions()
    same = {case.id for case in lessons.dataset.in_use if then.get(case.id) == now.get(case.id)}
    has_cases = same.issuperset(plan.record.tuned_on)
    return plan.settings == settings and has_cases and _still_fits(plan.record, plan.tasks, lessons)


def _plan(lessons: Lessons, groups: Labels, settings: dict[str, Any]) -> Plan:
    # A fifth of the patients is held out, to compare and calibrate the graders on.
    cases, main = lessons.dataset.cases, lessons.labels(MAIN)
    if len(set(groups[main != NO_GRADE])) < _FEWEST_PATIENTS:
        raise CaselightError(f"Tuning takes at least {_FEWEST_PATIENTS} patients. Add more.")
    slots, findings, tasks, targets, sizes = _tasks(lessons, groups)
    taught = np.flatnonzero(~np.isnan(targets).all(axis=1))
    strata = sizes * len(cases) + main
    learn, _ = patient_folds(strata[taught], groups[taught], _HELD_OUT_FOLDS, settings["seed"])[0]
    rows = [row for row in taught[learn] if not cases[row].retired]
    grades = {slot: list(lessons.scales[slot].grades) for slot in slots}
    record = TuningRecord(grades, findings, [cases[row].id for row in rows], lessons.descriptions())
    return Plan(settings, record, tasks, targets[rows], sizes[rows])


def _tasks(
    lessons: Lessons, groups: Labels
) -> tuple[list[str], list[str], list[Task], Matrix, Labels]:
    """Returns the slots, findings, tasks and targets, and the size of each case's rarest class."""
    labels = {slot: lessons.labels(slot) for slot in lessons.scales}
    fewest = _LEAST_SHARE_OF_A_SCALE * (labels[MAIN] != NO_GRADE).sum()
    slots = [slot for slot, its in labels.items() if (its != NO_GRADE).sum() >= fewest]
    tasks, targets, classes = [], [], []
    for slot in slots:
        scale, its = lessons.scales[slot], labels[slot][:, None]
        grades = np.arange(len(scale.grades))
        wanted = its > grades[:-1] if scale.ordered else its == grades
        tasks.append(Task("ordered" if scale.ordered else "unordered", wanted.shape[1]))
        targets.append(np.where(its == NO_GRADE, np.nan, wanted))
        classes.append(its == grades)
    table = lessons.findings.table
    common = [
        n for n, its in enumerate(table.T) if len(set(groups[its == 1])) >= _FEWEST_OF_A_FINDING
    ]
    if common:
        tasks.append(Task("findings", len(common)))
        targets.append(table[:, common])
        classes.append(table[:, common] == 1)
    members = np.hstack(classes)
    sizes = np.where(members, members.sum(axis=0), len(members)).min(axis=1)
    return slots, [lessons.findings.names[n] for n in common], tasks, np.hstack(targets), sizes


def _starters_blocks(dataset: Dataset, shape: Mapping[str, int]) -> dict[str, Matrix]:
    """Returns the blocks that the library's starter has tuned already, to go on from."""
    for each in dataset.starter.predictor.extractors if dataset.starter else ():
        if isinstance(each, TunedNetwork) and shape.items() <= each.state.metadata.items():
            arrays = each.state.arrays.items()
            return {k: v.astype(np.float32) for k, v in arrays if k.startswith("blocks.")}
    return {}
