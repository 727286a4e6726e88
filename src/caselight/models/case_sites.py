"""Which cases show one site, and what their grades say of each."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from caselight.domain.case import Case
from caselight.domain.protocol import Protocol
from caselight.domain.record import Eye
from caselight.domain.scale import MAIN, Scale


@dataclass(frozen=True)
class CaseSite:
    """One eye or organ at one visit. Its numbers are rows of the cases that it was found in."""

    name: str | None
    visit: int
    rows: list[int]
    fellow: list[int]
    """Those of the other eye at that visit."""


def applies_to(scale: Scale, case: Case, protocol: Protocol) -> bool:
    return case.organ not in protocol.organs or scale in protocol.scales_at(str(case.organ))


def grade_on(scale: Scale, case: Case, protocol: Protocol) -> str | None:
    """Returns a case's grade. A still of another organ has none, whatever its procedure got."""
    if not applies_to(scale, case, protocol):
        return None
    grade = case.grade if protocol.slot(scale) == MAIN else case.other_grades.get(scale.key)
    return grade if grade in scale.grades else None


def site_grades(cases: Sequence[Case], protocol: Protocol) -> dict[str, str | None]:
    """Returns by scale the grade of a site with these cases, which is the worst of theirs."""
    return {s.key: s.worst(grade_on(s, case, protocol) for case in cases) for s in protocol.scales}


def case_sites(cases: Sequence[Case], protocol: Protocol) -> list[CaseSite]:
    """Returns the sites: one series, or one patient's images of one date and eye or organ."""
    visits: dict[Hashable, dict[tuple[str | None, Hashable], list[int]]] = defaultdict(dict)
    for row, case in enumerate(cases):
        record, name = case.record, protocol.site_of(case.record.eye, case.organ)
        visit = (record.identity, record.date) if record.patient else case.series or row
        visits[visit].setdefault((name, case.series or (None if name else row)), []).append(row)
    sites = []
    for number, its in enumerate(visits.values()):
        eyes = {eye: [rows for (name, _), rows in its.items() if name == eye] for eye in Eye}
        for (name, _), rows in its.items():
            other = {"left": eyes[Eye.RIGHT], "right": eyes[Eye.LEFT]}.get(name or "", [])
            sites.append(CaseSite(name, number, rows, other[0] if len(other) == 1 else []))
    return sites


def bags_of(cases: Sequence[Case], scale: Scale, protocol: Protocol) -> list[list[int]]:
    """Returns the rows of each set of cases whose grade is their site's, and not each one's.

    Outside a series that is presumed where a site's cases all agree, on a scale that has a worst.
    """
    bags = []
    for site in case_sites(cases, protocol):
        by_grade = defaultdict(list)
        for row in site.rows:
            if grade := grade_on(scale, cases[row], protocol):
                by_grade[grade].append(row)
        is_presumed = len(by_grade) == 1 and bool(scale.ordered or scale.healthy)
        if cases[site.rows[0]].series or is_presumed:
            bags += [rows for rows in by_grade.values() if len(rows) > 1]
    return bags
