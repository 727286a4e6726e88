"""Every case's grade and whether it is in use, in memory, kept current by reading only changes."""

import json
from threading import Lock

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from caselight.store.schema import case_history, cases

_OUT_OF_USE, _UNGRADED = 0, 1


class CaseWatch:
    """Its masks are indexed by case id. An erased case is not noticed."""

    def __init__(self, highest_id: int) -> None:
        """The masks reach at least to `highest_id`."""
        self._states = np.zeros(highest_id + 1, np.int32)
        self._codes: dict[str | None, int] = {None: _UNGRADED}
        self._last_case = self._last_change = 0
        self._reading = Lock()

    def catch_up(self, db: sa.Connection) -> None:
        with self._reading:
            last_case = db.scalar(sa.select(sa.func.max(cases.c.id))) or 0
            last_change = db.scalar(sa.select(sa.func.max(case_history.c.id))) or 0
            if last_case <= self._last_case and last_change <= self._last_change:
                return
            changed = sa.select(case_history.c.case_id).where(case_history.c.id > self._last_change)
            out_of_use = cases.c.retired.is_not(None)
            # A row for each grade and not for each case: SQLite gives up the GIL at every row.
            query = (
                sa.select(cases.c.grade, out_of_use, sa.func.json_group_array(cases.c.id))
                .where((cases.c.id > self._last_case) | cases.c.id.in_(changed))
                .group_by(sa.literal_column("1"), sa.literal_column("2"))
            )
            states = np.pad(self._states, (0, max(0, last_case + 1 - len(self._states))))
            for grade, retired, ids in db.execute(query):
                code = self._codes.setdefault(grade, _UNGRADED + len(self._codes))
                states[json.loads(ids)] = _OUT_OF_USE if retired else code
            self._states, self._last_case, self._last_change = states, last_case, last_change

    def in_use(self) -> NDArray[np.bool_]:
        return self._states > _OUT_OF_USE

    def graded(self) -> NDArray[np.bool_]:
        return self._states > _UNGRADED

    def of_grade(self, grade: str) -> NDArray[np.bool_]:
        return np.asarray(self._states == self._codes.get(grade, -1))
