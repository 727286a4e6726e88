"""`backup` and `restore`. A backup is a folder: the library at one moment, with checksums."""

import json
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from caselight.clinic.archive.add import LEFT_OUT_FOLDER
from caselight.clinic.safekeeping.verify import describe_fault
from caselight.domain.errors import CaselightError
from caselight.domain.hashing import content_hash, file_hash
from caselight.domain.progress import Progress, silent
from caselight.store.access_log import now
from caselight.store.contents import expected_files
from caselight.store.files import PARTIAL, write_file
from caselight.store.snapshot import copy_database
from caselight.store.staging import staged_folder
from caselight.store.store import DATABASE_FILE, Store

_MANIFEST = "backup.json"


@dataclass(frozen=True)
class Copy:
    folder: Path
    taken_at: str
    files: int
    problems: list[str]
    """Files that were missing or damaged, and are not in the copy."""


def backup(store: Store, folder: Path, progress: Progress = silent) -> Copy:
    """Safe while others write: the database is copied first, and its files never change."""
    taken_at = now()
    with staged_folder(folder, outside=store.folder) as staged:
        copy_database(store.database.path, staged / DATABASE_FILE)
        files, problems = _copy_files(store.folder, staged, progress)
        others = {}
        for path in _other_files(store):
            name = path.relative_to(store.folder).as_posix()
            write_file(staged / name, path.read_bytes())
            others[name] = file_hash(staged / name)
        database = file_hash(staged / DATABASE_FILE)
        manifest = {"taken_at": taken_at, "database": database, "others": others}
        write_file(staged / _MANIFEST, json.dumps(manifest).encode())
    return Copy(folder, taken_at, files, problems)


def restore(source: Path, folder: Path, progress: Progress = silent) -> Copy:
    """A new library in `folder`. The backup is only read, so it may lie on a read-only disk."""
    try:
        manifest = json.loads((source / _MANIFEST).read_bytes())
        taken_at, digest, others = (manifest[key] for key in ("taken_at", "database", "others"))
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise CaselightError(
            f"{source} is no caselight backup: its {_MANIFEST} is missing or damaged. The order "
            "is `caselight restore BACKUP LIBRARY`."
        ) from error
    with staged_folder(folder, outside=source) as staged:
        if not _copy_checked(source / DATABASE_FILE, staged / DATABASE_FILE, digest):
            raise CaselightError(
                f"The database in {source} is damaged, or was changed after the backup. Restore "
                "another backup."
            )
        files, problems = _copy_files(source, staged, progress)
        for name, other_digest in others.items():
            is_inside = (staged / name).resolve().is_relative_to(staged)
            if not (is_inside and _copy_checked(source / name, staged / name, other_digest)):
                problems.append(f"{name} is missing or damaged. Copy it from another backup.")
    return Copy(folder, taken_at, files, problems)


def _copy_files(source: Path, target: Path, progress: Progress) -> tuple[int, list[str]]:
    """Copy the images and models that the database in `target` refers to."""
    problems = []
    with closing(Store(target)) as copy:
        with copy.database.read() as db:
            if db.exec_driver_sql("PRAGMA quick_check").scalar() != "ok":
                raise CaselightError(
                    f"The database in {source} is damaged. Keep your older backups."
                )
            expected = expected_files(copy, db)
        for done, (path, digest) in enumerate(expected.items(), start=1):
            if not _copy_checked(source / path.relative_to(target), path, digest):
                problems.append(describe_fault(copy, path, "is missing or damaged"))
            progress("Copying files", done, len(expected))
    return len(expected) - len(problems), problems


def _other_files(store: Store) -> Iterator[Path]:
    """Settings, logo, fonts and pretrained weights: whatever the database does not list."""
    listed = store.images.folder, store.models.folder
    for top in store.folder.iterdir():
        is_passing = top in (store.cache_folder, store.folder / LEFT_OUT_FOLDER)
        if not (top in listed or is_passing or top.name.startswith((DATABASE_FILE, _MANIFEST))):
            yield from (p for p in (top, *top.rglob("*")) if p.is_file() and p.suffix != PARTIAL)


def _copy_checked(source: Path, target: Path, digest: str) -> bool:
    try:
        content = source.read_bytes()
    except OSError:
        return False
    if content_hash(content) != digest:
        return False
    write_file(target, content)
    return True
