"""A database as it stood at one moment, while others go on writing."""

import sqlite3
from contextlib import closing
from pathlib import Path

from caselight.domain.errors import CaselightError


def copy_database(source: Path, target: Path) -> None:
    target.touch(mode=0o600)
    try:
        with closing(sqlite3.connect(source)) as live, closing(sqlite3.connect(target)) as copy:
            live.backup(copy)
    except sqlite3.DatabaseError as error:
        raise CaselightError(f"Cannot copy {source} to {target.parent}: {error}.") from error
