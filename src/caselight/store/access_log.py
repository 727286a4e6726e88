"""Who saw, changed and signed what. Subjects are opaque ids, so that erasing leaves it whole."""

import datetime
from dataclasses import dataclass

import sqlalchemy as sa

from caselight.store.database import Database
from caselight.store.room_schema import access_log

_REPEAT = datetime.timedelta(minutes=5)


@dataclass(frozen=True)
class LogEntry:
    id: int
    at: str
    by: str
    action: str
    subject: str


def now() -> str:
    return datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")


def log(db: sa.Connection, by: str, action: str, subject: str = "") -> None:
    db.execute(sa.insert(access_log), {"at": now(), "by": by, "action": action, "subject": subject})


def log_once(db: sa.Connection, by: str, action: str, subject: str) -> None:
    """For what goes on for a while, such as typing: one line, not one for every keystroke."""
    if not _just_logged(db, by, action, subject):
        log(db, by, action, subject)


def log_seen(database: Database, by: str, subject: str) -> None:
    with database.read() as db:
        if _just_logged(db, by, "saw", subject):
            return
    with database.write() as db:
        log(db, by, "saw", subject)


def list_log(
    db: sa.Connection, *, before: int | None, by: str | None, subject: str | None, limit: int
) -> list[LogEntry]:
    """Newest first."""
    query = sa.select(access_log).order_by(access_log.c.id.desc()).limit(limit)
    if before:
        query = query.where(access_log.c.id < before)
    if by:
        query = query.where(access_log.c.by == by)
    if subject:
        query = query.where(_is_about(subject))
    return [LogEntry(*row) for row in db.execute(query)]


def _is_about(subject: str) -> sa.ColumnElement[bool]:
    """A case is also found in a line that lists several, such as "cases 3, 17"."""
    exact = access_log.c.subject == subject
    kind, _, number = subject.partition(" ")
    if kind != "case":
        return exact
    listed = (access_log.c.subject + ",").contains(f" {number},", autoescape=True)
    return exact | (access_log.c.subject.startswith("cases ") & listed)


def _just_logged(db: sa.Connection, by: str, action: str, subject: str) -> bool:
    latest = (
        sa.select(access_log)
        .where(access_log.c.by == by)
        .order_by(access_log.c.id.desc())
        .limit(20)
    )
    since = (datetime.datetime.now(datetime.UTC) - _REPEAT).isoformat(timespec="seconds")
    return any(
        (row.action, row.subject) == (action, subject) and row.at > since
        for row in db.execute(latest).all()
    )
