"""`backup` and `restore`. A backup is a folder: the library at one moment, with checksums."""

import json
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from caselight.clinic.safekeeping.backup_sharing import MANIFEST, Sharing, earlier_backup
from caselight.clinic.safekeeping.verify import describe_fault, weight_faults
from caselight.domain.errors import CaselightError
from caselight.domain.hashing import content_hash, file_hash
from caselight.domain.progress import Progress, silent
from caselight.domain.timestamps import now
from caselight.store.database import Database
from caselight.store.files import PARTIAL, write_file
from caselight.store.snapshot import copy_database
from caselight.store.staging import staged_folder
from caselight.store.store import DATABASE_FILE, Store, database_in


@dataclass(frozen=True)
class Copy:
    folder: Path
    taken_at: str
    files: int
    problems: list[str]
    """Files that were missing or damaged. The copy has only those that an earlier backup had."""
    notes: list[str] = field(default_factory=list)
    """What was shared with an earlier backup, and what could not be."""


def backup(library: Path, folder: Path, progress: Progress = silent) -> Copy:
    """Copies a library by only reading it. Others may go on writing: its files never change."""
    taken_at, database = now(), database_in(library)
    with staged_folder(folder, outside=library) as staged:
        copy_database(database, staged / DATABASE_FILE)
        sharing = Sharing(earlier_backup(library, folder.resolve().parent), library, staged)
        files, problems = _copy_files(library, staged, progress, sharing)
        with closing(Store(staged)) as copy:
            damaged = weight_faults(copy, weights := library / copy.weights_folder.name)
        own = copy.images.folder, copy.model_files.folder, copy.cache_folder, copy.left_out_folder
        others = {}
        for path in _other_files(library, {each.name for each in own}) - damaged.keys():
            name, content = path.relative_to(library), path.read_bytes()
            others[name.as_posix()] = digest = content_hash(content)
            # Not the settings: an editor may change one where it lies, and so in every backup.
            if not (path.parent == weights and sharing.link(name, digest)):
                write_file(staged / name, content)
        notes, digest = sharing.finish(), file_hash(staged / DATABASE_FILE)
        manifest = {"taken_at": taken_at, "database": digest, "others": others}
        write_file(staged / MANIFEST, json.dumps(manifest).encode())
    return Copy(folder, taken_at, files, [*problems, *damaged.values()], notes)


def restore(source: Path, folder: Path, progress: Progress = silent) -> Copy:
    """Makes a new library. The backup is only read, so it may lie on a read-only disk."""
    try:
        manifest = json.loads((source / MANIFEST).read_bytes())
        taken_at, digest, others = (manifest[key] for key in ("taken_at", "database", "others"))
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise CaselightError(
            f"{source} is no caselight backup: its {MANIFEST} is missing or damaged. The order "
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
        with closing(Store(staged)) as copy:
            problems += weight_faults(copy, copy.weights_folder).values()
    return Copy(folder, taken_at, files, problems)


def _copy_files(
    source: Path, target: Path, progress: Progress, sharing: Sharing | None = None
) -> tuple[int, list[str]]:
    """Copies the images and models that the database in `target` refers to."""
    files, problems = 0, []
    Database(target / DATABASE_FILE, library=source).close()  # upgrades an older one
    with closing(Store(target)) as copy:
        with copy.read() as db:
            if db.integrity.faults():
                raise CaselightError(
                    f"The database in {source} is damaged. Keep your older backups."
                )
            expected = copy.expected_files(db)
        for done, (path, digest) in enumerate(expected.items(), start=1):
            name = path.relative_to(target)
            if is_copied := bool(sharing and sharing.link(name, digest)):
                is_sound = _checked(source / name, digest) is not None
            else:
                is_sound = is_copied = _copy_checked(source / name, path, digest)
            files += is_copied
            if not is_sound:
                problems.append(describe_fault(copy, path, "is missing or damaged"))
            progress("Copying files", done, len(expected))
    return files, problems


def _other_files(library: Path, but: set[str]) -> set[Path]:
    """Returns settings, logo, fonts and weights: whatever the database does not list."""
    tops = [t for t in library.iterdir() if not t.name.startswith((DATABASE_FILE, MANIFEST))]
    paths = (path for top in tops if top.name not in but for path in (top, *top.rglob("*")))
    return {path for path in paths if path.is_file() and path.suffix != PARTIAL}


def _copy_checked(source: Path, target: Path, digest: str) -> bool:
    if (content := _checked(source, digest)) is not None:
        write_file(target, content)
    return content is not None


def _checked(path: Path, digest: str) -> bytes | None:
    try:
        content = path.read_bytes()
    except OSError:
        return None
    return content if content_hash(content) == digest else None
