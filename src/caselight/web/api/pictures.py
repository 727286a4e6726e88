"""A visit's images and the library's, their spots, and the cases that are like them."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from caselight.domain.places import Box, Sighting, SimilarRegions
from caselight.server.case_view import NearCase, near_cases
from caselight.server.pictures import Size, picture, rings
from caselight.server.place_view import regions_like, spots_of
from caselight.store.store import Store
from caselight.web.dependencies import Body, Id, InRoom, Line, Viewed

router = APIRouter(tags=["pictures"])
_PICTURE: dict[str, Any] = {
    "response_class": Response,
    "responses": {200: {"content": {"image/jpeg": {}, "image/png": {}}}},
}


class _Subject(Body):
    grade: Line | None = None
    scale: Line | None = None
    finding: Line | None = None


_Asked = Annotated[_Subject, Query()]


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


@router.get("/images/{image}/spots")
def spots(image: Id, asked: _Asked, room: InRoom, store: Viewed) -> Sighting:
    """Where the model sees a finding, or else a grade: unless one is named, the site's."""
    return spots_of(store, room.second_reader, image, **dict(asked))


@router.get("/images/{image}/heat-map", **_PICTURE)
def heat_map(image: Id, asked: _Asked, room: InRoom, store: Viewed) -> Response:
    """The same spots as rings: transparent, to lay over the picture."""
    found = spots(image, asked, room, store)
    file = store.images.path(store.ask(lambda db: db.visits.holding(image)).image(image).image)
    return Response(rings(file, found.spots), media_type="image/png")


@router.get("/images/{image}/similar-regions")
def similar_regions(
    image: Id, left: float, top: float, right: float, bottom: float, room: InRoom, store: Viewed
) -> SimilarRegions:
    """Other patients' cases that have the like of a region, given in fractions of the picture."""
    return regions_like(store, room.second_reader, image, Box.checked((left, top, right, bottom)))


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
