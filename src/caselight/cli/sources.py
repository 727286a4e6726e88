"""The options that say how to understand a source."""

from typing import TYPE_CHECKING, Any

from caselight.cli.output import say
from caselight.domain.errors import CaselightError

if TYPE_CHECKING:
    from caselight.intake.entry import LeftOut
    from caselight.intake.options import SourceOptions


def source_options(
    split: str | None,
    encoding: str | None,
    columns: list[str] | None,
    date_order: str | None,
    **more: Any,
) -> "SourceOptions":
    """`more` holds further fields of SourceOptions, such as grade_from or answers."""
    from caselight.intake.options import SourceOptions

    return SourceOptions.typed(
        split, date_order, encoding=encoding, columns=named_columns(columns), **more
    )


def named_columns(columns: list[str] | None) -> dict[str, str]:
    headings = {}
    for text in columns or ():
        name, _, heading = text.partition("=")
        if not heading.strip():
            raise CaselightError(
                f"Write --column as NAME=HEADING, such as patient=MRN, not '{text}'."
            )
        headings[name.strip().casefold().replace("-", "_")] = heading.strip()
    return headings


def say_left_out(item: "LeftOut") -> None:
    where = f" ({item.where})" if item.where not in item.source + item.cause else ""
    say(f"Left out {item.source}{where}: {item.cause}")
