"""`caselight audit`"""

from typing import Annotated

import typer

from caselight.cli.options import AsJson, LibraryPath
from caselight.cli.output import progress_bars, show, show_json, show_table
from caselight.library import Library


def audit(
    library: LibraryPath,
    every_grade: Annotated[
        bool, typer.Option("--all", help="List every graded case, the most doubtful first.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """List duplicates, doubtful grades and outliers, the worst first. It changes nothing."""
    with progress_bars() as progress:
        findings = Library(library, progress=progress).audit(every_grade=every_grade)
    if as_json:
        show_json({"findings": [vars(finding) for finding in findings]})
    elif findings:
        show_table(
            ("Cases", "Sources", "Score", "Finding"),
            (
                (", ".join(map(str, f.cases)), "\n".join(f.sources), f"{f.score:.2f}", f.message)
                for f in findings
            ),
        )
    else:
        show("No duplicates, doubtful grades or outliers were found.")
