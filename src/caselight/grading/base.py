"""What every grader is: a classifier that also shows the space it decides in."""

import inspect
from collections.abc import Callable, Hashable
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from caselight.domain.state import State

Matrix = NDArray[np.floating]
Labels = NDArray[np.intp]

_ROWS_AT_ONCE = 1024
_Shared = TypeVar("_Shared")


class TrainingPart:
    """The cases that graders learn from, and whatever several of them work out alike."""

    def __init__(
        self,
        cases: Matrix,
        grades: ArrayLike,
        groups: ArrayLike | None = None,
        *,
        for_search: bool = True,
    ) -> None:
        """`groups` names each case's patient. Unless `for_search`, only scores will be wanted."""
        self.cases, self.for_search = cases, for_search
        self.classes, self.labels = np.unique(grades, return_inverse=True)
        self.groups = np.arange(len(cases)) if groups is None else np.asarray(groups)
        self._shared: dict[Hashable, Any] = {}

    def shared(self, work: Callable[..., _Shared], *settings: Hashable) -> _Shared:
        """Returns `work(self, *settings)`, which only the first grader to ask waits for."""
        if (key := (work, settings)) not in self._shared:
            self._shared[key] = work(self, *settings)
        found: _Shared = self._shared[key]
        return found


class Grader:
    """Everything that is learnt is an array whose name ends in "_", so it needs no pickle."""

    copies_nearest_grade: ClassVar[bool] = False
    """Whether the grade is the nearest case's, which calibration must then leave alone."""
    distance = "euclidean"

    @classmethod
    def setting_names(cls) -> list[str]:
        return list(inspect.signature(cls).parameters)

    def learn(self, part: TrainingPart) -> Self:
        self.classes_ = part.classes
        self._learn(part)
        return self

    def scores(self, cases: Matrix, /) -> Matrix:
        """Returns (cases, classes) scores, which `Calibration` turns into probabilities."""
        return np.concatenate([self._scores(rows) for rows in in_blocks(cases)])

    def search_embeddings(self, cases: Matrix) -> Matrix:
        """Returns the cases in the space where nearest cases are looked for."""
        return np.concatenate([self._embed(rows) for rows in in_blocks(cases)])

    def state(self) -> State:
        learnt = {name: value for name, value in vars(self).items() if name.endswith("_")}
        arrays = {name: value for name, value in learnt.items() if isinstance(value, np.ndarray)}
        numbers = {name: value for name, value in learnt.items() if name not in arrays}
        settings = {name: getattr(self, name) for name in self.setting_names()}
        return State({"settings": settings, "learnt": numbers}, arrays)

    @classmethod
    def from_state(cls, state: State) -> Self:
        grader = cls(**state.metadata["settings"])
        for name, value in (state.metadata["learnt"] | state.arrays).items():
            setattr(grader, name, value)
        return grader

    def _learn(self, part: TrainingPart) -> None:
        raise NotImplementedError

    def _scores(self, cases: Matrix) -> Matrix:
        raise NotImplementedError

    def _embed(self, cases: Matrix) -> Matrix:
        raise NotImplementedError


def in_blocks(cases: Matrix) -> list[Matrix]:
    """Views of a few rows each, so that 16-bit features are never widened all at once."""
    return [cases[start : start + _ROWS_AT_ONCE] for start in range(0, len(cases), _ROWS_AT_ONCE)]


def widened(cases: Matrix) -> Matrix:
    return cases.astype(np.promote_types(cases.dtype, np.float32), copy=False)
