"""Looking through a library's cases, and regrading, retiring and restoring them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from caselight.clinic.worklist.signing import WITHDRAWN
from caselight.domain.case import Case
from caselight.domain.errors import ConflictError, InvalidValueError
from caselight.store.access_log import log, log_seen
from caselight.store.cases import change_case, get_case, history_of, list_cases
from caselight.store.room_schema import visit_images
from caselight.store.schema import cases
from caselight.store.store import Store

PAGE = 60
_MOST_KEYWORDS = 2000


@dataclass(frozen=True)
class CasePage:
    cases: list[Case]
    total: int
    page_size: int


@dataclass(frozen=True)
class CaseDetail:
    case: Case
    history: list[dict[str, Any]]
    visit: int | None
    """The visit whose signed report it follows."""


def browse(
    store: Store,
    by: str,
    *,
    grade: str | None,
    ungraded: bool,
    retired: bool,
    text: str,
    ids: Sequence[int] | None,
    page: int,
) -> CasePage:
    wanted: list[sa.ColumnElement[bool]] = [
        cases.c.retired.is_not(None) if retired else cases.c.retired.is_(None)
    ]
    if grade is not None or ungraded:
        wanted.append(cases.c.grade == grade)
    if ids is not None:
        wanted.append(cases.c.id.in_(ids))
    if text := text.strip():
        keyword = sa.func.json_each(cases.c.keywords).table_valued("value")
        columns = (cases.c.patient, cases.c.name, cases.c.source, cases.c.report)
        matches = [column.contains(text, autoescape=True) for column in columns]
        has_keyword = sa.exists().where(keyword.c.value.contains(text, autoescape=True))
        wanted.append(sa.or_(*matches, has_keyword))
    with store.database.read() as db:
        found = list_cases(db, *wanted, limit=PAGE, skip=page * PAGE)
        total = db.scalar(sa.select(sa.func.count()).select_from(cases).where(*wanted))
    log_cases_seen(store, by, [case.id for case in found])
    return CasePage(found, total or 0, PAGE)


def log_cases_seen(store: Store, by: str, ids: Sequence[int]) -> None:
    if ids:
        log_seen(store.database, by, f"cases {', '.join(map(str, ids))}")


def case_detail(store: Store, case_id: int) -> CaseDetail:
    with store.database.read() as db:
        signed_in = sa.select(visit_images.c.visit_id).where(visit_images.c.case == case_id)
        return CaseDetail(get_case(db, case_id), history_of(db, case_id), db.scalar(signed_in))


def regrade(store: Store, case_id: int, by: str, grade: str | None) -> None:
    scale = store.scale
    if scale is None:
        raise InvalidValueError("This library has no scale, so its cases get no grade.")
    with store.database.write() as db:
        if get_case(db, case_id).signed:
            raise ConflictError("This grade was signed. Change it by amending its report.")
        change_case(db, case_id, by, grade=None if grade is None else scale.parse(grade))
        log(db, by, "regraded", f"case {case_id}")


def retire(store: Store, case_id: int, by: str) -> None:
    with store.database.write() as db:
        if get_case(db, case_id).retired is None:
            change_case(db, case_id, by, retired="by hand")
            log(db, by, "retired", f"case {case_id}")


def restore(store: Store, case_id: int, by: str) -> None:
    with store.database.write() as db:
        if get_case(db, case_id).retired == WITHDRAWN:
            raise ConflictError("An amendment took this case's grade away. Amend its report again.")
        change_case(db, case_id, by, retired=None)
        log(db, by, "restored", f"case {case_id}")


def common_keywords(store: Store) -> list[str]:
    """The library's keywords, commonest first, for completion."""
    keyword = sa.func.json_each(cases.c.keywords).table_valued("value", joins_implicitly=True)
    query = sa.select(keyword.c.value).select_from(cases, keyword).group_by(keyword.c.value)
    with store.database.read() as db:
        return list(db.scalars(query.order_by(sa.func.count().desc()).limit(_MOST_KEYWORDS)))
