"""Signed reports. The database itself refuses to change one."""

from collections.abc import Collection
from typing import Any

import sqlalchemy as sa

from caselight.domain.errors import NotFoundError
from caselight.domain.json_form import as_json, from_json
from caselight.domain.report import Report
from caselight.domain.scale import MAIN
from caselight.store.room_schema import reports
from caselight.store.table import Condition, Queries


class Reports(Queries):
    def all(self) -> list[Report]:
        """Returns every version, in the order of signing."""
        return self._where()

    def get(self, uid: str) -> Report:
        if found := self._where(reports.c.uid == uid):
            return found[0]
        raise NotFoundError(f"There is no signed report {uid} in this library.")

    def of_visit(self, visit: int) -> list[Report]:
        """Returns a visit's report, then its amendments."""
        return self._where(reports.c.visit_id == visit)

    def latest_of(self, visits: Collection[int]) -> dict[int, Report]:
        return {report.visit: report for report in self._where(reports.c.visit_id.in_(visits))}

    def is_empty(self) -> bool:
        return self._db.scalar(sa.select(reports.c.uid).limit(1)) is None

    def insert(self, report: Report) -> None:
        content = as_json(Report, report)
        row = {
            "uid": report.uid,
            "visit_id": report.visit,
            "version": report.version,
            "patient": report.record.patient,
            "signed_at": report.signed_at.isoformat(timespec="microseconds"),
            "scale": content.pop("scale"),
            "content": content,
        }
        self._db.execute(sa.insert(reports), row)

    def _where(self, *conditions: Condition) -> list[Report]:
        query = sa.select(reports.c.content, reports.c.scale).where(*conditions)
        rows = self._db.execute(query.order_by(sa.text("reports.rowid")))
        return [from_json(Report, _with_sites(row.content, row.scale)) for row in rows]


def _with_sites(content: dict[str, Any], scale: dict[str, Any] | None) -> dict[str, Any]:
    """Returns a report's fields. One that was signed image by image keeps a part for each."""
    if "sites" in content:
        return content | {"scale": scale}
    eyes, sites = [part["eye"] for part in content["parts"]], []
    for at, part in enumerate(content["parts"]):
        eye, title = part["eye"], f"Image {at + 1}"
        if eye:
            number = f", image {eyes[: at + 1].count(eye)}" if eyes.count(eye) > 1 else ""
            title = f"{eye.capitalize()} eye{number}"
        images, grades = [part["image"]], {(scale or {}).get("key", MAIN): part["grade"]}
        site = {"name": eye or f"image-{at + 1}", "title": title, "grades": grades}
        code = (scale or {}).get("codes", {}).get("site")
        sites.append(part | site | {"images": images, "printed": images, "code": code})
    return content | {"scale": scale, "sites": sites}
