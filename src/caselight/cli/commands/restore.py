"""`caselight restore`"""

from pathlib import Path
from typing import Annotated

import typer

from caselight.cli.output import progress_bars, say, show


def restore(
    backup: Annotated[Path, typer.Argument(metavar="BACKUP", help="What `backup` wrote.")],
    library: Annotated[Path, typer.Argument(metavar="LIBRARY", help="A new folder.")],
) -> None:
    """Make a library from a backup, checking every file."""
    from caselight.clinic.safekeeping import backup as workflow

    with progress_bars() as progress:
        copy = workflow.restore(backup, library, progress)
    for problem in copy.problems:
        say(problem)
    show(f"Restored {library} as it stood at {copy.taken_at}.")
    raise typer.Exit(1 if copy.problems else 0)
