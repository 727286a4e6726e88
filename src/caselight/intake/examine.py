"""What a file itself says: its DICOM header, and its frames if it has several."""

import stat
from contextlib import suppress
from dataclasses import fields, replace
from pathlib import Path

from caselight.domain.errors import InvalidValueError, UnreadableError
from caselight.domain.parsing import age_on
from caselight.domain.record import Record
from caselight.images.decode import has_further_pictures
from caselight.images.forms import HEAD_BYTES, Form, form_of
from caselight.intake.entry import Entry, LeftOut
from caselight.intake.options import SourceOptions


def examine(
    entry: Entry, options: SourceOptions, scratch: Path, notes: list[str]
) -> list[Entry] | list[LeftOut]:
    """The entry, completed from its header, or one for each frame that was chosen from it."""
    try:
        form = form_of(_head(entry.file))
        entry = replace(entry, record=_merge(entry.record, options.record, "you gave"))
        if form is Form.DICOM:
            from caselight.images.dicom_header import read_header, record_of

            stated = record_of(read_header(entry.file))
            if not entry.where and entry.grade in (stated.patient, stated.name):
                entry = replace(entry, grade=None)  # a folder for each patient, not for each grade
            entry = replace(entry, record=_merge(entry.record, stated, "the file's header says"))
        entry = _with_age(entry)
        if form in (Form.DICOM, Form.TIFF, Form.VIDEO):
            from caselight.intake.frames import frame_entries

            return frame_entries(entry, form, options, scratch, notes)
    except (UnreadableError, InvalidValueError) as error:
        return [entry.left_out(str(error))]
    with suppress(UnreadableError):  # decoding names the damage
        if has_further_pictures(entry.file, form):
            notes.append(f"Only the main picture of {entry.source} is taken. Export the others.")
    return [entry]


def _head(path: Path) -> bytes:
    try:
        if stat.S_ISFIFO(path.stat().st_mode):
            raise UnreadableError("This is a pipe, not a file. Save the image first.")
        with path.open("rb") as file:
            return file.read(HEAD_BYTES)
    except OSError as error:
        raise UnreadableError(f"Cannot open the file: {error.strerror}.") from error


def _merge(known: Record, other: Record, other_says: str) -> Record:
    """Fill the blanks of `known`. On patient and eye the two must agree."""
    for name in ("patient", "eye"):
        ours, theirs = getattr(known, name), getattr(other, name)
        if ours is not None and theirs is not None and ours != theirs:
            raise InvalidValueError(
                f"The {name} is given as '{ours}', but {other_says} '{theirs}'. Find out which is "
                "right, and correct the other."
            )
    blanks = [field.name for field in fields(known) if getattr(known, field.name) is None]
    return replace(known, **{name: getattr(other, name) for name in blanks})


def _with_age(entry: Entry) -> Entry:
    record = entry.record
    if record.age is None and record.date and record.birth_date:
        return replace(entry, record=replace(record, age=age_on(record.date, record.birth_date)))
    return entry
