"""A visit's images and the library's, their heat maps, and their nearest cases."""

from typing import Any

from fastapi import APIRouter, Response

from caselight.domain.errors import CaselightError
from caselight.server.case_view import NearCase, near_cases
from caselight.server.pictures import Size, as_png, picture
from caselight.store.store import Store
from caselight.web.dependencies import Id, InRoom, Viewed

router = APIRouter(tags=["pictures"])
_PICTURE: dict[str, Any] = {
    "response_class": Response,
    "responses": {200: {"content": {"image/jpeg": {}, "image/png": {}}}},
}


@router.get("/images/{image}/picture", **_PICTURE)
def visit_picture(image: Id, store: Viewed, size: Size = Size.FULL) -> Response:
    """Upright 8-bit RGB, whatever the file's form. `full` is lossless."""
    visit = store.ask(lambda db: db.visits.holding(image))
    return _picture(store, visit.image(image).image, size, f"visit {visit.id}")


@router.get("/cases/{case}/picture", **_PICTURE)
def case_picture(case: Id, store: Viewed, size: Size = Size.FULL) -> Response:
    return _picture(store, store.ask(lambda db: db.cases.get(case)).image, size, f"case {case}")


@router.get("/similar-cases/{case}/picture", **_PICTURE)
def similar_picture(case: Id, store: Viewed, size: Size = Size.FULL) -> Response:
    """A case to show beside another patient: black outside its field, where a name may stand."""
    image = store.ask(lambda db: db.cases.get(case)).image
    return _picture(store, image, size, f"case {case}", field_only=True)


@router.get("/images/{image}/heat-map", **_PICTURE)
def heat_map(image: Id, room: InRoom, store: Viewed) -> Response:
    """Where the model sees the site's main grade: transparent, to lay over the picture."""
    with store.read() as db:
        visit = db.visits.holding(image)
        site = db.visits.conclusion(visit).of_image(image).site
    if (grade := site.given[site.scales[0].key] if site.scales else None) is None:
        raise CaselightError("A heat map shows where a grade is seen. Choose a grade first.")
    store.log_seen(f"visit {visit.id}")
    layer = room.second_reader.reader().heat_map(store.images.path(visit.image(image).image), grade)
    return Response(as_png(layer), media_type="image/png")


@router.get("/images/{image}/nearest")
def nearest_cases(image: Id, room: InRoom, store: Viewed) -> list[NearCase]:
    """Other patients' cases as the library is now, nearest first."""
    return near_cases(store, room.second_reader, image)


def _picture(
    store: Store, image: str, size: Size, subject: str, field_only: bool = False
) -> Response:
    if size != Size.THUMBNAIL:  # the list that a thumbnail stands in is logged instead
        store.log_seen(subject)
    content, media_type = picture(store.images.path(image), size, field_only=field_only)
    return Response(content, media_type=media_type)
