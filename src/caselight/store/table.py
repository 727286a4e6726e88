"""What every group of queries shares."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any

import sqlalchemy as sa

from caselight.domain.identity import Identity
from caselight.domain.record import Eye, Record, Sex

Condition = sa.ColumnElement[bool]
_MOST_BORN_ALIKE = 200  # more than this share a birth date only where it is a placeholder


@dataclass(frozen=True)
class Queries:
    """Reads and writes some tables within one transaction."""

    _db: sa.Connection
    _by: str
    """Who is acting: an account's name, or the user of the command line."""

    def _count(self, table: sa.Table, *conditions: Condition) -> int:
        return (
            self._db.scalar(sa.select(sa.func.count()).select_from(table).where(*conditions)) or 0
        )

    def _identities(
        self, table: sa.Table, like: Identity | None, *wanted: Condition
    ) -> list[Identity]:
        """Returns everyone in a table, or those who share an ID or birth date with `like`."""
        query = sa.select(*(table.c[field] for field in Identity._fields)).where(*wanted).distinct()
        queries = [query.where(table.c.patient.is_not(None) | table.c.name.is_not(None))]
        if like is not None:
            under_id = query.where(table.c.patient == like.patient)
            born_then = query.where(table.c.birth_date == like.birth_date).limit(_MOST_BORN_ALIKE)
            queries = [under_id] * bool(like.patient) + [born_then] * bool(like.birth_date)
        return [Identity._make(row) for each in queries for row in self._db.execute(each)]


def is_among(column: sa.ColumnElement[Any], parameter: str) -> Condition:
    """Takes a list when the query is run. It may hold more than SQLite takes parameters."""
    each = sa.func.json_each(sa.bindparam(parameter, type_=sa.JSON)).table_valued("value")
    return column.in_(sa.select(each.c.value))


def record_columns(table: sa.Table) -> list[sa.ColumnElement[Any]]:
    return [table.c[each.name] for each in fields(Record) if each.name in table.c]


def columns_of(record: Record) -> dict[str, Any]:
    return {each.name: getattr(record, each.name) for each in fields(Record)}


def record_of(row: sa.Row[Any]) -> Record:
    """Returns the record in a row of cases or visits."""
    eye, sex = getattr(row, "eye", None), row.sex and Sex(row.sex)
    return Record(
        row.patient, row.name, row.birth_date, row.date, eye and Eye(eye), row.age, sex, row.issuer
    )


def is_of(table: sa.Table, person: Iterable[Identity]) -> Condition:
    each = (sa.and_(*(table.c[k] == v for k, v in one._asdict().items())) for one in person)
    return sa.or_(sa.false(), *each)
