"""Case tables that caselight writes, and that `add` takes back."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence

_LIKE_A_FORMULA = re.compile(r"'*[=+\-@]")


def table_bytes(header: Sequence[str], rows: Iterable[Mapping[str, object]]) -> bytes:
    """Returns CSV with a byte-order mark, without which Excel misreads every script but Latin."""
    text = io.StringIO()
    # Quoted throughout, or a spreadsheet that splits at semicolons finds a formula mid-cell.
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)
    writer.writerow(header)
    writer.writerows([_as_text(row.get(name)) for name in header] for row in rows)
    return text.getvalue().encode("utf-8-sig", errors="replace")


def unguarded(cell: str) -> str:
    """Removes the apostrophe that `table_bytes` puts before text that starts like a formula."""
    return cell.removeprefix("'") if _LIKE_A_FORMULA.match(cell) else cell


def _as_text(value: object) -> str:
    text = "" if value is None else str(value).strip()
    return f"'{text}" if _LIKE_A_FORMULA.match(text) else text
