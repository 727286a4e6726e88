"""The marks that tie together images which were graded as one."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from caselight.domain.hashing import content_hash, file_hash
from caselight.intake.entry import Entry, LeftOut

_MARK = re.compile(r"series-[0-9a-f]{16}")


def series_in(table: Path, cell: str) -> str:
    """Returns a series' name for `mark_series`. A mark, as in a table left out, stays as it is."""
    return cell if _MARK.fullmatch(cell) else f"{table.absolute()} {cell.casefold().split()}"


def mark_series(items: Sequence[Entry | LeftOut]) -> list[Entry | LeftOut]:
    """Returns the items with a mark for each series, in place of the name that its source gave it.

    A mark comes from the series' first image. So it holds no name or path, is the same wherever the
    files are moved, and is never that of another table's series "1". One name under two patients,
    days or eyes is two series.
    """
    members = defaultdict(list)
    for at, item in enumerate(items):
        if (name := _name(item)) and not _MARK.fullmatch(name):
            record = item.record
            members[name, record.patient, record.date, record.eye].append(at)
    marked = list(items)
    for (name, patient, _, eye), places in members.items():
        seed = _first_image([items[at] for at in places]) or name
        mark = f"series-{content_hash(ascii((seed, patient, str(eye))).encode())[:16]}"
        for at in places:
            if isinstance(item := items[at], Entry):
                marked[at] = replace(item, series=mark)
            else:
                marked[at] = replace(item, cells={**item.cells, "series": mark})
    return marked


def _name(item: Entry | LeftOut) -> str | None:
    if isinstance(item, LeftOut):
        return item.cells.get("series")
    is_graded_video = item.video and (item.grade or item.other_grades)
    return item.series or (str(item.video) if is_graded_video else None)


def _first_image(items: Sequence[Entry | LeftOut]) -> str | None:
    for item in items:
        if isinstance(item, Entry):
            with suppress(OSError):
                return file_hash(item.video or item.file)
    return None
