"""The worklist, and the files that did not get on it."""

import datetime

from fastapi import APIRouter
from pydantic import Field

from caselight.server import worklist_view
from caselight.server.visit_view import VisitView, view_visit
from caselight.server.worklist_view import LeftOutLine, Shelf, Worklist
from caselight.store.access_log import log_seen
from caselight.store.visits import visit_holding
from caselight.web.needs import Body, Id, InRoom, Line, Number, Page, User

router = APIRouter(tags=["worklist"])


class Search(Body):
    state: Shelf = Shelf.TO_READ
    patient: Line = Field("", description="Part of an id or of a name.")
    date_from: datetime.date | None = None
    date_to: datetime.date | None = None
    page: Page = 0


class Next(Body):
    skip: list[Number] = Field([], max_length=1000)


@router.post("/worklist/search")
def search_worklist(body: Search, room: InRoom, user: User) -> Worklist:
    """Visits to read come most urgent first, and the others newest first."""
    log_seen(room.store.database, user.name, "the worklist")
    held = room.desks.held_by_others(user.name)
    return worklist_view.search_worklist(room.store, held, **body.model_dump())


@router.post("/worklist/next")
def open_next(body: Next, room: InRoom, user: User) -> VisitView | None:
    """The most urgent visit that nobody else has open, or null."""
    if (visit := room.desks.take_next(user.name, body.skip)) is None:
        return None
    log_seen(room.store.database, user.name, f"visit {visit}")
    return view_visit(room.store, visit)


@router.get("/images/{image}/visit")
def find_visit(image: Id, room: InRoom, user: User) -> VisitView:
    """The visit that holds the image now, as after its own was joined to another."""
    with room.store.database.read() as db:
        visit = visit_holding(db, image).id
    log_seen(room.store.database, user.name, f"visit {visit}")
    return view_visit(room.store, visit)


@router.get("/left-out")
def list_left_out(room: InRoom, user: User, page: Page = 0) -> list[LeftOutLine]:
    """Files that could not be queued, newest first, each with its cause."""
    log_seen(room.store.database, user.name, "the files left out")
    return worklist_view.list_left_out(room.store, page)


@router.delete("/left-out", status_code=204)
def clear_left_out(room: InRoom, user: User, first: Number, last: Number) -> None:
    """Strike off the lines whose ids lie from `first` to `last`."""
    worklist_view.clear_left_out(room.store, user.name, first, last)
