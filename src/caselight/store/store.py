"""A library's folder. It holds no absolute path, so it can be moved or copied."""

from pathlib import Path
from typing import Self

from caselight.domain.errors import CaselightError, NotFoundError
from caselight.domain.scale import Scale
from caselight.store.database import Database
from caselight.store.files import make_folder
from caselight.store.images import ImageFiles
from caselight.store.models import ModelFiles
from caselight.store.settings import get_setting

DATABASE_FILE = "library.sqlite"
_MIGRATIONS = Path(__file__).parent / "migrations"


class Store:
    def __init__(self, folder: Path) -> None:
        if not (folder / DATABASE_FILE).is_file():
            raise NotFoundError(
                f"There is no library at {folder}. Create one with `caselight add {folder} SOURCE`."
            )
        if (folder / "images").is_dir() and (folder / DATABASE_FILE).stat().st_size == 0:
            raise CaselightError(f"{folder / DATABASE_FILE} has been emptied. Restore a backup.")
        self.folder = folder
        self.database = Database(folder / DATABASE_FILE, _MIGRATIONS)
        self.images = ImageFiles(folder / "images")
        self.models = ModelFiles(folder / "models", self.database)
        self.cache_folder = folder / "cache"
        """Holds only what can be computed again."""

    @classmethod
    def open_or_create(cls, folder: Path) -> Self:
        path = folder / DATABASE_FILE
        if folder.is_file() or (folder.is_dir() and any(folder.iterdir()) and not path.exists()):
            raise CaselightError(f"{folder} is not a library, and is not empty. Name a new folder.")
        if not path.exists():
            make_folder(folder)
            folder.chmod(0o700)
            path.touch(mode=0o600)
        return cls(folder)

    @property
    def scale(self) -> Scale | None:
        with self.database.read() as db:
            facts = get_setting(db, "scale")
        return Scale.from_json(facts) if facts else None

    @property
    def paired(self) -> bool:
        """Whether the organ comes in pairs, so that every image has a side."""
        with self.database.read() as db:
            return bool(get_setting(db, "paired"))

    def close(self) -> None:
        self.database.close()
