"""`read` on sources: readings, their pictures, their visits, and the worklist."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PureWindowsPath

from caselight.domain import parsing
from caselight.domain.errors import CaselightError
from caselight.domain.hashing import content_hash
from caselight.domain.progress import Progress, silent
from caselight.domain.reading import Reading, Status
from caselight.domain.record import Record
from caselight.domain.visit import joined_record
from caselight.drafting.visit import visit_draft
from caselight.intake.entry import Entry, LeftOut
from caselight.intake.options import SourceOptions
from caselight.intake.sources import gather
from caselight.models.model import load_model
from caselight.models.reading.reader import Reader
from caselight.store.files import write_file
from caselight.store.store import Store

Item = Entry | LeftOut


@dataclass(frozen=True)
class ReadOptions:
    source: SourceOptions = field(default_factory=SourceOptions)
    keywords: str | None = None
    """For every image, in place of a table's."""
    beams: int = 3
    by_visit: bool = False
    out: Path | None = None
    queue: bool = False


def typed_record(
    patient: str | None,
    date: object,
    eye: str | None,
    age: int | str | None,
    sex: str | None,
    date_order: str | None,
) -> Record:
    """What the user said of the images, in any usual spelling."""
    if parsing.means_both_eyes(eye):
        raise CaselightError("An image shows one eye. Give --eye left or --eye right.")
    return Record(
        patient=parsing.parse_patient(patient),
        date=parsing.parse_date(
            None if date is None else str(date), date_order and date_order.lower()
        ),
        eye=parsing.parse_eye(eye),
        age=parsing.parse_age(None if age is None else str(age)),
        sex=parsing.parse_sex(sex),
    )


def read_sources(
    store: Store,
    sources: Sequence[Path],
    options: ReadOptions,
    note: Callable[[str], None],
    progress: Progress = silent,
) -> Iterator[Reading]:
    """A reading for every image, in order."""
    if options.out and options.out.exists() and not options.out.is_dir():
        raise CaselightError(f"{options.out} is a file. Give --out a folder.")
    reader = Reader(store, load_model(store))
    source = replace(options.source, answers=False, in_scope=reader.in_scope)
    with gather(sources, source, progress) as found:
        for message in found.notes:
            note(message)
        items = [_with_keywords(item, options.keywords) for item in found.items]
        if source.record.eye and len(items) > 1:
            raise CaselightError(
                f"--eye is for one image, and there are {len(items)}. Read them one at a time, "
                "or from a table with an eye column."
            )
        if options.queue:
            from caselight.clinic.worklist.queueing import queue

            queued = queue(store, items, "read", progress)
            note(f"Put {queued.images} on the worklist; {len(queued.already)} already there.")
            for refused in queued.left_out:
                note(f"Not queued: {refused.source}: {refused.cause}")
        readings = reader.read(items, options.beams, progress)
        if options.by_visit:
            readings = iter(_with_visits(items, list(readings), store.paired))
        for item, reading in zip(items, readings, strict=True):
            if options.out and isinstance(item, Entry) and reading.status != Status.UNREADABLE:
                from caselight.models.reading.picture import reading_picture

                png = reading_picture(reader, reading, item.file)
                # Named by its content too, or a second left.jpg would replace another patient's.
                name = re.sub(r"[^\w.-]", "_", PureWindowsPath(item.source).stem)[:60]
                write_file(options.out / f"{name}-{content_hash(png)[:8]}.png", png)
            yield reading


def _with_keywords(item: Item, keywords: str | None) -> Item:
    if keywords is None or isinstance(item, LeftOut):
        return item
    return replace(item, keywords=parsing.parse_keywords(keywords))


def _with_visits(items: Sequence[Item], readings: list[Reading], paired: bool) -> list[Reading]:
    for number, rows in enumerate(_visits(items), start=1):
        draft = visit_draft([readings[row] for row in rows], paired)
        for row in rows:
            readings[row] = replace(readings[row], visit=number, visit_draft=draft)
    return readings


def _visits(items: Sequence[Item]) -> list[list[int]]:
    """One patient's images of one day, or one video's frames. Nothing is grouped by guess."""
    visits: list[list[int]] = []
    open_visits: dict[object, tuple[Record, list[int]]] = {}
    for row, item in enumerate(items):
        record = item.record
        key = (
            (record.patient, record.date) if record.patient else getattr(item, "video", None) or row
        )
        known, rows = open_visits.get(key, (record, []))
        joined = joined_record(known, record)
        if not rows or joined is None:
            rows = []
            visits.append(rows)
        rows.append(row)
        open_visits[key] = (joined or record, rows)
    return visits
