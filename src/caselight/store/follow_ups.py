"""What each signed outcome leaves to be done, and by when."""

import datetime
from collections.abc import Collection

import sqlalchemy as sa
from sqlalchemy.dialects.sqlite import insert

from caselight.domain.timestamps import now
from caselight.store.schema import metadata
from caselight.store.table import Queries

follow_ups = sa.Table(
    "follow_ups",
    metadata,
    sa.Column("visit_id", sa.ForeignKey("visits.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("due", sa.Date, nullable=False, index=True),
    sa.Column("referral", sa.Boolean, nullable=False),
    sa.Column("closed_at", sa.Text),  # by hand
    sa.Column("met_by", sa.ForeignKey("visits.id", ondelete="SET NULL"), index=True),
)

_IS_OPEN = follow_ups.c.closed_at.is_(None) & follow_ups.c.met_by.is_(None)


class FollowUps(Queries):
    def open_until(self, day: datetime.date) -> list[int]:
        """Returns the visits whose follow-up is open and due by then, the earliest first."""
        query = sa.select(follow_ups.c.visit_id).where(_IS_OPEN, follow_ups.c.due <= day)
        return list(self._db.scalars(query.order_by(follow_ups.c.due, follow_ups.c.visit_id)))

    def count_open_until(self, day: datetime.date) -> int:
        return self._count(follow_ups, _IS_OPEN, follow_ups.c.due <= day)

    def is_closed(self, visit: int) -> bool:
        """Tells whether a person has closed a visit's follow-up."""
        closed = follow_ups.c.closed_at.is_not(None)
        return self._count(follow_ups, follow_ups.c.visit_id == visit, closed) > 0

    def set(self, visit: int, due: datetime.date | None, referral: bool) -> None:
        """Begins a visit's follow-up anew, or leaves it none."""
        self._db.execute(sa.delete(follow_ups).where(follow_ups.c.visit_id == visit))
        if due:
            self._db.execute(insert(follow_ups).values(visit_id=visit, due=due, referral=referral))

    def meet(self, recalls: Collection[int], by: int) -> None:
        """Notes that a later visit answers these. Only a person can close a referral."""
        theirs = follow_ups.c.visit_id.in_(recalls) & ~follow_ups.c.referral
        query = sa.update(follow_ups).where(theirs, follow_ups.c.met_by.is_(None))
        self._db.execute(query.values(met_by=by))

    def unmeet(self, visit: int) -> None:
        """Undoes `meet` for a visit, in both directions, since its patient or date may be new."""
        either = (follow_ups.c.met_by == visit) | (follow_ups.c.visit_id == visit)
        self._db.execute(sa.update(follow_ups).where(either).values(met_by=None))

    def close(self, visit: int, closed: bool) -> bool:
        """Returns whether the visit has a follow-up."""
        query = sa.update(follow_ups).where(follow_ups.c.visit_id == visit)
        return self._db.execute(query.values(closed_at=now() if closed else None)).rowcount > 0
