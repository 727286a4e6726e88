"""The files that could not be put on the worklist, each with its cause."""

from dataclasses import dataclass

import sqlalchemy as sa

from caselight.domain.identity import Identity
from caselight.domain.timestamps import now
from caselight.store.room_schema import left_out
from caselight.store.table import Queries

_PAGE = 50


@dataclass(frozen=True)
class LeftOutLine:
    id: int
    at: str
    source: str
    where: str
    cause: str
    patient: str | None


class LeftOutList(Queries):
    def add(self, source: str, where: str, cause: str, whose: Identity) -> None:
        row = {"at": now(), "source": source, "where": where, "cause": cause}
        self._db.execute(sa.insert(left_out), row | whose._asdict())

    def lines(self, page: int | None = None) -> list[LeftOutLine]:
        """Returns the newest first: all of them, or one page."""
        query = sa.select(*left_out.c[*LeftOutLine.__annotations__]).order_by(left_out.c.id.desc())
        query = query if page is None else query.limit(_PAGE).offset(page * _PAGE)
        return [LeftOutLine(*row) for row in self._db.execute(query)]

    def identities(self) -> dict[int, Identity]:
        """Returns whom each line is about, by its id, as far as that was known."""
        rows = self._db.execute(sa.select(*left_out.c["id", *Identity._fields]))
        return {row.id: Identity._make(row[1:]) for row in rows}

    def reword(self, line: int, source: str, cause: str) -> None:
        query = sa.update(left_out).where(left_out.c.id == line)
        self._db.execute(query.values(source=source, cause=cause))

    def has(self, cause: str) -> bool:
        return self._count(left_out, left_out.c.cause == cause) > 0

    def count(self) -> int:
        return self._count(left_out)

    def clear(self, first: int, last: int) -> int:
        """Goes by a range of ids, so that what came in after the user looked stays listed."""
        query = sa.delete(left_out).where(left_out.c.id.between(first, last))
        return self._db.execute(query).rowcount
