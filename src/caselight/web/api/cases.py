"""The library's cases."""

from typing import Annotated

from fastapi import APIRouter
from pydantic import Field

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


class CaseSearch(Body):
    grade: Line | None = None
    ungraded: bool = False
    retired: bool = False
    text: Line = Field("", description="Part of a patient's id or name, file, keyword or report.")
    ids: Annotated[list[Number], Field(max_length=5000)] | None = None
    page: Page = 0


class NewGrade(Body):
    grade: Line | None


@router.post("/cases/search")
def search_cases(body: CaseSearch, store: Viewed) -> CasePage:
    return case_view.search_cases(store, CaseFilter(**body.model_dump()))


@router.get("/cases/counts")
def count_cases(store: Viewed) -> list[Count]:
    return store.ask(lambda db: db.cases.counts())


@router.get("/cases/map")
def case_map(room: InRoom) -> CaseMap:
    return case_view.case_map(room.store, room.second_reader)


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
    library.regrade(case, body.grade)
    return get_case(case, store)


@router.post("/cases/{case}/retire")
def retire(case: Id, library: Verbs, store: Viewed, _: Administrator) -> CaseDetail:
    library.retire(case)
    return get_case(case, store)


@router.post("/cases/{case}/restore")
def restore(case: Id, library: Verbs, store: Viewed, _: Administrator) -> CaseDetail:
    library.reinstate(case)
    return get_case(case, store)
