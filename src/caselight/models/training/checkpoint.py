"""How far a network's tuning has come, so that a training that was stopped can go on."""

import io
from dataclasses import dataclass
from typing import Any
from zipfile import BadZipFile

import numpy as np
from pydantic import TypeAdapter

from caselight.domain.state import State
from caselight.features.tuned import Task
from caselight.grading.base import Labels, Matrix
from caselight.models.manifest import TuningRecord
from caselight.store.files import remove, write_file
from caselight.store.store import Store

_ABOUT = TypeAdapter(tuple[dict[str, Any], TuningRecord, list[Task], dict[str, Any]])


@dataclass(frozen=True)
class Plan:
    """What is settled before the first step. The arrays have a row for each case that tunes."""

    settings: dict[str, Any]
    record: TuningRecord
    tasks: list[Task]
    targets: Matrix
    sizes: Labels


class Checkpoint:
    """One file in the cache. It has learnt from patients, so it does not outlast an erasure."""

    def __init__(self, store: Store) -> None:
        self._store, self._file = store, store.tuning_folder / "checkpoint.npz"
        self._erasures = store.ask(lambda db: db.settings.erasures)

    def save(self, plan: Plan, tuner: State) -> None:
        about = _ABOUT.dump_json((plan.settings, plan.record, plan.tasks, tuner.metadata))
        own = {
            "about": np.frombuffer(about, np.uint8),
            "targets": plan.targets,
            "sizes": plan.sizes,
        }
        np.savez(content := io.BytesIO(), allow_pickle=False, **own, **tuner.arrays)
        write_file(self._file, content.getvalue())
        if self._store.ask(lambda db: db.settings.erasures) != self._erasures:
            self.discard()

    def load(self) -> tuple[Plan, State] | None:
        """Returns None where there is none, or it is damaged."""
        try:
            with np.load(self._file) as file:
                arrays = dict(file)
            settings, record, tasks, tuner = _ABOUT.validate_json(arrays.pop("about").tobytes())
            plan = Plan(settings, record, tasks, arrays.pop("targets"), arrays.pop("sizes"))
        except (OSError, EOFError, ValueError, KeyError, BadZipFile):
            return None
        return plan, State(tuner, arrays)

    def discard(self) -> None:
        remove(self._store.tuning_folder)
