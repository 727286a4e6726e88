"""The one way in: images, folders, videos and case tables, to entries."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from caselight.domain.errors import CaselightError
from caselight.domain.progress import Progress, silent
from caselight.intake import folders
from caselight.intake.entry import Entry, LeftOut
from caselight.intake.examine import examine
from caselight.intake.options import SourceOptions, split_name
from caselight.intake.series import mark_series
from caselight.intake.sheets import is_table
from caselight.intake.table import NoCaseTableError, read_table

__all__ = ["Found", "SourceOptions", "gather"]


@dataclass
class Found:
    items: list[Entry | LeftOut] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    columns: dict[str, dict[str, str]] = field(default_factory=dict)
    """For each table, how each heading was understood."""

    @property
    def entries(self) -> list[Entry]:
        return [item for item in self.items if isinstance(item, Entry)]


@contextmanager
def gather(
    sources: Sequence[Path], options: SourceOptions | None = None, progress: Progress = silent
) -> Iterator[Found]:
    """Gives all that the sources hold, in order. A video's frames last until the block ends."""
    options = options or SourceOptions()
    found = Found()
    for source in sources:
        if source.is_dir():
            _list_folder(source, options, found)
        elif source.name.casefold() == "dicomdir" and source.is_file():
            _list_folder(source.parent, options, found)
        elif is_table(source):
            _list_table(source, options, found)
        else:
            name = source.relative_to(options.inside) if options.inside else source
            found.items.append(Entry(folders.printable(name), source))
    listed, found.items = found.items, []
    with ExitStack() as stack:
        scratch = cache(lambda: Path(stack.enter_context(options.scratch())))
        for done, item in enumerate(listed, start=1):
            found.items += (
                [item]
                if isinstance(item, LeftOut)
                else examine(item, options, scratch, found.notes)
            )
            progress("Looking at files", done, len(listed))
        found.items = mark_series(found.items)
        yield found


def _list_table(path: Path, options: SourceOptions, found: Found) -> set[Path]:
    if not path.is_file():
        raise CaselightError(f"There is no table at {path}. Check the name.")
    table = read_table(path, options)
    found.items += table.items
    found.notes += table.notes
    found.columns[folders.printable(path)] = table.columns
    return table.named_files


def _list_folder(folder: Path, options: SourceOptions, found: Found) -> None:
    # A case table at the top of the folder speaks for all its images, named or not.
    images, skipped, named = [], [], set[Path]()
    has_table = False
    for file in folders.walk(folder):
        relative = file.relative_to(folder)
        if folders.is_hidden(relative) or file.name.startswith("~$"):
            skipped.append(relative)
        elif file.parent == folder and is_table(file) and file.suffix.lower() != ".txt":
            try:
                named |= _list_table(file, options, found)
                has_table = True
                found.notes.append(f"The folder holds the case table {relative}, which was read.")
            except NoCaseTableError:
                skipped.append(relative)
        elif folders.is_document(file):
            skipped.append(relative)
        else:
            images.append(file)
    real_names = set(map(os.path.realpath, named))
    rest = [file for file in images if not named or os.path.realpath(file) not in real_names]
    entries = folders.folder_entries(folder, rest, options)
    if has_table:
        cause = "No row of the folder's table names this file. Add a row, or give the file itself."
        found.items += [
            LeftOut(e.source, cause, cells={"image": str(e.file.absolute())}) for e in entries
        ]
    else:
        wanted = {None, *map(split_name, options.split)}
        found.items += [entry for entry in entries if not options.split or entry.split in wanted]
    if skipped:
        found.notes.append(folders.passed_over(skipped))
    if not images and not has_table:
        found.notes.append(f"The folder {folders.printable(folder)} holds no images.")
