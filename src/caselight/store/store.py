"""A library's folder. It holds no absolute path, so it can be moved or copied."""

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self, TypeVar

from caselight.domain.errors import CaselightError, NotFoundError
from caselight.domain.protocol import Protocol
from caselight.domain.scale import Scale
from caselight.domain.system import make_private
from caselight.store.access_log import listing
from caselight.store.database import Database
from caselight.store.feature_cache import FeatureCache
from caselight.store.files import make_folder, remove
from caselight.store.images import ImageFiles
from caselight.store.models import ModelFiles
from caselight.store.transaction import Transaction

DATABASE_FILE = "library.sqlite"
_Answer = TypeVar("_Answer")


class Store:
    """An open library. It is safe to share between threads and processes."""

    def __init__(self, folder: Path, by: str = "caselight") -> None:
        """Opens a library. `by` is whom the log and each case's history name."""
        self.folder, self.by = folder, by
        self.database = Database(database_in(folder))
        self.images = ImageFiles(folder / "images")
        self.model_files = ModelFiles(folder / "models")
        self.weights_folder = folder / "weights"
        self.functions: Sequence[Callable[[Any], Any]] = ()
        """The user's own features, which a folder cannot hold."""
        self.left_out_folder = folder / "left-out"
        self.cache_folder = folder / "cache"
        """Holds only what can be computed or sent again."""
        self.feature_cache = FeatureCache(self.cache_folder)
        self.server_folder = self.cache_folder / "room"
        """Holds uploads and the results of jobs."""
        self.exported_starter = self.server_folder / "starter.safetensors"
        """Where the one that was made in the browser waits to be downloaded."""
        self.tuning_folder = self.cache_folder / "tuning"
        """Holds how far the tuning of a network has come, until its model is stored."""
        self.spool_folder = self.cache_folder / "spool"
        """Holds patients' files on their way in or out, which must not lie outside the library."""

    @classmethod
    def open_or_create(cls, folder: Path, by: str = "caselight") -> Self:
        path = folder / DATABASE_FILE
        if folder.is_file() or (folder.is_dir() and any(folder.iterdir()) and not path.exists()):
            raise CaselightError(f"{folder} is not a library, and is not empty. Name a new folder.")
        if not path.exists():
            make_folder(folder)
            make_private(folder)
            path.touch(mode=0o600)
        return cls(folder, by)

    def acting_as(self, by: str) -> Self:
        """Returns the same open library, for another person's actions."""
        other = copy.copy(self)
        other.by = by
        return other

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        """Gives one consistent view of the database. It never waits for a writer."""
        with self.database.read() as db:
            yield Transaction(db, self.by)

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        """Makes the caller the only writer until the block ends. An exception undoes all of it."""
        with self.database.write() as db:
            yield (transaction := Transaction(db, self.by))
            transaction.search_texts.catch_up()

    def ask(self, question: Callable[[Transaction], _Answer]) -> _Answer:
        with self.read() as db:
            return question(db)

    @property
    def protocol(self) -> Protocol:
        return self.ask(lambda db: db.settings.protocol)

    @property
    def scale(self) -> Scale | None:
        return self.ask(lambda db: db.settings.scale)

    @property
    def paired(self) -> bool | None:
        return self.ask(lambda db: db.settings.paired)

    @property
    def current_model(self) -> int | None:
        return self.ask(lambda db: db.settings.model)

    def log(self, action: str, subject: str = "") -> None:
        """Logs an action that changes nothing else in the database."""
        with self.write() as db:
            db.log.add(action, subject)

    def log_seen(self, subject: str) -> None:
        if not self.ask(lambda db: db.log.has_lately("saw", subject)):
            self.log("saw", subject)

    def log_listed(self, action: str, noun: str, numbers: Iterable[int]) -> None:
        """Logs the cases or visits of a list, but for those that this person was just shown."""
        if new := self.ask(lambda db: db.log.not_lately(action, noun, numbers)):
            self.log(action, listing(noun, new))

    def expected_files(self, db: Transaction) -> dict[Path, str]:
        """Returns each image and model file, with the SHA-256 that it must have."""
        files = {self.images.path(image): image for image in sorted(db.integrity.images())}
        for model in db.models.all():
            files |= self.model_files.paths(model)
        return files

    def remove_stray_files(self) -> None:
        """Deletes the images, features and models that the database no longer names."""
        with self.write() as db:  # files are only written under this lock
            expected = self.expected_files(db)
            files = {*self.images.folder.glob("*/*"), *self.model_files.folder.glob("*/*")}
            self.feature_cache.keep_only({path.name for path in expected})
            folders = set(self.model_files.folder.glob("*/")) - {p.parent for p in expected}
            for path in (*(files - expected.keys()), *folders):
                remove(path)

    def close(self) -> None:
        self.database.close()


def database_in(folder: Path) -> Path:
    path = folder / DATABASE_FILE
    if not path.is_file():
        raise NotFoundError(
            f"There is no library at {folder}. Create one with `caselight add {folder} SOURCE`."
        )
    if (folder / "images").is_dir() and path.stat().st_size == 0:
        raise CaselightError(f"{path} has been emptied. Restore a backup.")
    return path
