"""How a command reaches its library."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from caselight.cli.output import progress_bars, say
from caselight.library import Library, local_user


@contextmanager
def working_on(folder: Path, cluster: str | None = None) -> Iterator[Library]:
    """Gives the library, with its progress and notes shown in the terminal."""
    with progress_bars() as progress:
        by = local_user("command line")
        yield Library(folder, progress=progress, cluster=cluster, notes=say, by=by)
