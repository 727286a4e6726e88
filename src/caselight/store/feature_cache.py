"""Features that were computed once, under the hash of the image and the recipe's key."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load, save

from caselight.domain.errors import CaselightError
from caselight.store.files import make_folder

Arrays = dict[str, NDArray[Any]]
_CREATE = """CREATE TABLE IF NOT EXISTS features
    (image TEXT, recipe TEXT, arrays BLOB NOT NULL, PRIMARY KEY (image, recipe))"""


class FeatureCache:
    """A file of its own, with no migrations: deleting it costs only time."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / "features.sqlite"

    def get(self, recipe: str, images: Iterable[str]) -> Iterator[tuple[str, Arrays]]:
        query = "SELECT arrays FROM features WHERE image = ? AND recipe = ?"
        with self._connect() as db:
            for image in images:
                for (arrays,) in db.execute(query, (image, recipe)).fetchall():
                    with suppress(SafetensorError):  # a damaged row is computed again
                        yield image, load(arrays)

    def put(self, recipe: str, arrays_by_image: Mapping[str, Arrays]) -> None:
        rows = [(image, recipe, save(arrays)) for image, arrays in arrays_by_image.items()]
        with self._connect() as db, db:
            db.executemany("INSERT OR REPLACE INTO features VALUES (?, ?, ?)", rows)

    def forget_images(self, images: Iterable[str]) -> None:
        with self._connect() as db, db:
            db.executemany("DELETE FROM features WHERE image = ?", [(each,) for each in images])

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        make_folder(self.path.parent)
        if not self.path.exists():
            self.path.touch(mode=0o600)
        try:
            with closing(sqlite3.connect(self.path, timeout=60)) as db:
                db.execute("PRAGMA secure_delete = ON")
                db.execute(_CREATE)
                yield db
        except sqlite3.DatabaseError as error:
            raise CaselightError(
                f"Cannot use {self.path}: {error}. If the disk is not full, delete that file: "
                "it holds only features, which are computed again."
            ) from error
