"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from caselight.domain.errors import CaselightError

LibraryPath = Annotated[Path, typer.Argument(metavar="LIBRARY", help="The library's folder.")]
Sources = Annotated[
    list[Path], typer.Argument(metavar="SOURCE...", help="Images, folders or case tables.")
]
Split = Annotated[
    str | None, typer.Option(help="Only the table rows of these splits, such as train,valid.")
]
GradeFrom = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="The column that holds the true grade.")
]
Encoding = Annotated[
    str | None, typer.Option(help="The encoding of a CSV that is not Unicode: cp1252, gbk, ...")
]
Columns = Annotated[
    list[str] | None,
    typer.Option("--column", help="Name a column that is not recognised: patient='MRN no'."),
]
DateOrder = Annotated[
    str | None, typer.Option(help="dmy or mdy, for dates such as 01/02/2024 that could be either.")
]
ScaleName = Annotated[
    str | None,
    typer.Option(
        "--scale", help="cataract, icdr, los-angeles, savary-miller, or grades in order: a,b,c."
    ),
]
PROTOCOLS = "diabetic-eye, nhs-diabetic-eye, cataract, upper-endoscopy, or the clinic's own file."
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Seed = Annotated[int, typer.Option(min=0, max=2**31, help="The same seed gives the same result.")]
Cluster = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Send the images to your own Ray cluster for features."),
]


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
