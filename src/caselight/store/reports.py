"""Signed reports. The database itself refuses to change one."""

import sqlalchemy as sa
from pydantic import TypeAdapter

from caselight.domain.errors import NotFoundError
from caselight.domain.report import Report
from caselight.store.room_schema import reports
from caselight.store.schema import settings
from caselight.store.settings import set_setting

_REPORT = TypeAdapter(Report)


def insert_report(db: sa.Connection, report: Report) -> None:
    row = {
        "uid": report.uid,
        "visit_id": report.visit,
        "version": report.version,
        "patient": report.record.patient,
        "signed_at": report.signed_at.isoformat(timespec="microseconds"),
        "content": _REPORT.dump_python(report, mode="json"),
    }
    db.execute(sa.insert(reports), row)


def list_reports(db: sa.Connection, *conditions: sa.ColumnElement[bool]) -> list[Report]:
    """Every version, in the order of signing."""
    query = sa.select(reports.c.content).where(*conditions).order_by(sa.text("reports.rowid"))
    return [_REPORT.validate_python(content) for content in db.scalars(query)]


def get_report(db: sa.Connection, uid: str) -> Report:
    if found := list_reports(db, reports.c.uid == uid):
        return found[0]
    raise NotFoundError(f"There is no signed report {uid} in this library.")


def versions_of(db: sa.Connection, visit: int) -> list[Report]:
    """A visit's report, then its amendments."""
    return list_reports(db, reports.c.visit_id == visit)


def erase_reports(db: sa.Connection, condition: sa.ColumnElement[bool]) -> None:
    """The one exception. The setting opens the trigger, and never outlives the transaction."""
    set_setting(db, "erasing", True)
    db.execute(sa.delete(reports).where(condition))
    db.execute(sa.delete(settings).where(settings.c.name == "erasing"))
