"""Features that were computed once, under the hash of the image and the extractor's key."""

import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from numpy.typing import NDArray
from safetensors.numpy import load, save

from caselight.domain.errors import CaselightError
from caselight.store.files import disk_fault, make_folder

Arrays = dict[str, NDArray[Any]]

_VERSION = 1
_CREATE = f"""BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS features (image TEXT, recipe TEXT, arrays BLOB NOT NULL,
        checksum INTEGER, PRIMARY KEY (image, recipe));
    PRAGMA user_version = {_VERSION};
    COMMIT;"""
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class FeatureCache:
    """A file of its own. What is damaged, or of another version, is dropped and computed again."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / "features.sqlite"

    def get(self, recipe: str, images: Iterable[str]) -> Iterator[tuple[str, Arrays]]:
        query = "SELECT CAST(arrays AS BLOB), checksum FROM features WHERE image = ? AND recipe = ?"
        with self._connect() as db:
            for image in images:
                for arrays, checksum in db.execute(query, (image, recipe)).fetchall():
                    if checksum == _checksum(image, recipe, arrays):
                        yield image, load(arrays)

    def put(self, recipe: str, arrays_by_image: Mapping[str, Arrays]) -> None:
        saved = [(image, recipe, save(arrays)) for image, arrays in arrays_by_image.items()]
        rows = [(*row, _checksum(*row)) for row in saved]
        with self._connect() as db, db:
            db.executemany("INSERT OR REPLACE INTO features VALUES (?, ?, ?, ?)", rows)

    def drop_damaged(self) -> bool:
        """Checks every row, and returns whether there was any damage."""
        if not self.path.exists():
            return False
        with self._connect() as db, db:
            rows = db.execute("SELECT image, recipe, CAST(arrays AS BLOB), checksum FROM features")
            damaged = [row[:2] for row in rows if row[3] != _checksum(*row[:3])]
            db.executemany("DELETE FROM features WHERE image = ? AND recipe = ?", damaged)
            return bool(damaged)
        return True  # the whole file was dropped

    def keep_only(self, images: Set[str]) -> None:
        with self._connect() as db, db:
            found = db.execute("SELECT DISTINCT image FROM features").fetchall()
            strays = [row for row in found if row[0] not in images]
            db.executemany("DELETE FROM features WHERE image = ?", strays)

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        """Ends the caller's block quietly where the file turns out to be damaged."""
        try:
            with closing(self._open()) as db:
                yield db
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode & 0xFF not in _DAMAGE:
                cause = disk_fault(self.path.parent) or error
                raise CaselightError(f"Cannot use {self.path}: {cause}.") from error
            self.path.unlink(missing_ok=True)

    def _open(self) -> sqlite3.Connection:
        make_folder(self.path.parent)
        if not self.path.exists():
            self.path.touch(mode=0o600)
        db = sqlite3.connect(self.path, timeout=60)
        try:
            db.execute("PRAGMA secure_delete = ON")
            version, pages = db.execute(
                "SELECT * FROM pragma_user_version, pragma_page_count"
            ).fetchone()
            if not pages:
                db.executescript(_CREATE)
            if not pages or version == _VERSION:
                return db
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode & 0xFF not in _DAMAGE:
                db.close()
                raise
        db.close()
        self.path.unlink(missing_ok=True)
        return self._open()


def _checksum(image: str, recipe: str, arrays: bytes) -> int:
    return zlib.crc32(arrays, zlib.crc32(f"{image} {recipe}".encode()))
