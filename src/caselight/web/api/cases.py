"""The library's cases."""

from typing import Annotated

from fastapi import APIRouter
from pydantic import Field

from caselight.domain.scale import MAIN
from caselight.server import case_view
from caselight.server.case_view import CaseDetail, CaseMap
from caselight.store.cases import CaseFilter, CasePage, Count
from caselight.web.dependencies import (
    Administrator,
    Body,
    Id,
    InRoom,
    Line,
    Number,
    Page,
    Verbs,
    Viewed,
)

router = APIRouter(tags=["cases"])
ScaleName = Annotated[Line, Field(description="Its name in this library; 'grade' is the main one.")]


class CaseSearch(Body):
    scale: ScaleName = MAIN
    grade: Line | None = None
    ungraded: bool = False
    retired: bool = False
    text: Line = Field("", description="Part of a patient, file, keyword, report or detail.")
    ids: Annotated[list[Number], Field(max_length=5000)] | None = None
    page: Page = 0


class NewGrade(Body):
    grade: Line | None
    scale: ScaleName = MAIN


@router.post("/cases/search")
def search_cases(body: CaseSearch, store: Viewed) -> CasePage:
    return case_view.search_cases(store, CaseFilter(**body.model_dump()))


@router.get("/cases/counts")
def count_cases(store: Viewed, scale: ScaleName = MAIN) -> list[Count]:
    return case_view.count_cases(store, scale)


@router.get("/cases/map")
def case_map(room: InRoom, scale: ScaleName = MAIN) -> CaseMap:
    return case_view.case_map(room.store, room.second_reader, scale)


@router.get("/keywords")
def list_keywords(store: Viewed) -> list[str]:
    """The library's keywords, commonest first."""
    return store.ask(lambda db: db.cases.common_keywords())


@router.get("/cases/{case}")
def get_case(case: Id, store: Viewed) -> CaseDetail:
    return case_view.case_detail(store, case)


@router.put("/cases/{case}/grade")
def regrade(
    case: Id, body: NewGrade, library: Verbs, store: Viewed, _: Administrator
) -> CaseDetail:
    """A signed grade changes only by an amendment to its report."""
    library.regrade(case, body.grade, body.scale)
    return get_case(case, store)


@router.post("/cases/{case}/retire")
def retire(case: Id, library: Verbs, store: Viewed, _: Administrator) -> CaseDetail:
    library.retire(case)
    return get_case(case, store)


@router.post("/cases/{case}/restore")
def restore(case: Id, library: Verbs, store: Viewed, _: Administrator) -> CaseDetail:
    library.reinstate(case)
    return get_case(case, store)
