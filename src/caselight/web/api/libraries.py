"""The libraries that are served, and their access logs."""

from fastapi import APIRouter

from caselight.server.room import LibraryLine
from caselight.store.access_log import LogEntry
from caselight.web.dependencies import (
    Administrator,
    AllRooms,
    Body,
    InRoom,
    Line,
    Number,
    Text,
    Verbs,
    Viewed,
)

router = APIRouter(tags=["libraries"])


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
def set_up_library(body: Setup, room: InRoom, library: Verbs, _: Administrator) -> LibraryLine:
    """Choose an empty library's scale: a built-in one's name, or grades in order as "a,b,c"."""
    library.set_up(body.scale, body.paired)
    return room.describe()


@router.put("/libraries/{library}/setup/paired")
def set_paired(body: Pairing, room: InRoom, library: Verbs, _: Administrator) -> LibraryLine:
    """Say at any time whether the images are of eyes. If so, each needs its eye to be signed."""
    library.set_paired(body.paired)
    return room.describe()


@router.post("/libraries/{library}/log/search")
def search_log(body: LogSearch, store: Viewed, _: Administrator) -> list[LogEntry]:
    """The newest hundred entries whose id is below `before`."""
    return store.ask(lambda db: db.log.search(body.by, body.subject, body.before))
