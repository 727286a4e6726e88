"""What became of each signed report on its way to the PACS, and what must be removed there.

Signing writes nothing here, so no crash can leave a report signed but not on its way, or amended
to another patient with no task to remove it.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, Literal

import sqlalchemy as sa
from sqlalchemy.dialects.sqlite import insert

from caselight.domain.json_form import from_json
from caselight.domain.record import Record
from caselight.domain.report import dicom_uid, is_one_record
from caselight.domain.timestamps import now
from caselight.store.room_schema import reports
from caselight.store.schema import metadata
from caselight.store.table import Condition, Queries

outbox = sa.Table(
    "outbox",
    metadata,
    sa.Column("report", sa.ForeignKey("reports.uid", ondelete="CASCADE"), primary_key=True),
    sa.Column("attempts", sa.Integer, nullable=False),  # those that have ended
    sa.Column("at", sa.Text, nullable=False),
    sa.Column("error", sa.Text),  # of the last attempt
    sa.Column("warning", sa.Text),
    sa.Column("sends", sa.Integer, nullable=False, server_default="0"),  # that may have arrived
    sa.Column("issuer", sa.Text),  # of a report from before reports held their own
)

# A row outlives its report, and so names no patient.
removals = sa.Table(
    "removals",
    metadata,
    sa.Column("report", sa.Text, primary_key=True),
    sa.Column("visit", sa.Integer, nullable=False),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("confirmed_at", sa.Text),
)

_UNCONFIRMED = (sa.func.coalesce(outbox.c.attempts, 0) == 0) | outbox.c.error.is_not(None)
_IS_ERASED = removals.c.report.not_in(sa.select(reports.c.uid))
_IS_OPEN = removals.c.confirmed_at.is_(None)
_ERASED = "was misfiled"


@dataclass(frozen=True)
class Removal:
    """A version that may stand in the wrong patient's record, and must be removed in the PACS."""

    report: str
    visit: int
    version: int
    patient: str | None
    """The patient whose record holds it, in words. It is None once the report is erased here."""
    objects: dict[str, str]
    """The SOP Instance UID of each object that may have been sent."""
    cause: str
    """Such as "was amended to another patient"."""

    def __str__(self) -> str:
        whose = self.patient or "a patient who is no longer named here"
        uids = " and ".join(f"{uid} ({kind})" for kind, uid in self.objects.items())
        return (
            f"Version {self.version} of visit {self.visit} {self.cause}, but may "
            f"still be in the PACS under {whose}. Remove {uids} there, then confirm it with "
            f"`caselight deliver LIBRARY --removed {self.report[:8]}`."
        )


@dataclass(frozen=True)
class Delivery:
    state: Literal["waiting", "failed", "delivered", "superseded", "to_remove", "removed"]
    attempts: int = 0
    at: str | None = None
    """The time of the last attempt, or of the confirmation that it was removed."""
    error: str | None = None
    warning: str | None = None
    """What the PACS objected to, though it kept the report."""


class Outbox(Queries):
    def states(self, visits: Collection[int] | None = None) -> dict[str, Delivery]:
        """Returns the state of all reports or of some visits', by uid in the order of signing."""
        return self._states(sa.true() if visits is None else reports.c.visit_id.in_(visits))

    def latest_of(self, visits: Collection[int]) -> dict[int, Delivery]:
        query = sa.select(reports.c.uid, reports.c.visit_id).where(reports.c.visit_id.in_(visits))
        visit_of = {row.uid: row.visit_id for row in self._db.execute(query)}
        return {visit_of[uid]: one for uid, one in self.states(visits).items()}

    def due(self, uid: str | None = None) -> dict[str, Delivery]:
        """Returns those still to be sent. One that was signed for the wrong patient never is."""
        found = self._states(_UNCONFIRMED & (reports.c.uid == uid) if uid else _UNCONFIRMED)
        return {uid: one for uid, one in found.items() if one.state in ("waiting", "failed")}

    def begin_sending(self, uid: str) -> bool:
        """Returns whether a report is still due, and if so notes that it may reach the PACS."""
        if is_due := bool(self.due(uid)):
            self._update(uid, sends=outbox.c.sends + 1)
        return is_due

    def undo_sending(self, uid: str) -> None:
        """Notes that nothing of this attempt has stayed in the PACS."""
        self._update(uid, sends=outbox.c.sends - 1)

    def record_attempt(self, uid: str, error: str | None, warning: str | None = None) -> None:
        """Counts an attempt, unless the report was erased or delivered meanwhile."""
        if self._db.scalar(_with_outbox(reports.c.uid).where(reports.c.uid == uid, _UNCONFIRMED)):
            kept = warning or outbox.c.warning  # a retry is not warned of again
            self._update(uid, attempts=outbox.c.attempts + 1, at=now(), error=error, warning=kept)

    def issuer_of(self, uid: str) -> str | None:
        """Returns the issuer that an early report was filed under, though it does not hold one."""
        issuer: str | None = self._db.scalar(sa.select(outbox.c.issuer).filter_by(report=uid))
        return issuer

    def removals(self) -> list[Removal]:
        """Returns the removals that nobody has confirmed yet."""
        confirmed = set(self._db.scalars(sa.select(removals.c.report).where(~_IS_OPEN)))
        erased = self._db.execute(sa.select(removals).where(_IS_OPEN, _IS_ERASED))
        return [_removal(row.report, row.visit, row.version, None, _ERASED) for row in erased] + [
            _removal(row.uid, row.visit_id, row.version, str(_record(row).identity), cause)
            for row, cause in self._misfiled(sa.true())
            if row.sends and row.uid not in confirmed
        ]

    def confirm(self, removal: Removal) -> None:
        self._keep(removal, now())

    def keep_removals(self) -> None:
        """Writes the open removals down, so that they outlast the erasure of their reports."""
        self._db.execute(sa.delete(removals).where(_IS_OPEN, ~_IS_ERASED))
        for removal in self.removals():
            self._keep(removal, None)

    def _keep(self, removal: Removal, confirmed_at: str | None) -> None:
        row = removal.report, removal.visit, removal.version, confirmed_at
        self._db.execute(insert(removals).prefix_with("OR REPLACE").values(row))

    def _update(self, uid: str, **values: Any) -> None:
        new = sa.select(reports.c.uid, sa.literal(0), sa.literal(now())).where(reports.c.uid == uid)
        first = insert(outbox).from_select(["report", "attempts", "at"], new)
        self._db.execute(first.on_conflict_do_nothing())
        self._db.execute(sa.update(outbox).where(outbox.c.report == uid).values(values))

    def _states(self, condition: Condition) -> dict[str, Delivery]:
        misfiled = [row.uid for row, _ in self._misfiled(condition)]
        state = sa.case(
            (~_IS_OPEN, "removed"),
            (reports.c.uid.in_(misfiled) & (outbox.c.sends > 0), "to_remove"),
            (reports.c.uid.in_(misfiled), "superseded"),
            (outbox.c.error.is_not(None), "failed"),
            (_UNCONFIRMED, "waiting"),
            else_="delivered",
        )
        attempts = sa.func.coalesce(outbox.c.attempts, 0)
        at = sa.func.coalesce(removals.c.confirmed_at, sa.case((attempts > 0, outbox.c.at)))
        query = _with_outbox(reports.c.uid, state, attempts, at, outbox.c.error, outbox.c.warning)
        query = query.outerjoin(removals, removals.c.report == reports.c.uid).where(condition)
        return {row.uid: Delivery(*list(row)[1:]) for row in self._db.execute(query)}

    def _misfiled(self, condition: Condition) -> list[tuple[sa.Row[Any], str]]:
        """Returns the versions with another patient or more images than the latest, with the cause.

        Only the visits with a report that meets the condition are looked at.
        """
        wanted = _with_outbox(reports.c.visit_id).where(condition).order_by(None).correlate(None)
        other, record = reports.alias(), reports.c.content["record"].label("record")
        amended = reports.c.visit_id.in_(sa.select(other.c.visit_id).where(other.c.version > 1))
        columns = *reports.c["uid", "visit_id", "version"], record, *outbox.c["sends", "issuer"]
        images = sa.func.json_array_length(reports.c.content, "$.parts").label("images")
        query = _with_outbox(*columns, images).where(amended, reports.c.visit_id.in_(wanted))
        rows = self._db.execute(query).all()
        latest = {row.visit_id: row for row in rows}
        return [(row, cause) for row in rows if (cause := _cause(row, latest[row.visit_id]))]


def _cause(row: sa.Row[Any], last: sa.Row[Any]) -> str | None:
    if row.record != last.record and not is_one_record(
        _record(row).identity, _record(last).identity
    ):
        return "was amended to another patient"
    return "has an image that was since taken out" if row.images > last.images else None


def _with_outbox(*columns: Any) -> sa.Select[Any]:
    return sa.select(*columns).outerjoin_from(reports, outbox).order_by(sa.text("reports.rowid"))


def _record(row: sa.Row[Any]) -> Record:
    record = from_json(Record, row.record)
    return replace(record, issuer=record.issuer or row.issuer)


def _removal(report: str, visit: int, version: int, patient: str | None, cause: str) -> Removal:
    objects = {"SR": dicom_uid(report, "sr"), "PDF": dicom_uid(report, "pdf")}
    return Removal(report, visit, version, patient, objects, cause)
