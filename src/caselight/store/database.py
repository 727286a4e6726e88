"""One SQLite file: transactions, and the migrations that bring it up to date."""

import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import sqlalchemy as sa

from caselight.domain.errors import CaselightError
from caselight.store.files import disk_fault

_WAIT_FOR_WRITER_SECONDS = 60
_MIGRATIONS = Path(__file__).parent / "migrations"
_PRAGMAS = ("synchronous = FULL", "foreign_keys = ON", "secure_delete = ON")


class Database:
    """Safe to share between threads and processes. Readers never wait for a writer."""

    def __init__(self, path: Path, library: Path | None = None) -> None:
        """Opens and upgrades it. A migration finds the images in `library`, or beside it."""
        self.path, self._library = path, library or path.parent
        self._engine = sa.create_engine(
            sa.URL.create("sqlite", database=str(path)),
            connect_args={"timeout": _WAIT_FOR_WRITER_SECONDS, "isolation_level": None},
            max_overflow=-1,
            hide_parameters=True,  # an error must not carry a patient's details into a log
        )
        sa.event.listen(self._engine, "connect", _configure)
        self._upgrade()

    def read(self) -> AbstractContextManager[sa.Connection]:
        return self._transaction("BEGIN")

    def write(self) -> AbstractContextManager[sa.Connection]:
        return self._transaction("BEGIN IMMEDIATE")

    def scrub(self) -> None:
        """Rebuilds the file from what is left in it, and empties the write-ahead log."""
        with self._transaction("VACUUM") as db:
            is_busy, *_ = db.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()
        if is_busy:
            raise CaselightError(f"Another program keeps reading {self.path}.")

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sa.Connection]:
        try:
            with self._engine.begin() as connection:
                connection.exec_driver_sql(begin)
                yield connection
        except sa.exc.DatabaseError as error:
            if type(error) not in (sa.exc.DatabaseError, sa.exc.OperationalError):
                raise
            cause = disk_fault(self.path.parent) or error.orig
            raise CaselightError(
                f"Cannot use {self.path}: {cause}. The last step was not saved."
            ) from error

    def _upgrade(self) -> None:
        known = sorted(path.name[:4] for path in (_MIGRATIONS / "versions").glob("[0-9]*.py"))
        with self.read() as connection:
            found = None
            if sa.inspect(connection).has_table("alembic_version"):
                found = connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
        if found == known[-1]:
            return
        if found is not None and found not in known:
            self.close()
            raise CaselightError(
                f"{self.path} was written by a newer caselight (format {found}; this one knows "
                f"up to {known[-1]}). Upgrade caselight. Nothing was changed."
            )
        from alembic import command, config

        with self._transaction("PRAGMA journal_mode = WAL"):
            pass
        with self.write() as connection:
            settings = config.Config(
                attributes={"connection": connection, "library": self._library}
            )
            settings.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
            command.upgrade(settings, "head")


def _configure(connection: sqlite3.Connection, _: object) -> None:
    for pragma in _PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
