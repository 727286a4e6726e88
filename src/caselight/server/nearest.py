"""The nearest cases of an image on the worklist."""

from dataclasses import dataclass

from caselight.clinic.curation.cases import log_cases_seen
from caselight.clinic.worklist.editing import image_of
from caselight.server.room import Room
from caselight.store.cases import cases_by_id
from caselight.store.visits import visit_holding


@dataclass(frozen=True)
class NearCase:
    """Another patient's case, without the details that say whose."""

    case: int
    distance: float
    grade: str | None
    signed: bool
    runner_up: bool
    """It is not among the nearest, but is the nearest of the second most likely grade."""


def near_cases(room: Room, image_id: int, by: str) -> list[NearCase]:
    with room.store.database.read() as db:
        visit = visit_holding(db, image_id)
    nearest, runner_up = room.second_reader.nearest(visit, image_of(visit, image_id))
    shown = [*nearest, runner_up] if runner_up and runner_up not in nearest else nearest
    with room.store.database.read() as db:
        cases = cases_by_id(db, [neighbour.case for neighbour in shown])
    log_cases_seen(room.store, by, list(cases))
    return [
        NearCase(case.id, near.distance, case.grade, case.signed, near not in nearest)
        for near in shown
        if (case := cases.get(near.case))
    ]
