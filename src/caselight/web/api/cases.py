"""The library's cases."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter
from pydantic import Field

from caselight.clinic.curation import cases as curation
from caselight.clinic.curation import overview
from caselight.clinic.curation.cases import CaseDetail, CasePage
from caselight.store.access_log import log_seen
from caselight.web.needs import Administrator, Body, Id, InRoom, Line, Number, Page, User

router = APIRouter(tags=["cases"])


class CaseSearch(Body):
    grade: Line | None = None
    ungraded: bool = False
    retired: bool = False
    text: Line = Field("", description="Part of a patient's id or name, file, keyword or report.")
    ids: Annotated[list[Number], Field(max_length=5000)] | None = None
    page: Page = 0


class NewGrade(Body):
    grade: Line | None


@dataclass(frozen=True)
class CaseMap:
    """Four lists of one length. Cases that look alike to the model lie close together."""

    cases: list[int]
    x: list[float]
    y: list[float]
    grades: list[str | None]


@router.post("/cases/search")
def search_cases(body: CaseSearch, room: InRoom, user: User) -> CasePage:
    return curation.browse(room.store, user.name, **body.model_dump())


@router.get("/cases/counts")
def count_cases(room: InRoom) -> list[overview.Count]:
    return overview.count_cases(room.store)


@router.get("/cases/map")
def case_map(room: InRoom) -> CaseMap:
    grades = overview.grades_in_use(room.store)
    places = {case: at for case, at in room.second_reader.case_map().items() if case in grades}
    x, y = ([round(float(at[axis]), 4) for at in places.values()] for axis in (0, 1))
    return CaseMap(list(places), x, y, [grades[case] for case in places])


@router.get("/keywords")
def list_keywords(room: InRoom) -> list[str]:
    """The library's keywords, commonest first."""
    return curation.common_keywords(room.store)


@router.get("/cases/{case}")
def get_case(case: Id, room: InRoom, user: User) -> CaseDetail:
    detail = curation.case_detail(room.store, case)
    log_seen(room.store.database, user.name, f"case {case}")
    return detail


@router.put("/cases/{case}/grade")
def regrade(case: Id, body: NewGrade, room: InRoom, user: Administrator) -> CaseDetail:
    """A signed grade changes only by an amendment to its report."""
    curation.regrade(room.store, case, user.name, body.grade)
    return curation.case_detail(room.store, case)


@router.post("/cases/{case}/retire")
def retire(case: Id, room: InRoom, user: Administrator) -> CaseDetail:
    curation.retire(room.store, case, user.name)
    return curation.case_detail(room.store, case)


@router.post("/cases/{case}/restore")
def restore(case: Id, room: InRoom, user: Administrator) -> CaseDetail:
    curation.restore(room.store, case, user.name)
    return curation.case_detail(room.store, case)
