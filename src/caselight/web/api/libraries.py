"""The libraries that are served, and their access logs."""

from fastapi import APIRouter

from caselight.clinic.archive.pairing import set_pairing
from caselight.server.room import LibraryLine
from caselight.server.setup import set_up
from caselight.store.access_log import LogEntry, list_log
from caselight.web.needs import Administrator, AllRooms, Body, InRoom, Line, Number, Text

router = APIRouter(tags=["libraries"])
_LOG_PAGE = 100


class Setup(Body):
    scale: Text | None = None
    paired: bool = False


class Pairing(Body):
    paired: bool


class LogSearch(Body):
    by: Line | None = None
    subject: Line | None = None
    before: Number | None = None


@router.get("/libraries")
def list_libraries(rooms: AllRooms) -> list[LibraryLine]:
    return [room.describe() for room in rooms.values()]


@router.get("/libraries/{library}")
def get_library(room: InRoom) -> LibraryLine:
    return room.describe()


@router.put("/libraries/{library}/setup")
def set_up_library(body: Setup, room: InRoom, user: Administrator) -> LibraryLine:
    """Choose an empty library's scale: a built-in one's name, or grades in order as "a,b,c"."""
    set_up(room.store, user.name, body.scale, body.paired)
    return room.describe()


@router.put("/libraries/{library}/setup/paired")
def set_paired(body: Pairing, room: InRoom, user: Administrator) -> LibraryLine:
    """Say at any time whether the images are of eyes. If so, each needs its eye to be signed."""
    set_pairing(room.store, user.name, body.paired)
    return room.describe()


@router.post("/libraries/{library}/log/search")
def search_log(body: LogSearch, room: InRoom, _: Administrator) -> list[LogEntry]:
    """The newest hundred entries whose id is below `before`."""
    with room.store.database.read() as db:
        return list_log(db, before=body.before, by=body.by, subject=body.subject, limit=_LOG_PAGE)
