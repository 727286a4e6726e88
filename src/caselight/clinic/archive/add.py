"""`add`: sources to cases. Running it again finishes the job, and changes nothing else."""

import datetime
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from caselight.clinic.archive.merge import Difference, Merger
from caselight.clinic.archive.protocols import Choice, GivenProtocol
from caselight.clinic.archive.scales import check_can_grow, gathered, with_further
from caselight.clinic.sources import for_library
from caselight.domain.errors import CaselightError, InvalidValueError
from caselight.domain.groups import identity_doubts
from caselight.domain.hashing import content_hash
from caselight.domain.progress import Progress, silent
from caselight.domain.protocol import Protocol
from caselight.domain.record import Eye
from caselight.domain.remedy import Advised, cause_of, remedy_of
from caselight.domain.scale import Scale
from caselight.intake.batches import Checked, check_image, checked_batches
from caselight.intake.entry import COLUMNS, WHY_LEFT_OUT, Entry, LeftOut
from caselight.intake.grades import on_scales
from caselight.intake.sources import Found, SourceOptions, gather
from caselight.intake.spreadsheet import table_bytes
from caselight.store.files import write_file
from caselight.store.snapshot import copy_database
from caselight.store.spool import spool
from caselight.store.store import DATABASE_FILE, Store
from caselight.store.transaction import Transaction

# One transaction takes this much at most, so that signing never waits long for its turn.
_BATCH_CASES = 200
_BATCH_BYTES = 64 * 2**20
_MOST_LISTED = 20


@dataclass(frozen=True)
class AddOptions:
    source: SourceOptions = field(default_factory=SourceOptions)
    scale: str | None = None
    """A built-in scale's name, or grades in order as "a,b,c"."""
    update: bool = False
    new_grades: bool = False
    """Lets a scale that was gathered from cases take further grades."""
    dry_run: bool = False
    protocol: GivenProtocol | None = None
    also_grade: Sequence[str] = ()
    """The headings of columns that hold grades on further scales."""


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
    library: Store | Path,
    sources: Sequence[Path],
    options: AddOptions,
    by: str,
    progress: Progress = silent,
    job: int | None = None,
) -> AddResult:
    """Adds to an open library, or to a new one, which is made only once there is a case for it.

    The record of a `job` is written with each batch, so it is true wherever the job is stopped.
    """
    store = library if isinstance(library, Store) else None
    choice, columns = _chosen(store.ask(Choice.of) if store else Choice(), options)
    with ExitStack() as stack:
        source = for_library(store, options.source) if store else options.source
        source = replace(source.under(choice.protocol), columns={**columns, **source.columns})
        found = stack.enter_context(gather(sources, source, progress))
        if not found.items:
            raise CaselightError(_nothing_to_add(found.notes))
        if not found.columns and (heading := source.grade_from or next(iter(columns.values()), "")):
            raise CaselightError(f"'{heading}' is to be a column of a table, and no source is one.")
        stated = replace(choice, further=()).protocol
        usable = (not isinstance(_check(entry, stated), LeftOut) for entry in found.entries)
        if options.dry_run or not (store or any(usable)):
            store, options = stack.enter_context(_rehearsal(store)), replace(options, dry_run=True)
        elif isinstance(library, Path):
            store = stack.enter_context(closing(Store.open_or_create(library, by)))
        assert store is not None
        return _add_found(store, found, options, progress, job)


def _nothing_to_add(notes: Sequence[str]) -> str:
    cause = " ".join(["There is nothing to add.", *map(cause_of, notes)])
    remedy = next(filter(None, map(remedy_of, notes)), None)
    return Advised(cause, remedy) if remedy else cause


def _chosen(now: Choice, options: AddOptions) -> tuple[Choice, dict[str, str]]:
    """Returns what the library is to follow, and the heading given for each further scale."""
    choice = now.given(options.protocol, options.scale)
    if now.source.own_text and not choice.source.own_text:  # an old script must not undo its edits
        raise CaselightError(
            "This library follows a protocol of its own, which adding cases does not replace. Add "
            "them without naming a protocol, or change the library's protocol first."
        )
    return with_further(choice, options.also_grade)


@contextmanager
def _rehearsal(store: Store | None) -> Iterator[Store]:
    # A dry run is a real run on a copy of the database, so the two cannot disagree.
    with spool(store.spool_folder) if store else tempfile.TemporaryDirectory() as scratch:
        if store:
            copy_database(store.database.path, Path(scratch, DATABASE_FILE))
        with closing(Store.open_or_create(Path(scratch))) as copy:
            copy.images = store.images if store else copy.images  # only to be read
            yield copy


def _add_found(
    store: Store, found: Found, options: AddOptions, progress: Progress, job: int | None
) -> AddResult:
    result = AddResult(notes=found.notes, columns=found.columns)
    with store.write() as db:
        result.notes += _settle(db, found.entries, options)
        protocol = db.settings.protocol
        db.log.add("updated cases from a source" if options.update else "added cases")
    result.scale, merger = protocol.scale, Merger(options.update, store.images, protocol)
    check, done, not_graded = partial(_check, protocol=protocol), 0, Counter[str]()
    for checked in checked_batches(found.items, _BATCH_CASES, _BATCH_BYTES, check):
        result.left_out += [item for item in checked if isinstance(item, LeftOut)]
        batch = [item for item in checked if not isinstance(item, LeftOut)]
        files = [content for _, content in batch]
        with store.write() as db, db.jobs.adding(job) if job else nullcontext():
            # Inside the transaction, so that `erase` cannot take the files for litter.
            images = map(content_hash, files) if options.dry_run else store.images.put_all(files)
            for (entry, _), image in zip(batch, images, strict=True):
                understood = on_scales(entry, protocol)
                not_graded.update(
                    t for h, t in understood.details.items() if h not in entry.details
                )
                try:
                    merger.merge(db, understood, image)
                except InvalidValueError as error:
                    result.left_out.append(entry.left_out(str(error)))
            if job:
                db.jobs.update(
                    job, files=len(found.items), added=merger.added, changed=merger.changed
                )
        done += len(checked)
        progress("Adding cases", done, len(found.items))
    result.added, result.present, result.changed = merger.added, merger.present, merger.changed
    result.differences = merger.differences
    result.notes += merger.notes + _library_notes(store, found.entries)
    result.notes += _not_graded_notes(not_graded, protocol)
    if merger.has_spare_files and not options.dry_run:
        store.remove_stray_files()
    if result.left_out and not options.dry_run:
        result.left_out_table = _write_left_out(store, result.left_out)
    return result


def _settle(db: Transaction, entries: Sequence[Entry], options: AddOptions) -> list[str]:
    """Gives the library its protocol and scales from now on, and returns what to tell the user."""
    choice, _ = _chosen(Choice.of(db), options)
    if options.new_grades and not (options.scale or options.protocol):
        check_can_grow(choice)
    choice, notes = gathered(choice, entries, options.new_grades)
    notes += choice.apply(db)
    if db.settings.paired is None and any(entry.record.eye for entry in entries):
        db.settings.set("paired", True)
    return notes


def _check(entry: Entry, protocol: Protocol) -> Checked:
    """Returns the entry with its file, if that decodes and its grades are on the scales."""
    try:
        on_scales(entry, protocol)
    except InvalidValueError as error:
        return entry.left_out(str(error))
    return check_image(entry)


def _not_graded_notes(cells: Counter[str], protocol: Protocol) -> Iterator[str]:
    ungradable = sum(count for text, count in cells.items() if protocol.means_ungradable(text))
    if ungradable:
        yield f"Cells that say 'ungradable' give no grade, and are kept as details: {ungradable}."
    if elsewhere := cells.total() - ungradable:
        yield f"Grades of another organ than the still shows are kept as details: {elsewhere}."


def _library_notes(store: Store, entries: Sequence[Entry]) -> list[str]:
    """Tells of doubts about the added patients' identity, and of grades with only one case."""
    with store.read() as db:
        known, counts = [*db.cases.identities(), *db.visits.identities()], db.cases.counts()
    added = {entry.record.identity for entry in entries}
    notes = [d.message for d in identity_doubts(known) if not added.isdisjoint(d.identities)]
    if (more := len(notes) - _MOST_LISTED) > 0:
        notes[_MOST_LISTED:] = [f"The audit lists {more} more such patients."]
    if lone := [c.grade for c in counts if c.grade and not c.retired and c.cases == 1]:
        grades = ", ".join(lone[:_MOST_LISTED])
        notes.append(f"Grades with only one case, which is too few to learn from: {grades}.")
    return notes


def _write_left_out(store: Store, left_out: Sequence[LeftOut]) -> Path:
    # It holds patients' details, so it stays in the library, where `erase` finds it.
    rows = [{**item.cells, "where": item.where, "cause": item.cause} for item in left_out]
    filled = dict.fromkeys(name for item in left_out for name, text in item.cells.items() if text)
    needed = {*filled, "eye"} if any(name.startswith(tuple(Eye)) for name in filled) else filled
    header = [*(n for n in COLUMNS if n in needed), *(n for n in filled if n not in COLUMNS)]
    path = store.left_out_folder / f"{datetime.datetime.now():%Y-%m-%d-%H%M%S-%f}.csv"
    write_file(path, table_bytes([*header, *WHY_LEFT_OUT], rows))
    return path
