"""Who saw, changed and signed what. Subjects are opaque ids, so that erasing leaves it whole."""

from dataclasses import dataclass

import sqlalchemy as sa

from caselight.domain.timestamps import now
from caselight.store.room_schema import access_log
from caselight.store.table import Condition, Queries

_REPEAT_SECONDS = 300


@dataclass(frozen=True)
class LogEntry:
    id: int
    at: str
    by: str
    action: str
    subject: str


class AccessLog(Queries):
    def add(self, action: str, subject: str = "", *, by: str | None = None) -> None:
        row = {"at": now(), "by": by or self._by, "action": action, "subject": subject}
        self._db.execute(sa.insert(access_log), row)

    def has_lately(self, action: str, subject: str) -> bool:
        """Tells whether the same was just logged. Typing gets one line, not one for each key."""
        own = sa.select(access_log).where(access_log.c.by == self._by)
        latest = self._db.execute(own.order_by(access_log.c.id.desc()).limit(20)).all()
        since = now(_REPEAT_SECONDS)
        return any((r.action, r.subject) == (action, subject) and r.at > since for r in latest)

    def search(
        self, by: str | None = None, subject: str | None = None, before: int | None = None
    ) -> list[LogEntry]:
        """Returns the newest hundred entries whose id is below `before`."""
        query = sa.select(access_log).order_by(access_log.c.id.desc()).limit(100)
        if before:
            query = query.where(access_log.c.id < before)
        if by:
            query = query.where(access_log.c.by == by)
        if subject:
            query = query.where(_is_about(subject))
        return [LogEntry(*row) for row in self._db.execute(query)]


def _is_about(subject: str) -> Condition:
    # A case is also found in a line that lists several, such as "cases 3, 17".
    exact = access_log.c.subject == subject
    noun, _, number = subject.partition(" ")
    if noun != "case":
        return exact
    listed = (access_log.c.subject + ",").contains(f" {number},", autoescape=True)
    return exact | (access_log.c.subject.startswith("cases ") & listed)
