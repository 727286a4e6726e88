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

_later = reports.alias("later")
_LATEST_PATIENT = (
    sa.select(_later.c.patient)
    .where(_later.c.visit_id == reports.c.visit_id)
    .order_by(_later.c.version.desc())
    .limit(1)
    .scalar_subquery()
)
_UNCONFIRMED = outbox.c.report.is_(None) | outbox.c.error.is_not(None)
# What was signed for the wrong patient, and has been corrected, must not reach their record.
_SUPERSEDED = _UNCONFIRMED & (reports.c.patient != _LATEST_PATIENT)
DUE = _UNCONFIRMED & (reports.c.patient == _LATEST_PATIENT)


@dataclass(frozen=True)
class Delivery:
    state: Literal["waiting", "failed", "delivered", "superseded"]
    attempts: int = 0
    at: str | None = None
    """The time of the last attempt."""
    error: str | None = None


def deliveries(db: sa.Connection, *conditions: sa.ColumnElement[bool]) -> dict[str, Delivery]:
    """By report, in the order of signing."""
    state = sa.case(
        (_SUPERSEDED, "superseded"),
        (outbox.c.report.is_(None), "waiting"),
        (_UNCONFIRMED, "failed"),
        else_="delivered",
    )
    query = sa.select(reports.c.uid, state.label("state"), outbox).outerjoin_from(reports, outbox)
    return {
        row.uid: Delivery(row.state, row.attempts or 0, row.at, row.error)
        for row in db.execute(query.where(*conditions).order_by(sa.text("reports.rowid")))
    }


def record_attempt(db: sa.Connection, uids: Sequence[str], error: str | None) -> None:
    """A report that was erased or delivered meanwhile stays so."""
    for uid in uids:
        if deliveries(db, reports.c.uid == uid, _UNCONFIRMED):
            outcome = {"at": now(), "error": error}
            first = insert(outbox).values(report=uid, attempts=1, **outcome)
            again = {"attempts": outbox.c.attempts + 1, **outcome}
            db.execute(first.on_conflict_do_update(index_elements=["report"], set_=again))
