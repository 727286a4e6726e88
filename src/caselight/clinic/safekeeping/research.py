"""`export --research`: the cases in use, without identities, as a table that `add` takes back."""

import datetime
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from caselight.clinic.safekeeping.pseudonyms import Pseudonyms, pseudonyms_of
from caselight.clinic.safekeeping.research_images import ResearchImage, review_name
from caselight.clinic.safekeeping.research_text import OLDEST_AGE, Redactor
from caselight.domain.case import Case
from caselight.domain.errors import CaselightError, UnreadableError
from caselight.domain.progress import Progress, silent
from caselight.domain.protocol import Protocol
from caselight.domain.protocol_file import ProtocolSource
from caselight.domain.scale import MAIN
from caselight.domain.startup import import_before_threads
from caselight.features.workers import in_threads
from caselight.intake.spreadsheet import table_bytes
from caselight.store.access_log import listing
from caselight.store.files import write_file
from caselight.store.staging import staged_folder
from caselight.store.store import Store

_COLUMNS = ("image", "patient", "date", "eye", "age", "sex", MAIN, "split", "organ", "series")
_FREE_TEXT = ("keywords", "report")
_PROTOCOL_FILE = "protocol.toml"
_SHIFT_DAYS = range(30, 395)


@dataclass
class ResearchCopy:
    table: Path
    cases: int = 0
    notes: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    held_back: dict[int, str] = field(default_factory=dict)
    """A message with the cause for each case whose image may carry a name, by the case's id."""


class _Screening(NamedTuple):
    case: Case
    png: bytes | None = None
    doubt: str | None = None
    failure: str | None = None


def export_research(
    store: Store, folder: Path, *, with_text: bool = False, progress: Progress = silent
) -> ResearchCopy:
    """Writes the copy. A person has the same pseudonym and the same shift of dates in every one."""
    with store.read() as db:
        cases, protocol, source = db.cases.all(), db.settings.protocol, db.settings.protocol_source
        known = [*db.cases.identities(), *db.visits.identities()] if with_text else []
    redactor, result, rows = Redactor(known), ResearchCopy(folder / "cases.csv"), []
    with staged_folder(folder, outside=store.folder) as staged:
        with store.write() as db:
            pseudonyms = pseudonyms_of(db)
        seeds, exported = pseudonyms.seeds(cases), []
        for case, png in _screened(store, cases, result, progress, held_back=False):
            row = _grades(case, protocol) | _row(case, seeds.get(case.id), pseudonyms)
            rows.append(row | _texts(case, redactor, result.notes) if with_text else row)
            write_file(staged / row["image"], png)
            exported.append(case.id)
        rows.sort(key=lambda row: (row["patient"], row["image"]))  # not the order of arrival
        header = [*_COLUMNS, *(scale.key for scale in protocol.scales), *_FREE_TEXT * with_text]
        write_file(staged / "cases.csv", table_bytes(list(dict.fromkeys(header)), rows))
        write_file(staged / "README.txt", _readme(protocol, source).encode())
        if source.own_text:
            write_file(staged / _PROTOCOL_FILE, source.own_text.encode())
        store.log("exported a research copy of", listing("case", exported))
    result.cases = len(rows)
    if with_text:
        result.notes.append("Free text can name people in ways that no program finds. Read it.")
    return result


def export_held_back(store: Store, folder: Path, progress: Progress = silent) -> list[Path]:
    """Writes the images that a copy would hold back, exactly as they would leave once passed."""
    result = ResearchCopy(folder)
    with staged_folder(folder, outside=store.folder) as staged:
        cases, files = store.ask(lambda db: db.cases.all()), []
        for case, png in _screened(store, cases, result, progress, held_back=True):
            write_file(staged / review_name(case), png)
            files.append(folder / review_name(case))
        store.log("exported the held-back images of", listing("case", result.held_back))
    return files


def _screened(
    store: Store, cases: Sequence[Case], result: ResearchCopy, progress: Progress, held_back: bool
) -> Iterator[tuple[Case, bytes]]:
    """Gives the cases in use that are held back, or else those that are not, each with its PNG.

    `result` gets the unreadable and the doubtful.
    """
    if not (chosen := [case for case in cases if not case.retired]):
        raise CaselightError("The library has no cases to export. Add some first.")
    with store.read() as db:
        passed, burned_in = db.passed_images.all(), db.instance_marks.burned_in()

    def screen(case: Case) -> _Screening:
        try:
            image = ResearchImage(store, case)
            doubt = None if image.pixels in passed else image.doubt(burned_in)
        except UnreadableError as error:
            return _Screening(case, failure=str(error))
        return _Screening(case, image.png() if bool(doubt) == held_back else None, doubt)

    import_before_threads()
    for done, (case, png, doubt, failure) in enumerate(in_threads(screen, chosen), start=1):
        name = f"Case {case.id} ({case.source})"
        if failure:
            result.failures.append(f"{name}: {failure}")
        if doubt:
            result.held_back[case.id] = f"{name} is held back: {doubt}."
        if png:
            yield case, png
        progress("Exporting cases", done, len(chosen))


def _row(case: Case, seed: str | None, pseudonyms: Pseudonyms) -> dict[str, str]:
    record, keyed = case.record, pseudonyms.keyed
    shift = _SHIFT_DAYS[
        int(keyed("shift", seed or case.series or case.image), 16) % len(_SHIFT_DAYS)
    ]
    known = {
        "image": f"images/{keyed('image', case.image)}.png",
        "patient": seed and pseudonyms.of(seed),
        "date": record.date and record.date - datetime.timedelta(days=shift),
        "eye": record.eye,
        "age": record.age and min(record.age, OLDEST_AGE),
        "sex": record.sex,
        MAIN: case.grade,
        "split": case.split,
        "organ": case.organ,
        "series": case.series and f"S{keyed('series', f'{seed} {case.series}')}",
    }
    return {name: "" if value is None else str(value) for name, value in known.items()}


def _grades(case: Case, protocol: Protocol) -> dict[str, str]:
    by_slot = {MAIN: case.grade, **case.other_grades}
    return {scale.key: by_slot.get(protocol.slot(scale)) or "" for scale in protocol.scales}


def _texts(case: Case, redactor: Redactor, notes: list[str]) -> dict[str, str]:
    written = zip(_FREE_TEXT, ("; ".join(case.keywords), case.report or ""), strict=True)
    texts = {name: redactor.redacted(text, case.record) for name, text in written}
    if withheld := [name for name, text in texts.items() if text is None]:
        notes.append(
            f"Case {case.id} is without its {' and '.join(withheld)}, where a word such as 'No' "
            "may be a patient's name or may deny a finding."
        )
    return {name: text or "" for name, text in texts.items()}


def _readme(protocol: Protocol, source: ProtocolSource) -> str:
    return (
        "Cases from a caselight library. Patients have pseudonyms, each patient's dates are moved "
        f"back\nby one secret amount, and ages over {OLDEST_AGE} are given as {OLDEST_AGE}. "
        "Images hold pixels only, and are black\noutside the field of view. An image of the eye "
        "can still be matched with another of the same eye.\nImages with one `series` were graded "
        "together, so their grade may not be true of each.\n\nTo add them, run in this folder:\n\n"
        f"{shlex.join(['caselight', 'add', 'LIBRARY', 'cases.csv', *_options(protocol, source)])}\n"
    )


def _options(protocol: Protocol, source: ProtocolSource) -> Iterator[str]:
    """Gives the options of `add` that make a library with the same protocol and scales."""
    if given := source.name or (source.own_text and _PROTOCOL_FILE):
        yield from ("--protocol", given)
    brought = source.protocol()
    if (main := protocol.scale) and main.name != getattr(brought.scale, "name", None):
        yield from ("--scale", str(main.name))
    elif main and main.ordered and not main.name and not brought.scales:
        yield from ("--scale", ",".join(main.grades))
    keys = {scale.key for scale in brought.scales}
    for scale in protocol.scales[1:]:
        if scale.key not in keys:
            yield from ("--also-grade", scale.key)
