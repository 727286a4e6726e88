"""`export --research`: the cases in use, without identities, as a table that `add` takes back."""

import datetime
import hmac
import io
import re
import secrets
from dataclasses import dataclass, field
from pathlib import Path

from caselight.domain.case import Case
from caselight.domain.errors import CaselightError, UnreadableError
from caselight.domain.progress import Progress, silent
from caselight.domain.scale import Scale
from caselight.images.decode import decode, read_file
from caselight.images.field import blank_outside_field, find_field
from caselight.intake.spreadsheet import table_bytes
from caselight.store.files import write_file
from caselight.store.staging import staged_folder
from caselight.store.store import Store

_COLUMNS = ("image", "patient", "date", "eye", "age", "sex", "grade", "split")
_FREE_TEXT = ("keywords", "report")
_OLDEST_AGE = 90  # the very old are few, and so can be recognised
_SHIFT_DAYS = range(30, 395)
_YEAR, _MONTH, _DAY = r"(?:19|20)\d\d", r"(?:0[1-9]|1[0-2])", r"\d\d?(?:st|nd|rd|th)?"
_MONTH_NAME = (
    r"(?<![a-z])(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|"
    r"sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)(?![a-z])\.?"
)
_DATE_FORMS = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?(?:T\d[\d:]*)?",
    r"\d\d?[-/.]\d\d?[-/.]\d{4}",
    r"\d\d?(?P<mark>[-/.])\d\d?(?P=mark)\d\d",  # one mark throughout: 0.5-0.75 is no date
    rf"{_YEAR}{_MONTH}[0-3]\d(?:T?\d{{4,6}})?",
    rf"{_YEAR}[-/.]{_MONTH}|{_MONTH}[-/.]{_YEAR}",
    r"\d{2,4} ?年 ?\d\d? ?月(?: ?\d\d? ?[日号]?)?|\d\d? ?月 ?\d\d? ?[日号]",
    rf"{_DAY}(?: of |[-. ]*){_MONTH_NAME}(?:[-, ]*(?:{_YEAR}|\d\d))?",
    rf"{_MONTH_NAME}[- ]*(?:(?:{_DAY}, *|{_DAY} +)?{_YEAR}|{_DAY})",
)
# Only a digit marks a date's edge: to `\b`, Chinese characters and the T before a time are a word.
_DATE = re.compile(rf"(?<!\d)(?:{'|'.join(_DATE_FORMS)})(?!\d)", re.IGNORECASE)


@dataclass
class ResearchCopy:
    table: Path
    cases: int = 0
    notes: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)


def export_research(
    store: Store, folder: Path, *, with_text: bool = False, progress: Progress = silent
) -> ResearchCopy:
    """A patient has the same pseudonym and the same shift of dates in every copy."""
    with store.read() as db:
        chosen = [case for case in db.cases.all() if not case.retired]
    if not chosen:
        raise CaselightError("The library has no cases to export. Add some first.")
    result = ResearchCopy(folder / "cases.csv")
    rows, borderless = [], 0
    with staged_folder(folder, outside=store.folder) as staged:
        key = _key(store)
        for done, case in enumerate(chosen, start=1):
            row = _row(case, key) | (_text(case) if with_text else {})
            try:
                borderless += not _write_image(store.images.path(case.image), staged / row["image"])
                rows.append(row)
            except UnreadableError as error:
                result.failures.append(f"Case {case.id} ({case.source}): {error}")
            progress("Exporting cases", done, len(chosen))
        rows.sort(key=lambda row: (row["patient"], row["image"]))  # not the order of arrival
        header = (*_COLUMNS, *_FREE_TEXT) if with_text else _COLUMNS
        write_file(staged / "cases.csv", table_bytes(header, rows))
        write_file(staged / "README.txt", _readme(store.scale).encode())
    result.cases = len(rows)
    if borderless:
        result.notes.append(
            f"Images with no border to blank: {borderless}. Lettering that lies over the picture "
            "itself stays, so look at them before they leave."
        )
    if with_text:
        result.notes.append("Free text can name people in ways that no program finds. Read it.")
    return result


def _key(store: Store) -> bytes:
    with store.write() as db:
        key = db.settings.get("research_key") or secrets.token_hex(32)
        db.settings.set("research_key", key)
        db.log.add("exported a research copy")
    return bytes.fromhex(key)


def _row(case: Case, key: bytes) -> dict[str, str]:
    def keyed(purpose: str, value: str) -> str:
        return hmac.new(key, f"{purpose} {value}".encode(), "sha256").hexdigest()[:20]

    record = case.record
    shift = _SHIFT_DAYS[int(keyed("shift", record.patient or case.image), 16) % len(_SHIFT_DAYS)]
    known = {
        "image": f"images/{keyed('image', case.image)}.png",
        "patient": record.patient and f"P{keyed('patient', record.patient)}",
        "date": record.date and record.date - datetime.timedelta(days=shift),
        "eye": record.eye,
        "age": record.age and min(record.age, _OLDEST_AGE),
        "sex": record.sex,
        "grade": case.grade,
        "split": case.split,
    }
    return {name: "" if value is None else str(value) for name, value in known.items()}


def _text(case: Case) -> dict[str, str]:
    """Without the patient's own name and ID, and without dates, which would undo the shift."""
    words = [case.record.patient or "", *re.findall(r"\w{2,}", case.record.name or "")]
    # Chinese has no spaces between words, so only Latin letters and digits mark a word's edge.
    own = [rf"(?<![A-Za-z0-9]){re.escape(word)}(?![A-Za-z0-9])" for word in words if word]
    telling = re.compile("|".join([_DATE.pattern, *own]), re.IGNORECASE)
    texts = {"keywords": "; ".join(case.keywords), "report": case.report or ""}
    return {name: telling.sub("[removed]", text) for name, text in texts.items()}


def _write_image(original: Path, target: Path) -> bool:
    """Pixels only. Returns whether the picture has a border."""
    picture = decode(read_file(original))
    file = io.BytesIO()
    blank_outside_field(picture).save(file, "PNG", compress_level=3)
    write_file(target, file.getvalue())
    outline = find_field(picture).outline
    return not ((outline == 0) | (outline == 1)).any(axis=1).all() or len(outline) > 4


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
