"""The outbox: every signed report that the PACS has not confirmed.

Signing writes nothing here, so no crash can leave a report signed but not on its way.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import sqlalchemy as sa
from sqlalchemy.dialects.sqlite import insert

from caselight.store.access_log import now
from caselight.store.room_schema import reports
from caselight.store.schema import metadata

outbox = sa.Table(
    "outbox",
    metadata,
    sa.Column("report", sa.ForeignKey("reports.uid", ondelete="CASCADE"), primary_key=True),
    sa.Column("attempts", sa.Integer, nullable=False),
    sa.Column("at", sa.Text, nullable=False),
    sa.Column("error", sa.Text),  # of the last attempt; null once delivered
)

UNDELIVERED = outbox.c.report.is_(None) | outbox.c.error.is_not(None)


@dataclass(frozen=True)
class Delivery:
    state: Literal["waiting", "failed", "delivered"]
    attempts: int = 0
    at: str | None = None
    """The time of the last attempt."""
    error: str | None = None


def deliveries(db: sa.Connection, *conditions: sa.ColumnElement[bool]) -> dict[str, Delivery]:
    """By report, in the order of signing."""
    query = sa.select(reports.c.uid, outbox).outerjoin_from(reports, outbox).where(*conditions)
    return {
        row.uid: Delivery("failed" if row.error else "delivered", row.attempts, row.at, row.error)
        if row.attempts
        else Delivery("waiting")
        for row in db.execute(query.order_by(sa.text("reports.rowid")))
    }


def record_attempt(db: sa.Connection, uids: Sequence[str], error: str | None) -> None:
    """A report that was erased or delivered meanwhile stays so."""
    for uid in uids:
        if deliveries(db, reports.c.uid == uid, UNDELIVERED):
            outcome = {"at": now(), "error": error}
            first = insert(outbox).values(report=uid, attempts=1, **outcome)
            again = {"attempts": outbox.c.attempts + 1, **outcome}
            db.execute(first.on_conflict_do_update(index_elements=["report"], set_=again))
