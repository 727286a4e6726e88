"""Acting on what a job found: the audit's findings, and a plan for pruning."""

from dataclasses import dataclass
from typing import Any

from caselight.clinic.curation.cases import log_cases_seen
from caselight.clinic.curation.overview import grades_in_use
from caselight.domain.case import Case
from caselight.domain.errors import ConflictError
from caselight.server.jobs import JobKind, last_result, result_file
from caselight.store.access_log import log
from caselight.store.cases import cases_by_id
from caselight.store.settings import get_setting, set_setting
from caselight.store.store import Store

_SHOWN = 20
_ACCEPTED = "accepted_findings"


@dataclass(frozen=True)
class OpenFinding:
    key: str
    kind: str
    message: str
    suggested_grade: str | None
    cases: list[Case]


@dataclass(frozen=True)
class OpenFindings:
    at: str
    total: int
    first: list[OpenFinding]


def open_findings(store: Store, by: str) -> OpenFindings | None:
    """Those of the last audit that nobody has settled by retiring, regrading or accepting."""
    if (result := last_result(store, JobKind.AUDIT)) is None:
        return None
    grades = grades_in_use(store)
    with store.database.read() as db:
        accepted = set(get_setting(db, _ACCEPTED) or ())
        still_open = [
            finding
            for finding in result["findings"]
            if _key(finding) not in accepted and not _is_settled(finding, grades, result["grades"])
        ]
        shown = still_open[:_SHOWN]
        cases = cases_by_id(db, [case for finding in shown for case in finding["cases"]])
    log_cases_seen(store, by, list(cases))
    first = [
        OpenFinding(
            _key(finding),
            finding["kind"],
            finding["message"],
            finding["suggested_grade"],
            [cases[case] for case in finding["cases"] if case in cases],
        )
        for finding in shown
    ]
    return OpenFindings(result["at"], len(still_open), first)


def accept_finding(store: Store, by: str, key: str) -> None:
    """The cases are right as they are. Later audits do not ask again."""
    with store.database.write() as db:
        set_setting(db, _ACCEPTED, sorted({*(get_setting(db, _ACCEPTED) or ()), key}))
        log(db, by, "accepted a finding of the audit")


def apply_plan(store: Store, by: str, planned_at: str) -> None:
    """Retire the cases of the plan that the user has in view, and of no later one."""
    from caselight.clinic.curation.prune import Pruning, apply_pruning

    result = last_result(store, JobKind.PRUNE)
    if result is None or result["at"] != planned_at:
        raise ConflictError("This plan was applied or replaced. Look at the page again.")
    apply_pruning(store, Pruning(**result["plan"]), by)
    result_file(store, JobKind.PRUNE).unlink(missing_ok=True)
    with store.database.write() as db:
        log(db, by, f"pruned {len(result['plan']['retire'])} cases")


def undo_plans(store: Store, by: str) -> int:
    from caselight.clinic.curation.prune import undo_pruning

    restored = undo_pruning(store, by)
    with store.database.write() as db:
        log(db, by, f"restored {restored} pruned cases")
    return restored


def _key(finding: dict[str, Any]) -> str:
    return f"{finding['kind']} {' '.join(map(str, sorted(finding['cases'])))}"


def _is_settled(
    finding: dict[str, Any], grades: dict[int, str | None], audited: dict[str, str | None]
) -> bool:
    in_use = [case for case in finding["cases"] if case in grades]
    if "duplicate" in finding["kind"]:
        return len(in_use) < 2
    first = finding["cases"][0]
    return first not in grades or grades[first] != audited.get(str(first))
