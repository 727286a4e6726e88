"""`caselight restore`"""

from pathlib import Path
from typing import Annotated

import typer

from caselight.cli.libraries import working_on
from caselight.cli.output import say, show


def restore(
    backup: Annotated[Path, typer.Argument(metavar="BACKUP", help="What `backup` wrote.")],
    library: Annotated[Path, typer.Argument(metavar="LIBRARY", help="A new folder.")],
) -> None:
    """Make a library from a backup, checking every file."""
    with working_on(library) as opened:
        copy = opened.restore(backup)
    for problem in copy.problems:
        say(problem)
    show(f"Restored {library} as it stood at {copy.taken_at}.")
    raise typer.Exit(1 if copy.problems else 0)
