"""Reading, editing and signing a visit. Every change names the revision that it was based on."""

import datetime
from dataclasses import dataclass
from typing import Annotated, cast

from fastapi import APIRouter
from pydantic import Field

from caselight.clinic.worklist import editing, regrouping, signing
from caselight.domain.record import Eye, Record, Sex
from caselight.domain.report import Report
from caselight.domain.visit import Visit
from caselight.server.room import Room
from caselight.server.visit_view import VisitView, view_visit
from caselight.store.access_log import log_seen
from caselight.store.visits import get_visit
from caselight.web.needs import Body, Id, InRoom, Line, Number, Text, User

router = APIRouter(prefix="/visits/{visit}", tags=["visits"])


class Change(Body):
    revision: Number


class ImageEdit(Body):
    """Only the keys that are present change. A null `text` gives up the words for the draft."""

    eye: Eye | None = None
    keywords: list[Text] = Field([], max_length=1000)
    grade: Line | None = None
    text: Text | None = None


class Edit(Change):
    images: dict[Number, ImageEdit] = Field({}, description="By the image's id.")
    reason: Text | None = Field(None, description="Why the report is amended.")


class NewRecord(Change):
    patient: Line | None = None
    name: Line | None = None
    birth_date: datetime.date | None = None
    date: datetime.date | None = None
    age: Annotated[int, Field(ge=0, le=130)] | None = None
    sex: Sex | None = None


class Signature(Change):
    confirmed: bool = Field(False, description="The doctor has seen the visit's `confirmations`.")


class Join(Change):
    other: Number


class Detach(Change):
    image: Number


@dataclass(frozen=True)
class Presence:
    revision: int
    open_by: str | None


@router.get("")
def open_visit(visit: Id, room: InRoom, user: User) -> VisitView:
    view = view_visit(room.store, visit)
    room.desks.hold(user.name, visit)
    log_seen(room.store.database, user.name, f"visit {visit}")
    return view


@router.post("/presence")
def keep_open(visit: Id, room: InRoom, user: User) -> Presence:
    """Keep the visit from being handed to others, and learn whether it has changed."""
    room.desks.hold(user.name, visit)
    with room.store.database.read() as db:
        revision = get_visit(db, visit).revision
    return Presence(revision, room.desks.held_by_others(user.name).get(visit))


@router.patch("")
def edit_visit(visit: Id, body: Edit, room: InRoom, user: User) -> VisitView:
    """On disk when it answers. 409 where someone else has edited since `revision`."""
    images = {
        image: cast(editing.ImageEdit, edit.model_dump(exclude_unset=True))
        for image, edit in body.images.items()
    }
    return _view(
        room, editing.edit(room.store, visit, body.revision, user.name, images, body.reason)
    )


@router.post("/reading")
def read_visit(visit: Id, room: InRoom, user: User) -> VisitView:
    """Read and draft the images that are `due` now, rather than in their turn."""
    room.second_reader.catch_up(visit)
    return open_visit(visit, room, user)


@router.put("/record")
def set_record(visit: Id, body: NewRecord, room: InRoom, user: User) -> VisitView:
    """The answer is another visit where this one joined the patient's visit of that day."""
    record = Record(**body.model_dump(exclude={"revision"}))
    return _view(room, regrouping.set_record(room.store, visit, body.revision, user.name, record))


@router.post("/sign", status_code=201)
def sign(visit: Id, body: Signature, room: InRoom, user: User) -> Report:
    """Needs the very latest revision, so that nothing is signed unseen."""
    report = signing.sign(room.store, visit, body.revision, user.name, confirmed=body.confirmed)
    room.courier.wake()
    return report


@router.post("/amend")
def begin_amendment(visit: Id, body: Change, room: InRoom, user: User) -> VisitView:
    return _view(room, signing.begin_amendment(room.store, visit, body.revision, user.name))


@router.post("/discard-amendment")
def discard_amendment(visit: Id, body: Change, room: InRoom, user: User) -> VisitView:
    return _view(room, signing.discard_amendment(room.store, visit, body.revision, user.name))


@router.post("/join")
def join(visit: Id, body: Join, room: InRoom, user: User) -> VisitView:
    """Take in the images of another open visit of the same patient."""
    return _view(room, regrouping.join(room.store, visit, body.revision, user.name, body.other))


@router.post("/detach")
def detach(visit: Id, body: Detach, room: InRoom, user: User) -> VisitView:
    """Move an image to an unassigned visit of its own."""
    return _view(room, regrouping.detach(room.store, visit, body.revision, user.name, body.image))


@router.post("/dismiss")
def dismiss(visit: Id, body: Change, room: InRoom, user: User) -> VisitView:
    """Take the visit off the worklist without a report."""
    return _view(room, editing.dismiss(room.store, visit, body.revision, user.name))


@router.post("/reopen")
def reopen(visit: Id, body: Change, room: InRoom, user: User) -> VisitView:
    return _view(room, editing.reopen(room.store, visit, body.revision, user.name))


def _view(room: Room, visit: Visit) -> VisitView:
    return view_visit(room.store, visit.id)
