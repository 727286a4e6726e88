"""`add`: sources to cases. Running it again finishes the job, and changes nothing else."""

import datetime
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import sqlalchemy as sa

from caselight.clinic.archive.merge import Difference, Merger
from caselight.clinic.archive.scales import settle_scale
from caselight.domain.errors import CaselightError, InvalidValueError
from caselight.domain.hashing import content_hash
from caselight.domain.progress import Progress, silent
from caselight.domain.scale import Scale, named_scale
from caselight.intake.batches import Checked, check_image, checked_batches
from caselight.intake.columns import COLUMNS
from caselight.intake.entry import Entry, LeftOut
from caselight.intake.sources import Found, SourceOptions, gather
from caselight.intake.spreadsheet import table_bytes
from caselight.models.reading.frame_scope import frame_scope
from caselight.store.files import write_file
from caselight.store.schema import cases
from caselight.store.settings import set_setting
from caselight.store.snapshot import copy_database
from caselight.store.store import DATABASE_FILE, Store

LEFT_OUT_FOLDER = "left-out"
# One transaction takes this much at most, so that signing never waits long for its turn.
_BATCH_CASES = 200
_BATCH_BYTES = 64 * 2**20
_WRITES_AT_ONCE = 16  # each waits for the disk, which confirms many as fast as one


@dataclass(frozen=True)
class AddOptions:
    source: SourceOptions = field(default_factory=SourceOptions)
    scale: str | None = None
    """A built-in scale's name, or grades in order as "a,b,c"."""
    update: bool = False
    new_grades: bool = False
    """Let a scale that was gathered from cases take further grades."""
    dry_run: bool = False
    by: str = "add"
    """Whom the history of a changed case names."""


@dataclass
class AddResult:
    added: int = 0
    present: int = 0
    """Already there, and left as they were."""
    changed: int = 0
    """Already there, and had blanks filled or values updated."""
    differences: list[Difference] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)
    left_out_table: Path | None = None
    notes: list[str] = field(default_factory=list)
    columns: dict[str, dict[str, str]] = field(default_factory=dict)
    scale: Scale | None = None


def add(
    store: Store,
    sources: Sequence[Path],
    options: AddOptions | None = None,
    progress: Progress = silent,
) -> AddResult:
    return add_to_folder(store.folder, sources, options, progress)


def add_to_folder(
    folder: Path,
    sources: Sequence[Path],
    options: AddOptions | None = None,
    progress: Progress = silent,
) -> AddResult:
    """Add to the library in `folder`. A new one is created only once there is a case for it."""
    options = options or AddOptions()
    stated = named_scale(options.scale) if options.scale else None
    exists = (folder / DATABASE_FILE).is_file()
    with ExitStack() as stack:
        source = options.source
        if exists and source.in_scope is None:
            source = replace(
                source, in_scope=frame_scope(stack.enter_context(closing(Store(folder))))
            )
        found = stack.enter_context(gather(sources, source, progress))
        if not found.items:
            raise CaselightError(" ".join(["There is nothing to add.", *found.notes]))
        rehearse = options.dry_run or not (exists or any(_usable(e, stated) for e in found.entries))
        opened = _scratch_copy(folder) if rehearse else closing(Store.open_or_create(folder))
        store = stack.enter_context(opened)
        result = _add_found(store, found, stated, replace(options, dry_run=rehearse), progress)
        if result.left_out and not rehearse:
            result.left_out_table = _write_left_out(store, result.left_out)
    return result


@contextmanager
def _scratch_copy(folder: Path) -> Iterator[Store]:
    """A dry run is a real run on a copy of the database, so the two cannot disagree."""
    with tempfile.TemporaryDirectory(prefix="caselight-") as scratch:
        if (folder / DATABASE_FILE).is_file():
            Store(folder).close()  # refuses a newer library under its own name
            copy_database(folder / DATABASE_FILE, Path(scratch, DATABASE_FILE))
        with closing(Store.open_or_create(Path(scratch))) as store:
            yield store


def _add_found(
    store: Store, found: Found, stated: Scale | None, options: AddOptions, progress: Progress
) -> AddResult:
    result = AddResult(notes=found.notes, columns=found.columns)
    grades = dict.fromkeys(entry.grade for entry in found.entries if entry.grade)
    with store.database.write() as db:
        result.scale, is_new = settle_scale(db, stated, grades, options.new_grades)
        if _is_paired(result.scale, found.entries):
            set_setting(db, "paired", True)
    if result.scale and result.scale.open and is_new:
        result.notes.append(_describe_gathered(result.scale))
    merger = Merger(options.update, options.by)
    keep = content_hash if options.dry_run else store.images.put
    check, done = partial(_check, scale=result.scale), 0
    for checked in checked_batches(found.items, _BATCH_CASES, _BATCH_BYTES, check):
        result.left_out += [item for item in checked if isinstance(item, LeftOut)]
        batch = [item for item in checked if not isinstance(item, LeftOut)]
        with store.database.write() as db, ThreadPoolExecutor(_WRITES_AT_ONCE) as pool:
            # Inside the transaction, so that `erase` cannot take the files for litter.
            images = pool.map(keep, [content for _, content in batch])
            for (entry, _), image in zip(batch, images, strict=True):
                try:
                    merger.merge(db, entry, image)
                except InvalidValueError as error:
                    result.left_out.append(entry.left_out(str(error)))
        done += len(checked)
        progress("Adding cases", done, len(found.items))
    result.added, result.present, result.changed = merger.added, merger.present, merger.changed
    result.differences = merger.differences
    result.notes += merger.notes + _lone_grades(store)
    return result


def _check(entry: Entry, scale: Scale | None) -> Checked:
    """The entry with its grade as the scale spells it, and its file, which decodes."""
    try:
        grade = scale.parse(entry.grade, entry.where) if scale and entry.grade else None
    except InvalidValueError as error:
        hint = " If it is a new grade, give --new-grades." if scale and scale.open else ""
        return entry.left_out(f"{error}{hint}")
    checked = check_image(entry)
    return checked if isinstance(checked, LeftOut) else (replace(entry, grade=grade), checked[1])


def _usable(entry: Entry, scale: Scale | None) -> bool:
    return not isinstance(_check(entry, scale), LeftOut)


def _is_paired(scale: Scale | None, entries: Sequence[Entry]) -> bool:
    if scale is not None and scale.organ is not None:
        return scale.paired
    return any(entry.record.eye for entry in entries)


def _describe_gathered(scale: Scale) -> str:
    if scale.ordered:
        return (
            f"The grades are taken in the order {' < '.join(scale.grades)}. No disease is assumed."
        )
    return (
        f"The grades are taken as having no order: {', '.join(scale.grades[:50])}"
        f"{', …' if len(scale.grades) > 50 else ''}. If they have one, give it with --scale a,b,c."
    )


def _lone_grades(store: Store) -> list[str]:
    in_use = cases.c.grade.is_not(None), cases.c.retired.is_(None)
    query = sa.select(cases.c.grade).where(*in_use).group_by("grade").having(sa.func.count() == 1)
    with store.database.read() as db:
        lone = ", ".join(db.scalars(query.limit(20)))
    return [f"Grades with only one case, which is too few to learn from: {lone}."] if lone else []


def _write_left_out(store: Store, left_out: Sequence[LeftOut]) -> Path:
    """It holds patients' details, so it stays in the library, where `erase` finds it."""
    rows = [{**item.cells, "where": item.where, "cause": item.cause} for item in left_out]
    header = [name for name in (*COLUMNS, "where", "cause") if any(row.get(name) for row in rows)]
    path = store.folder / LEFT_OUT_FOLDER / f"{datetime.datetime.now():%Y-%m-%d-%H%M%S-%f}.csv"
    write_file(path, table_bytes(header, rows))
    return path
