"""`caselight backup`"""

from pathlib import Path
from typing import Annotated

import typer

from caselight.cli.libraries import working_on
from caselight.cli.options import LibraryPath
from caselight.cli.output import say, show


def backup(
    library: LibraryPath,
    folder: Annotated[Path, typer.Argument(metavar="BACKUP", help="A new folder.")],
) -> None:
    """Copy a library as it stands, even while it is being served."""
    with working_on(library) as opened:
        copy = opened.backup(folder)
    for line in (*copy.problems, *copy.notes):
        say(line)
    show(f"Backed up the database and {copy.files} files to {folder}.")
    raise typer.Exit(1 if copy.problems else 0)
