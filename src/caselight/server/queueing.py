"""From an upload to the worklist."""

from dataclasses import dataclass, replace

from caselight.clinic.worklist.queueing import queue
from caselight.domain.visit import check_date
from caselight.intake.entry import LeftOut
from caselight.intake.sources import SourceOptions, gather
from caselight.server.room import Room


@dataclass(frozen=True)
class QueueResult:
    images: int
    visits: list[int]
    already: list[str]
    left_out: list[LeftOut]
    notes: list[str]


def queue_upload(room: Room, upload: str, by: str, options: SourceOptions) -> QueueResult:
    check_date(options.record.date)
    folder = room.uploads.folder(upload, by)
    options = replace(options, answers=False, inside=folder, in_scope=room.second_reader.in_scope)
    with gather([folder], options) as found:
        queued = queue(room.store, found.items, by)
    room.uploads.discard(upload, by)
    left_out = [replace(item, cells={}) for item in queued.left_out]
    return QueueResult(queued.images, sorted(queued.visits), queued.already, left_out, found.notes)
