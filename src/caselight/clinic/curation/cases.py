"""Regrading, retiring and reinstating one case."""

from caselight.domain.case import Retired
from caselight.domain.errors import ConflictError, InvalidValueError
from caselight.domain.scale import MAIN
from caselight.store.store import Store


def regrade(store: Store, case_id: int, grade: str | None, scale_name: str = MAIN) -> None:
    with store.write() as db:
        if not (protocol := db.settings.protocol).scales:
            raise InvalidValueError("This library has no scale, so its cases get no grade.")
        scale, case = protocol.scale_named(scale_name), db.cases.get(case_id)
        if case.signed:
            raise ConflictError("This grade was signed. Change it by amending its report.")
        if grade and case.organ and scale not in protocol.scales_at(case.organ):
            raise InvalidValueError(f"The {case.organ} is not graded for {scale.key}.")
        grades = {MAIN: case.grade, **case.other_grades}
        grades[protocol.slot(scale)] = None if grade is None else scale.parse(grade)
        main, details = grades.pop(MAIN), dict(case.details)
        if grade and protocol.means_ungradable(details.get(scale.key, "")):
            del details[scale.key]
        others = {slot: given for slot, given in grades.items() if given}
        db.cases.change(case_id, grade=main, other_grades=others, details=details)
        db.log.add("regraded", f"case {case_id}")


def retire(store: Store, case_id: int) -> None:
    """Retires a case as wrong, even a pruned one, which would otherwise go on scoring models."""
    with store.write() as db:
        if db.cases.get(case_id).is_trusted:
            db.cases.change(case_id, retired=Retired.BY_HAND)
            db.log.add("retired", f"case {case_id}")


def reinstate(store: Store, case_id: int) -> None:
    with store.write() as db:
        if (why := db.cases.get(case_id).retired) == Retired.WITHDRAWN:
            raise ConflictError("An amendment took this case's grade away. Amend its report again.")
        if why == Retired.UNGRADABLE:
            raise ConflictError("This case was signed as ungradable. Amend its report to grade it.")
        db.cases.change(case_id, retired=None)
        db.log.add("restored", f"case {case_id}")
