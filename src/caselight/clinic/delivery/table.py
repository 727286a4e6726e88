"""Signed reports as one table, with a row for each site."""

import datetime
from collections.abc import Iterable, Mapping

from caselight.clinic.delivery.documents import completed
from caselight.domain.report import Report, SiteReport
from caselight.domain.scale import MAIN
from caselight.intake.spreadsheet import table_bytes
from caselight.store.transaction import Transaction

_BEFORE_GRADES = ("patient", "issuer", "visit", "date", "site", "images", "gradable")
_AFTER_GRADES = (
    *("findings", "absent_findings", "outcome", "due", "overridden", "signer", "model", "version"),
    *("queued_at", "first_signed_at", "signed_at"),
)


def sites_table(db: Transaction, reports: Iterable[Report]) -> bytes:
    scales = db.settings.protocol.scales
    # A scale that was the library's only one had no name of its own then.
    keys = {scale.name: scale.key for scale in scales if scale.name}
    columns, rows = dict.fromkeys(scale.key for scale in scales), []
    for report in reports:
        first, latest = completed(db, [db.reports.of_visit(report.visit)[0], report])
        main = latest.scale and latest.scale.name and keys.get(latest.scale.name)
        for site in latest.examined_sites:
            row = _row(first, latest, site)
            for whose, grades in (("model", _proposed(db, first, site)), ("final", site.grades)):
                for key, grade in grades.items():
                    column = main if main and key == MAIN else key
                    columns |= {column: None} if grade else {}
                    row[f"{whose}_{column}"] = grade
            rows.append(row)
    grade_columns = [f"{whose}_{key}" for key in columns for whose in ("model", "final")]
    return table_bytes([*_BEFORE_GRADES, *grade_columns, *_AFTER_GRADES], rows)


def _row(first: Report, report: Report, site: SiteReport) -> dict[str, object]:
    outcome = report.outcome
    return {
        "patient": report.record.patient,
        "issuer": report.record.issuer,
        "visit": report.visit,
        "date": report.record.date,
        "site": site.name,
        "images": len(site.images),
        "gradable": _yes(site.gradable) if site.is_assessed else None,
        "findings": "; ".join(site.findings_that_are("present")),
        "absent_findings": "; ".join(site.findings_that_are("absent")),
        "suspected_findings": "; ".join(site.findings_that_are("suspected")),
        "past_findings": "; ".join(site.findings_that_are("history")),
        "outcome": outcome and outcome.action,
        "due": outcome and outcome.due,
        "overridden": outcome and _yes(outcome.overridden and report.proposed_action is not None),
        "signer": report.signer,
        "model": first.model,
        "version": report.version,
        "queued_at": report.queued_at,
        "first_signed_at": _time(first.signed_at),
        "signed_at": _time(report.signed_at),
    }


def _proposed(db: Transaction, first: Report, site: SiteReport) -> Mapping[str, str | None]:
    """Returns the model's grades at the first signing, after which it may have learnt the images.

    There are none for an eye whose images have since been grouped otherwise.
    """
    if first.is_by_image:  # such a report holds none, but its images keep their readings
        images = db.visits.get(first.visit).images
        readings = [image.reading for image in images if (image.image,) == site.images]
        grades = [r.grade for r in readings if r and r.model == first.model]
        return dict(zip(site.grades, grades, strict=False))
    return next((each.model_grades for each in first.sites if _is_same(each, site)), {})


def _is_same(then: SiteReport, now: SiteReport) -> bool:
    return set(then.images) == set(now.images) if now.eye else then.name == now.name


def _yes(value: bool) -> str:
    return "yes" if value else "no"


def _time(moment: datetime.datetime) -> str:
    return moment.astimezone(datetime.UTC).isoformat(timespec="seconds")
