"""`export --research`: the cases in use, without identities, as a table that `add` takes back."""

import datetime
import hmac
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from caselight.clinic.safekeeping.research_images import ResearchImage, review_name
from caselight.clinic.safekeeping.research_text import redacted
from caselight.domain.case import Case
from caselight.domain.errors import CaselightError, UnreadableError
from caselight.domain.groups import people, related
from caselight.domain.progress import Progress, silent
from caselight.domain.scale import Scale
from caselight.intake.spreadsheet import table_bytes
from caselight.store.files import write_file
from caselight.store.staging import staged_folder
from caselight.store.store import Store

_COLUMNS = ("image", "patient", "date", "eye", "age", "sex", "grade", "split")
_FREE_TEXT = ("keywords", "report")
_OLDEST_AGE = 90  # the very old are few, and so can be recognised
_SHIFT_DAYS = range(30, 395)


@dataclass
class ResearchCopy:
    table: Path
    cases: int = 0
    notes: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    held_back: dict[int, str] = field(default_factory=dict)
    """A message with the cause for each case whose image may carry a name, by the case's id."""


def export_research(
    store: Store, folder: Path, *, with_text: bool = False, progress: Progress = silent
) -> ResearchCopy:
    """Writes the copy. A person has the same pseudonym and the same shift of dates in every one."""
    with store.read() as db:
        cases = db.cases.all()
        known = [*db.cases.identities(), *db.visits.identities()] if with_text else []
    namesakes = {identity: group for group in related(known) for identity in group}
    persons, result, rows = _persons(cases), ResearchCopy(folder / "cases.csv"), []
    with staged_folder(folder, outside=store.folder) as staged:
        key = _key(store)
        for case, image in _screened(store, cases, result, progress):
            if case.id not in result.held_back:
                row = _row(case, persons.get(case.id), key)
                if with_text:
                    patient = namesakes.get(case.record.identity, [])
                    row["keywords"] = redacted("; ".join(case.keywords), patient)
                    row["report"] = redacted(case.report or "", patient)
                write_file(staged / row["image"], image.png())
                rows.append(row)
        rows.sort(key=lambda row: (row["patient"], row["image"]))  # not the order of arrival
        header = (*_COLUMNS, *_FREE_TEXT) if with_text else _COLUMNS
        write_file(staged / "cases.csv", table_bytes(header, rows))
        write_file(staged / "README.txt", _readme(store.scale).encode())
    result.cases = len(rows)
    if with_text:
        result.notes.append("Free text can name people in ways that no program finds. Read it.")
    return result


def export_held_back(store: Store, folder: Path, progress: Progress = silent) -> list[Path]:
    """Writes the images that a copy would hold back, exactly as they would leave once passed."""
    result = ResearchCopy(folder)
    with staged_folder(folder, outside=store.folder) as staged:
        store.log("exported the images that are held back from research")
        files = []
        for case, image in _screened(store, store.ask(lambda db: db.cases.all()), result, progress):
            if case.id in result.held_back:
                write_file(staged / review_name(case), image.png())
                files.append(folder / review_name(case))
    return files


def _screened(
    store: Store, cases: Sequence[Case], result: ResearchCopy, progress: Progress
) -> Iterator[tuple[Case, ResearchImage]]:
    """Gives each case in use with its image. `result` gets the unreadable and the doubtful."""
    if not (chosen := [case for case in cases if not case.retired]):
        raise CaselightError("The library has no cases to export. Add some first.")
    passed = store.ask(lambda db: db.passed_images.all())
    for done, case in enumerate(chosen, start=1):
        name = f"Case {case.id} ({case.source})"
        try:
            image = ResearchImage(store, case)
            if image.pixels not in passed and (doubt := image.doubt()):
                result.held_back[case.id] = f"{name} is held back: {doubt}."
        except UnreadableError as error:
            result.failures.append(f"{name}: {error}")
        else:
            yield case, image
        progress("Exporting cases", done, len(chosen))


def _persons(cases: Sequence[Case]) -> dict[int, str]:
    """Returns, by case, the text from which its patient's pseudonym and shift of dates derive.

    That is the ID on the person's earliest case, which later cases do not change. One who came
    second under an ID, or who has none, is told apart by the number of that case.
    """
    identities = [case.record.identity for case in cases]
    sure = [each for each in identities if each.patient or (each.name and each.birth_date)]
    person_of = {each: person[0] for person in people(sure) for each in person}
    seeds, taken, found = {}, set(), {}
    for case in sorted(cases, key=lambda case: (case.record.patient is None, case.id)):
        if person := person_of.get(case.record.identity):
            if person not in seeds:
                patient = case.record.patient
                seeds[person] = patient if patient and patient not in taken else f"\0{case.id}"
                taken.add(patient)
            found[case.id] = seeds[person]
    return found


def _key(store: Store) -> bytes:
    with store.write() as db:
        key = db.settings.get("research_key") or secrets.token_hex(32)
        db.settings.set("research_key", key)
        db.log.add("exported a research copy")
    return bytes.fromhex(key)


def _row(case: Case, person: str | None, key: bytes) -> dict[str, str]:
    def keyed(purpose: str, value: str) -> str:
        return hmac.new(key, f"{purpose} {value}".encode(), "sha256").hexdigest()[:20]

    record = case.record
    shift = _SHIFT_DAYS[int(keyed("shift", person or case.image), 16) % len(_SHIFT_DAYS)]
    known = {
        "image": f"images/{keyed('image', case.image)}.png",
        "patient": person and f"P{keyed('patient', person)}",
        "date": record.date and record.date - datetime.timedelta(days=shift),
        "eye": record.eye,
        "age": record.age and min(record.age, _OLDEST_AGE),
        "sex": record.sex,
        "grade": case.grade,
        "split": case.split,
    }
    return {name: "" if value is None else str(value) for name, value in known.items()}


def _readme(scale: Scale | None) -> str:
    order = scale and (scale.name or (scale.ordered and ",".join(scale.grades)))
    return (
        "Cases from a caselight library. Patients have pseudonyms, each patient's dates are moved "
        f"back\nby one secret amount, and ages over {_OLDEST_AGE} are given as {_OLDEST_AGE}. "
        "Images hold pixels only, and are black\noutside the field of view. An image of the eye "
        "can still be matched with another of the same eye.\n\n"
        "Add them with `caselight add LIBRARY cases.csv`"
        + (f", and give --scale as: {order}\n" if order else ".\n")
    )
