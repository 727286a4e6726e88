"""What every group of queries shares."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from caselight.domain.identity import Identity
from caselight.domain.record import Eye, Record, Sex

Condition = sa.ColumnElement[bool]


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

    def _identities(self, table: sa.Table, *conditions: Condition) -> list[Identity]:
        columns = sa.select(*(table.c[field] for field in Identity._fields))
        is_known = table.c.patient.is_not(None) | table.c.name.is_not(None)
        rows = self._db.execute(columns.where(is_known, *conditions).distinct())
        return list(map(Identity._make, rows))


def record_of(row: sa.Row[Any]) -> Record:
    """Returns the record in a row of cases or visits."""
    eye, sex = getattr(row, "eye", None), row.sex and Sex(row.sex)
    return Record(
        row.patient, row.name, row.birth_date, row.date, eye and Eye(eye), row.age, sex, row.issuer
    )


def is_of(table: sa.Table, person: Iterable[Identity]) -> Condition:
    each = (sa.and_(*(table.c[k] == v for k, v in one._asdict().items())) for one in person)
    return sa.or_(sa.false(), *each)


def may_be_of(table: sa.Table, person: Identity | None) -> Condition:
    """Picks, by two indexes, every row for which `is_same_person` could hold. None picks all."""
    if person is None:
        return sa.true()
    known = {"patient": person.patient, "birth_date": person.birth_date}
    return sa.or_(sa.false(), *(table.c[field] == value for field, value in known.items() if value))
