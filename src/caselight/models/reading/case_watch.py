"""Every case's grade and whether it is in use, in memory, kept current by reading only changes."""

from threading import Lock

import numpy as np
from numpy.typing import NDArray

from caselight.store.transaction import Transaction

_OUT_OF_USE, _UNGRADED = 0, 1


class CaseWatch:
    """Its masks are indexed by case id. An erased case is not noticed."""

    def __init__(self, highest_id: int) -> None:
        """Starts with no cases. The masks reach at least to `highest_id`."""
        self._states = np.zeros(highest_id + 1, np.int32)
        self._codes: dict[str | None, int] = {None: _UNGRADED}
        self._mark = (0, 0)
        self._reading = Lock()

    def catch_up(self, db: Transaction) -> None:
        with self._reading:
            mark, changes = db.cases.changes_since(self._mark)
            if changes:
                states = np.pad(self._states, (0, max(0, mark[0] + 1 - len(self._states))))
                for grade, retired, ids in changes:
                    code = self._codes.setdefault(grade, _UNGRADED + len(self._codes))
                    states[ids] = _OUT_OF_USE if retired else code
                self._states, self._mark = states, mark

    def in_use(self) -> NDArray[np.bool_]:
        return self._states > _OUT_OF_USE

    def graded(self) -> NDArray[np.bool_]:
        return self._states > _UNGRADED

    def of_grade(self, grade: str) -> NDArray[np.bool_]:
        return np.asarray(self._states == self._codes.get(grade, -1))
