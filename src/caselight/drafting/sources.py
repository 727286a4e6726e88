"""The cases that a borrowed sentence came from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from caselight.domain.state import State
from caselight.drafting.base import Example
from caselight.drafting.incidence import Numbers
from caselight.drafting.sharing import SEVERAL, SharedWording, patient_of
from caselight.drafting.similarity import Floats


@dataclass(frozen=True)
class Sources:
    """Each report's case, patient, embedding and grade, as in `SharedWording`'s columns."""

    cases: NDArray[np.int64]
    patients: NDArray[np.int64]
    embeddings: Floats
    grades: list[str | None]

    @classmethod
    def of(cls, examples: Sequence[Example], embeddings: Floats) -> Self:
        cases = [row if e.case is None else e.case for row, e in enumerate(examples)]
        patients = [patient_of(example, row) for row, example in enumerate(examples)]
        return cls(
            np.array(cases, np.int64),
            np.array(patients, np.int64),
            embeddings,
            [e.grade for e in examples],
        )

    def of_grade(self, grade: str | None, among: Numbers | None = None) -> Numbers:
        """Returns the rows with this grade, or with no grade asked for, all rows."""
        rows = np.arange(len(self.cases)) if among is None else among
        return rows if grade is None else rows[self._grades[rows] == grade]

    @cached_property
    def _grades(self) -> NDArray[np.object_]:
        return np.array(self.grades, object)

    def nearest_first(self, embedding: Floats) -> Numbers:
        return np.argsort(-(self.embeddings @ embedding), kind="stable")

    def behind(self, wording: SharedWording, nearest: Numbers, sentence: str) -> tuple[int, ...]:
        """Returns different patients' cases with most of its wording, the `nearest` first."""
        coverage = wording.coverage(sentence)
        found: dict[int, int] = {}
        for row in nearest[np.argsort(-coverage[nearest], kind="stable")]:
            if not coverage[row] or len(found) == SEVERAL:
                break
            found.setdefault(int(self.patients[row]), int(self.cases[row]))
        return tuple(found.values())

    def state(self) -> State:
        return State(
            {}, {"cases": self.cases, "patients": self.patients, "places": self.embeddings}
        )

    @classmethod
    def from_state(cls, state: State, grades: list[str | None]) -> Self:
        return cls(state.arrays["cases"], state.arrays["patients"], state.arrays["places"], grades)
