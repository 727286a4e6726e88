"""Reading, editing and signing a visit. Every change names the revision that it was based on."""

import datetime
from dataclasses import dataclass
from typing import Annotated, cast

from fastapi import APIRouter
from pydantic import Field

from caselight.clinic.worklist import editing
from caselight.domain.decisions import FindingStatus
from caselight.domain.record import Eye, Record, Sex
from caselight.domain.report import Report
from caselight.server.visit_view import VisitView, view_visit
from caselight.web.dependencies import Body, Id, InRoom, Line, Number, Text, Verbs, Viewed

router = APIRouter(prefix="/visits/{visit}", tags=["visits"])


class Change(Body):
    revision: Number


class SiteEdit(Body):
    """Only the keys that are present change. A null `text` gives up the words for the draft."""

    grade: Line | None = None
    grades: dict[Line, Line | None] = Field({}, description="By scale. Those not named stay.")
    gradable: bool | None = None
    normal: bool = Field(False, description="For an organ in which nothing was found.")
    findings: dict[Line, FindingStatus | None] = Field({}, description="Null takes a tick away.")
    keywords: list[Text] = Field([], max_length=1000)
    text: Text | None = None


class ImageEdit(SiteEdit):
    """What is said of an image is said of its site."""

    eye: Eye | None = None
    organ: Line | None = None
    printed: bool | None = None


class OutcomeEdit(Body):
    action: Line
    within_days: Number | None = Field(None, description="If left out, as the protocol has it.")
    reason: Text = ""


class Edit(Change):
    sites: dict[Line, SiteEdit] = Field({}, description="By name, as they were before this edit.")
    images: dict[Number, ImageEdit] = Field({}, description="By the image's id.")
    outcome: OutcomeEdit | None = Field(None, description="Null goes back to the protocol's.")
    impression: Text | None = None
    reason: Text | None = Field(None, description="Why the report is amended.")


class NewRecord(Change):
    patient: Line | None = None
    name: Line | None = None
    birth_date: datetime.date | None = None
    date: datetime.date | None = None
    age: Annotated[int, Field(ge=0, le=130)] | None = None
    sex: Sex | None = None
    issuer: Line | None = Field(None, description="If left out, it stays while `patient` does.")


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
def open_visit(visit: Id, room: InRoom, store: Viewed) -> VisitView:
    view = view_visit(store, visit)
    room.presence.hold(store.by, visit)
    store.log_seen(f"visit {visit}")
    return view


@router.post("/presence")
def keep_open(visit: Id, room: InRoom, store: Viewed) -> Presence:
    """Keep the visit from being handed to others, and learn whether it has changed."""
    room.presence.hold(store.by, visit)
    revision = store.ask(lambda db: db.visits.revision(visit))
    return Presence(revision, room.presence.held_by_others(store.by).get(visit))


@router.patch("")
def edit_visit(visit: Id, body: Edit, library: Verbs, store: Viewed) -> VisitView:
    """On disk when it answers. 409 where someone else has edited since `revision`."""
    given = body.model_dump(exclude_unset=True, exclude={"revision", "reason"})
    images, changes = given.pop("images", {}), cast(editing.VisitEdit, given)
    library.edit(visit, body.revision, images, body.reason, changes=changes)
    return view_visit(store, visit)


@router.post("/reading")
def read_visit(visit: Id, room: InRoom, store: Viewed) -> VisitView:
    """Read and draft what is `due` now, rather than in their turn."""
    room.second_reader.catch_up(visit)
    return open_visit(visit, room, store)


@router.put("/record")
def set_record(visit: Id, body: NewRecord, library: Verbs, store: Viewed) -> VisitView:
    """The answer is another visit where this one joined the patient's visit of that day."""
    old = store.ask(lambda db: db.visits.get(visit)).record
    if "issuer" not in body.model_fields_set and body.patient == old.patient:
        body.issuer = old.issuer
    record = Record(**body.model_dump(exclude={"revision"}))
    return view_visit(store, library.set_record(visit, body.revision, record).id)


@router.post("/sign", status_code=201)
def sign(visit: Id, body: Signature, room: InRoom, library: Verbs) -> Report:
    """Needs the very latest revision, so that nothing is signed unseen."""
    report = library.sign(visit, body.revision, confirmed=body.confirmed)
    room.delivery.wake()
    return report


@router.post("/amend")
def begin_amendment(visit: Id, body: Change, library: Verbs, store: Viewed) -> VisitView:
    return view_visit(store, library.begin_amendment(visit, body.revision).id)


@router.post("/discard-amendment")
def discard_amendment(visit: Id, body: Change, library: Verbs, store: Viewed) -> VisitView:
    return view_visit(store, library.discard_amendment(visit, body.revision).id)


@router.post("/join")
def join(visit: Id, body: Join, library: Verbs, store: Viewed) -> VisitView:
    """Take in the images of another open visit of the same patient."""
    return view_visit(store, library.join(visit, body.revision, body.other).id)


@router.post("/detach")
def detach(visit: Id, body: Detach, library: Verbs, store: Viewed) -> VisitView:
    """Move an image to an unassigned visit of its own."""
    return view_visit(store, library.detach(visit, body.revision, body.image).id)


@router.post("/dismiss")
def dismiss(visit: Id, body: Change, library: Verbs, store: Viewed) -> VisitView:
    """Take the visit off the worklist without a report."""
    return view_visit(store, library.dismiss(visit, body.revision).id)


@router.post("/reopen")
def reopen(visit: Id, body: Change, library: Verbs, store: Viewed) -> VisitView:
    return view_visit(store, library.reopen(visit, body.revision).id)
