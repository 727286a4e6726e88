"""The pages. Each is an empty frame, which its script fills from the API."""

from pathlib import Path
from typing import Any
from urllib.parse import quote

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse
from fastapi.templating import Jinja2Templates

from caselight.domain.reading import BLANK
from caselight.domain.visit import EARLIEST_DATE
from caselight.drafting.table import DRAFTERS
from caselight.grading.registry import GRADERS
from caselight.server.accounts import SHORTEST_PASSWORD
from caselight.server.room import Room
from caselight.server.uploads import LIMITS, MOST_FILES
from caselight.store.accounts import Role
from caselight.web.dependencies import Administrator, AllRooms, Id, InRoom, User

router = APIRouter()
_templates = Jinja2Templates(Path(__file__).parent / "templates")
_templates.env.globals |= {
    "blank": BLANK,
    "earliest_date": EARLIEST_DATE,
    "shortest_password": SHORTEST_PASSWORD,
    "upload_limits": LIMITS,
    "most_files": MOST_FILES,
}


def error_page(request: Request, status: int, message: str) -> Response:
    return _templates.TemplateResponse(request, "error.html", {"message": message}, status)


@router.get("/sign-in")
def sign_in(request: Request) -> Response:
    return _templates.TemplateResponse(request, "sign_in.html")


@router.get("/welcome")
def welcome(request: Request) -> Response:
    return _templates.TemplateResponse(request, "welcome.html")


@router.get("/")
def home(rooms: AllRooms) -> Response:
    return RedirectResponse(_address(next(iter(rooms.values()))), 303)


@router.get("/libraries/{library}")
def worklist(request: Request, room: InRoom, user: User) -> Response:
    if user.role == Role.ADMINISTRATOR and room.describe().paired is None:
        return RedirectResponse(f"{_address(room)}/setup", 303)
    return _page(request, room, "worklist")


@router.get("/libraries/{library}/visits/{visit}")
def reading(request: Request, room: InRoom, visit: Id) -> Response:
    return _page(request, room, "reading")


@router.get("/libraries/{library}/due")
def due(request: Request, room: InRoom) -> Response:
    return _page(request, room, "due")


@router.get("/libraries/{library}/library")
def library(request: Request, room: InRoom) -> Response:
    return _page(request, room, "library", graders=GRADERS, drafters=DRAFTERS)


@router.get("/libraries/{library}/setup")
def setup(request: Request, room: InRoom, _: Administrator) -> Response:
    return _page(request, room, "setup")


@router.get("/libraries/{library}/log")
def log(request: Request, room: InRoom, _: Administrator) -> Response:
    return _page(request, room, "log")


@router.get("/libraries/{library}/accounts")
def accounts(request: Request, room: InRoom) -> Response:
    return _page(request, room, "accounts")


def _page(request: Request, room: Room, page: str, **more: Any) -> Response:
    user, state = request.state.account, request.app.state
    context = {
        "page": page,
        "library": room.describe(),
        "here": _address(room),
        "libraries": {name: _address(other) for name, other in state.rooms.items()},
        "user": user,
        "is_administrator": user.role == Role.ADMINISTRATOR,
        "idle_seconds": state.accounts.idle_seconds,
    }
    return _templates.TemplateResponse(request, f"{page}.html", context | more)


def _address(room: Room) -> str:
    return f"/libraries/{quote(room.name)}"
