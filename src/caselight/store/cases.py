"""Cases in the database. Every change to one is kept in its history."""

import datetime
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import sqlalchemy as sa

from caselight.domain.case import Case
from caselight.domain.errors import NotFoundError
from caselight.domain.record import Eye, Record, Sex
from caselight.store.schema import case_history, cases


def list_cases(
    db: sa.Connection, *conditions: sa.ColumnElement[bool], limit: int | None = None, skip: int = 0
) -> list[Case]:
    """Cases by id, the retired ones too."""
    query = sa.select(cases).where(*conditions).order_by(cases.c.id).limit(limit).offset(skip)
    return [_case(row) for row in db.execute(query)]


def existing_ids(db: sa.Connection) -> set[int]:
    return set(db.scalars(sa.select(cases.c.id)))


def cases_by_id(db: sa.Connection, ids: Iterable[int]) -> dict[int, Case]:
    return {case.id: case for case in list_cases(db, cases.c.id.in_(list(ids)))}


def get_case(db: sa.Connection, case_id: int) -> Case:
    if found := list_cases(db, cases.c.id == case_id):
        return found[0]
    raise NotFoundError(f"There is no case {case_id} in this library.")


def cases_of_image(db: sa.Connection, image: str) -> list[Case]:
    """One case for each patient that the image was added under."""
    return list_cases(db, cases.c.image == image)


def insert_case(db: sa.Connection, image: str, source: str, record: Record, **known: Any) -> int:
    """`known` holds any of keywords, grade, report, split and signed."""
    values = {"keywords": (), "signed": False, **asdict(record), **known}
    result = db.execute(sa.insert(cases), {"image": image, "source": source, **values})
    return int(result.lastrowid)


def change_case(db: sa.Connection, case_id: int, by: str, **values: Any) -> None:
    """Set fields of a case or of its record. `by` is an account's name, or a command."""
    case = asdict(get_case(db, case_id))
    old = case | case["record"]
    changed = {name: value for name, value in values.items() if old[name] != value}
    if not changed:
        return
    db.execute(sa.update(cases).where(cases.c.id == case_id).values(changed))
    stamp = {"case_id": case_id, "at": datetime.datetime.now(datetime.UTC).isoformat(), "by": by}
    db.execute(
        sa.insert(case_history),
        [
            {**stamp, "field": name, "old": _json(old[name]), "new": _json(value)}
            for name, value in changed.items()
        ],
    )


def history_of(db: sa.Connection, case_id: int) -> list[dict[str, Any]]:
    query = sa.select(case_history).where(case_history.c.case_id == case_id).order_by("id")
    return [dict(row) for row in db.execute(query).mappings()]


def _json(value: Any) -> Any:
    return value.isoformat() if isinstance(value, datetime.date) else value


def _case(row: sa.Row[Any]) -> Case:
    eye, sex = row.eye and Eye(row.eye), row.sex and Sex(row.sex)
    return Case(
        id=row.id,
        image=row.image,
        source=row.source,
        record=Record(row.patient, row.name, row.birth_date, row.date, eye, row.age, sex),
        keywords=tuple(row.keywords),
        grade=row.grade,
        report=row.report,
        split=row.split,
        retired=row.retired,
        signed=row.signed,
    )
