"""A library's tuned network, and which of its estimates is of what."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from caselight.domain.case import Case
from caselight.features.tuned import Task, TunedNetwork
from caselight.grading.linear import Linear
from caselight.grading.selection import GradedCases
from caselight.models.learnt_findings import LearntFindings
from caselight.models.manifest import TuningRecord


@dataclass(frozen=True)
class Tuning:
    network: TunedNetwork
    record: TuningRecord

    def prior(self, slot: str, cases: GradedCases) -> Linear | None:
        """Returns its estimate on a scale, if it has a task for that."""
        if (number := task_of(self.record, self.network.tasks, slot, cases)) is None:
            return None
        prior = self._of_task(number)
        return prior if cases.ordered else prior.rearranged(self.record.grades[slot], cases.grades)

    @property
    def findings(self) -> LearntFindings | None:
        """Returns its own estimates, which are not calibrated."""
        names = self.record.findings
        return LearntFindings(names, self._of_task(len(self.record.grades))) if names else None

    def unseen(self, cases: Sequence[Case], groups: NDArray[Any]) -> NDArray[np.bool_]:
        """Tells for each case whether its patient can check the network, not having tuned it."""
        tuned_it = np.isin([case.id for case in cases], self.record.tuned_on)
        return ~np.isin(groups, groups[tuned_it])

    def _of_task(self, number: int) -> Linear:
        starts = np.cumsum([0, *(task.estimates for task in self.network.tasks)])
        return Linear.columns(self.network.key, starts[-1], slice(*starts[number : number + 2]))


def task_of(
    record: TuningRecord, tasks: Sequence[Task], slot: str, cases: GradedCases
) -> int | None:
    """Returns the number of the task that is a scale with these grades and this order."""
    learnt = record.grades.get(slot, [])
    if not set(cases.grades) <= set(learnt) or (cases.ordered and learnt != [*cases.grades]):
        return None
    number = list(record.grades).index(slot)
    return number if (tasks[number].kind == "ordered") == cases.ordered else None
