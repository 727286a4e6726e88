"""A visit's images and the library's, their heat maps, and their nearest cases."""

from typing import Any

from fastapi import APIRouter, Response

from caselight.clinic.worklist.editing import image_of
from caselight.server.nearest import NearCase, near_cases
from caselight.server.pictures import Size, as_png, picture
from caselight.server.room import Room
from caselight.store.access_log import log_seen
from caselight.store.cases import get_case
from caselight.store.visits import visit_holding
from caselight.web.needs import Id, InRoom, User

router = APIRouter(tags=["pictures"])
_PICTURE: dict[str, Any] = {
    "response_class": Response,
    "responses": {200: {"content": {"image/jpeg": {}, "image/png": {}}}},
}


@router.get("/images/{image}/picture", **_PICTURE)
def visit_picture(image: Id, room: InRoom, user: User, size: Size = Size.FULL) -> Response:
    """Upright 8-bit RGB, whatever the file's form. `full` is lossless."""
    with room.store.database.read() as db:
        visit = visit_holding(db, image)
    return _picture(room, image_of(visit, image).image, size, user.name, f"visit {visit.id}")


@router.get("/cases/{case}/picture", **_PICTURE)
def case_picture(case: Id, room: InRoom, user: User, size: Size = Size.FULL) -> Response:
    with room.store.database.read() as db:
        image = get_case(db, case).image
    return _picture(room, image, size, user.name, f"case {case}")


@router.get("/similar-cases/{case}/picture", **_PICTURE)
def similar_picture(case: Id, room: InRoom, user: User, size: Size = Size.FULL) -> Response:
    """A case to show beside another patient: black outside its field, where a name may stand."""
    with room.store.database.read() as db:
        image = get_case(db, case).image
    return _picture(room, image, size, user.name, f"case {case}", field_only=True)


@router.get("/images/{image}/heat-map", **_PICTURE)
def heat_map(image: Id, room: InRoom, user: User) -> Response:
    """Where the model sees the image's present grade: transparent, to lay over the picture."""
    with room.store.database.read() as db:
        visit = visit_holding(db, image)
    found = image_of(visit, image)
    log_seen(room.store.database, user.name, f"visit {visit.id}")
    return Response(as_png(room.second_reader.heat_map(found)), media_type="image/png")


@router.get("/images/{image}/nearest")
def nearest_cases(image: Id, room: InRoom, user: User) -> list[NearCase]:
    """Other patients' cases as the library is now, nearest first."""
    return near_cases(room, image, user.name)


def _picture(
    room: Room, image: str, size: Size, by: str, subject: str, *, field_only: bool = False
) -> Response:
    if size != Size.THUMBNAIL:  # the list that a thumbnail stands in is logged instead
        log_seen(room.store.database, by, subject)
    content, media_type = picture(room.store.images.path(image), size, field_only=field_only)
    return Response(content, media_type=media_type)
