"""Signed reports as files, and whether they have reached the PACS."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Path, Response

from caselight.clinic.delivery.deliver import delivery_states
from caselight.clinic.delivery.export import FORMATS, export_report
from caselight.store.access_log import log
from caselight.store.outbox import Delivery
from caselight.store.reports import get_report, versions_of
from caselight.web.needs import Id, InRoom, User

router = APIRouter(tags=["reports"])


@dataclass(frozen=True)
class FormatName:
    name: str
    title: str


@dataclass(frozen=True)
class Exports:
    formats: list[FormatName]
    deliveries: dict[str, Delivery]
    """By report uid. Empty where the library has no PACS."""


@router.get("/visits/{visit}/exports")
def list_exports(visit: Id, room: InRoom) -> Exports:
    with room.store.database.read() as db:
        uids = [report.uid for report in versions_of(db, visit)]
    formats = [FormatName(name, format.title) for name, format in FORMATS.items()]
    return Exports(formats, delivery_states(room.store, uids))


@router.get("/reports/{uid}/{format}", response_class=Response)
def download_report(
    uid: str, format: Annotated[str, Path(description=", ".join(FORMATS))], room: InRoom, user: User
) -> Response:
    """Only a signed report has a uid, so a draft cannot leave."""
    name, content = export_report(room.store, uid, format)
    with room.store.database.write() as db:
        log(db, user.name, f"exported as {format}", f"visit {get_report(db, uid).visit}")
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(content, headers=headers, media_type=FORMATS[format].media_type)
