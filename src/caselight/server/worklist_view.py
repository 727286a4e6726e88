"""The worklist as a page shows it."""

from collections.abc import Mapping
from dataclasses import dataclass

from caselight.domain.errors import CaselightError
from caselight.domain.reading import Status
from caselight.domain.record import Eye, Record
from caselight.domain.visit import Visit, VisitImage, VisitState
from caselight.exchange.clinic import read_clinic
from caselight.store.outbox import Delivery, Removal
from caselight.store.store import Store
from caselight.store.visits import PAGE, StateFilter, VisitFilter


@dataclass(frozen=True)
class ImageLine:
    id: int
    source: str
    eye: Eye | None
    grade: str | None
    chosen: bool
    status: Status | None
    reason: str | None


@dataclass(frozen=True)
class VisitLine:
    id: int
    record: Record
    state: VisitState
    images: list[ImageLine]
    edited_by: str | None
    open_by: str | None
    delivery: str | None
    """The state of its latest signed report, where the library has a PACS."""
    delivery_warning: str | None


@dataclass(frozen=True)
class Worklist:
    visits: list[VisitLine]
    total: int
    page_size: int
    counts: dict[StateFilter, int]
    unread_images: int
    left_out: int
    undelivered: int
    """The count of reports that the PACS has failed to take so far."""
    delivery_problem: str | None
    """Why nothing can be delivered, such as a mistake in the clinic's settings."""
    removals: list[Removal]


def search_worklist(store: Store, held: Mapping[int, str], wanted: VisitFilter) -> Worklist:
    """Returns one page of the worklist. `held` names who has which visit open."""
    store.log_seen("the worklist")
    try:
        has_pacs, problem = read_clinic(store.folder).pacs is not None, None
    except CaselightError as error:
        has_pacs, problem = False, str(error)
    with store.read() as db:
        found, total = db.visits.search(wanted)
        deliveries = db.outbox.latest_of([visit.id for visit in found]) if has_pacs else {}
        due = db.outbox.due() if has_pacs else {}
        return Worklist(
            visits=[_line(visit, held.get(visit.id), deliveries.get(visit.id)) for visit in found],
            total=total,
            page_size=PAGE,
            counts={state: db.visits.count(state) for state in StateFilter},
            unread_images=db.visits.count_due(),
            left_out=db.left_out.count(),
            undelivered=sum(one.state == "failed" for one in due.values()),
            delivery_problem=problem,
            removals=db.outbox.removals(),
        )


def _line(visit: Visit, open_by: str | None, delivery: Delivery | None) -> VisitLine:
    images = [_image_line(image) for image in visit.images]
    sent = (delivery.state, delivery.warning) if delivery else (None, None)
    return VisitLine(visit.id, visit.record, visit.state, images, visit.edited_by, open_by, *sent)


def _image_line(image: VisitImage) -> ImageLine:
    status, reason = (image.reading.status, image.reading.reason) if image.reading else (None, None)
    return ImageLine(
        image.id, image.source, image.eye, image.grade, image.has_doctors_grade, status, reason
    )
