"""`caselight audit`"""

from typing import Annotated

import typer

from caselight.cli.libraries import working_on
from caselight.cli.options import AsJson, LibraryPath
from caselight.cli.output import show, show_json, show_table


def audit(
    library: LibraryPath,
    every_grade: Annotated[
        bool, typer.Option("--all", help="List every graded case, the most doubtful first.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """List doubtful identities and grades, duplicates and outliers. It changes nothing."""
    with working_on(library) as opened:
        entries = opened.audit(every_grade=every_grade)
    if as_json:
        show_json({"findings": [vars(entry) for entry in entries]})
    elif entries:
        show_table(
            ("Cases", "Sources", "Score", "Problem"),
            (
                (", ".join(map(str, f.cases)), "\n".join(f.sources), f"{f.score:.2f}", f.message)
                for f in entries
            ),
        )
    else:
        show("No doubtful identities or grades, duplicates or outliers were found.")
