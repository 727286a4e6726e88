"""The outbox: every signed report that the PACS has not confirmed.

Signing writes nothing here, so no crash can leave a report signed but not on its way.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

import sqlalchemy as sa
from sqlalchemy.dialects.sqlite import insert

from caselight.domain.timestamps import now
from caselight.store.room_schema import reports
from caselight.store.schema import metadata
from caselight.store.table import Condition, Queries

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
_DUE = _UNCONFIRMED & (reports.c.patient == _LATEST_PATIENT)


@dataclass(frozen=True)
class Delivery:
    state: Literal["waiting", "failed", "delivered", "superseded"]
    attempts: int = 0
    at: str | None = None
    """The time of the last attempt."""
    error: str | None = None


class Outbox(Queries):
    def states(self, uids: Collection[str] | None = None) -> dict[str, Delivery]:
        """Returns the state of all reports or of some, in the order of signing."""
        return self._where(sa.true() if uids is None else reports.c.uid.in_(uids))

    def due(self) -> dict[str, Delivery]:
        """Returns those still to be sent, so none that is superseded."""
        return self._where(_DUE)

    def latest_of(self, visits: Collection[int]) -> dict[int, str]:
        """Returns the state of each visit's latest report."""
        query = sa.select(reports.c.uid, reports.c.visit_id).where(reports.c.visit_id.in_(visits))
        visit_of = {row.uid: row.visit_id for row in self._db.execute(query)}
        return {visit_of[uid]: one.state for uid, one in self.states(visit_of).items()}

    def record_attempt(self, uids: Sequence[str], error: str | None) -> None:
        """A report that was erased or delivered meanwhile stays so."""
        for uid in uids:
            if self._where(reports.c.uid == uid, _UNCONFIRMED):
                outcome = {"at": now(), "error": error}
                first = insert(outbox).values(report=uid, attempts=1, **outcome)
                again = {"attempts": outbox.c.attempts + 1, **outcome}
                self._db.execute(first.on_conflict_do_update(index_elements=["report"], set_=again))

    def _where(self, *conditions: Condition) -> dict[str, Delivery]:
        state = sa.case(
            (_SUPERSEDED, "superseded"),
            (outbox.c.report.is_(None), "waiting"),
            (_UNCONFIRMED, "failed"),
            else_="delivered",
        )
        query = sa.select(reports.c.uid, state.label("state"), outbox).outerjoin_from(
            reports, outbox
        )
        return {
            row.uid: Delivery(row.state, row.attempts or 0, row.at, row.error)
            for row in self._db.execute(query.where(*conditions).order_by(sa.text("reports.rowid")))
        }
