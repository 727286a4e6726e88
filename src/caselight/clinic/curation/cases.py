"""Regrading, retiring and reinstating one case."""

from caselight.domain.case import Retired
from caselight.domain.errors import ConflictError, InvalidValueError
from caselight.store.store import Store


def regrade(store: Store, case_id: int, grade: str | None) -> None:
    with store.write() as db:
        if (scale := db.settings.scale) is None:
            raise InvalidValueError("This library has no scale, so its cases get no grade.")
        if db.cases.get(case_id).signed:
            raise ConflictError("This grade was signed. Change it by amending its report.")
        db.cases.change(case_id, grade=None if grade is None else scale.parse(grade))
        db.log.add("regraded", f"case {case_id}")


def retire(store: Store, case_id: int) -> None:
    """Retires a case as wrong, even a pruned one, which would otherwise go on scoring models."""
    with store.write() as db:
        if db.cases.get(case_id).is_trusted:
            db.cases.change(case_id, retired=Retired.BY_HAND)
            db.log.add("retired", f"case {case_id}")


def reinstate(store: Store, case_id: int) -> None:
    with store.write() as db:
        if db.cases.get(case_id).retired == Retired.WITHDRAWN:
            raise ConflictError("An amendment took this case's grade away. Amend its report again.")
        db.cases.change(case_id, retired=None)
        db.log.add("restored", f"case {case_id}")
