"""The files in a folder, and what the names of its subfolders say."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from caselight.intake.entry import Entry
from caselight.intake.options import SourceOptions, split_name

_LIBRARY_MARK = "library.sqlite"
_SYSTEM_FILES = (_LIBRARY_MARK, "thumbs.db", "ehthumbs.db", "desktop.ini", "dicomdir")
_SYSTEM_FOLDERS = ("__macosx", "@eadir", "$recycle.bin")
_DOCUMENTS = re.compile(
    r"\.(txt|md|csv|tsv|tab|xls[xmb]?|ods|docx?|odt|rtf|json|xml|html?|log|ini|inf|exe|dll|py)",
    re.IGNORECASE,
)
_SPLITS = ("train", "valid", "test")
_CONTAINER = re.compile(
    r"images?|imgs?|photos?|pictures?|stills?|videos?|files|data|exports?|dicom|dcim", re.IGNORECASE
)
_NO_GRADE = re.compile(
    rf"{_CONTAINER.pattern}|unsorted|ungraded|unlabell?ed|left|right|od|os|"
    r"\d{4}[-_.]?\d\d[-_.]?\d\d.*",
    re.IGNORECASE,
)
_NAMES_IN_A_NOTE = 20


def walk(folder: Path) -> Iterator[Path]:
    """Returns the files below a folder in natural order, and subfolders that cannot be read."""
    seen = set()
    errors: list[OSError] = []
    for parent, folders, files in os.walk(folder, onerror=errors.append, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        if _LIBRARY_MARK in files:  # a library's own copies are no source
            folders.clear()
            files[:] = [_LIBRARY_MARK]
        folders.sort(key=_natural)
        yield from (Path(parent, name) for name in sorted(files, key=_natural))
    yield from (Path(error.filename) for error in errors)


def is_document(file: Path) -> bool:
    """Tells whether a file is plainly no image: a table, a note, or a system's own litter."""
    return (
        file.name.startswith(("._", "~$", ".DS_Store", ".~lock"))
        or file.name.casefold() in _SYSTEM_FILES
        or _DOCUMENTS.fullmatch(file.suffix) is not None
    )


def is_hidden(relative: Path) -> bool:
    return any(p.startswith(".") or p.casefold() in _SYSTEM_FOLDERS for p in relative.parts)


def folder_entries(folder: Path, files: list[Path], options: SourceOptions) -> list[Entry]:
    """Returns an entry for each file, graded by its subfolder: GRADE/file or SPLIT/GRADE/file.

    Under a protocol with organs, GRADE/PROCEDURE/file is a series, and any folder may be an organ.
    """
    is_dicom_disc = any(child.name.casefold() == "dicomdir" for child in folder.iterdir())
    graded = options.answers and options.folder_grades and not is_dicom_disc
    has_procedures = bool(options.protocol and options.protocol.organs)
    entries = []
    for file in files:
        relative = file.relative_to(folder)
        names = [name for name in relative.parent.parts if not options.find_organ(name)]
        split = split_name(names.pop(0)) if names and split_name(names[0]) in _SPLITS else None
        grade = names[0] if graded and names and not _NO_GRADE.fullmatch(names[0]) else None
        procedure = next((name for name in names[1:] if not _CONTAINER.fullmatch(name)), None)
        series = f"{folder} {split} {grade} {procedure}" if grade and procedure else None
        entries.append(
            Entry(
                printable(file.relative_to(options.inside) if options.inside else file),
                file,
                grade=grade and printable(grade),
                split=split,
                organ=organ_of(relative, options),
                series=series if has_procedures else None,
            )
        )
    return entries


def organ_of(relative: Path, options: SourceOptions) -> str | None:
    """Returns the organ that one of a file's folders is named after."""
    return next(filter(None, map(options.find_organ, reversed(relative.parent.parts))), None)


def passed_over(files: Sequence[Path]) -> str:
    names = ", ".join(map(printable, files[:_NAMES_IN_A_NOTE]))
    more = len(files) - _NAMES_IN_A_NOTE
    return f"Passed over as hidden or no image: {names}{f' and {more} more' if more > 0 else ''}."


def printable(name: Path | str) -> str:
    """Returns a name that can be stored and shown, which one that is not Unicode cannot."""
    return os.fsencode(name).decode(errors="replace")


def _natural(name: str) -> list[str]:
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name)]
