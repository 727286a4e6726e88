"""`caselight backup`"""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from caselight.cli.options import LibraryPath
from caselight.cli.output import progress_bars, say, show


def backup(
    library: LibraryPath,
    folder: Annotated[Path, typer.Argument(metavar="BACKUP", help="A new folder.")],
) -> None:
    """Copy a library as it stands, even while it is being served."""
    from caselight.clinic.safekeeping import backup as workflow
    from caselight.store.store import Store

    with closing(Store(library)) as store, progress_bars() as progress:
        copy = workflow.backup(store, folder, progress)
    for problem in copy.problems:
        say(problem)
    show(f"Backed up the database and {copy.files} files to {folder}.")
    raise typer.Exit(1 if copy.problems else 0)
