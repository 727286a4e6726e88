"""`info --verify`: is everything there, and as it was written?"""

from pathlib import Path

import sqlalchemy as sa

from caselight.domain.errors import CaselightError
from caselight.domain.hashing import file_hash
from caselight.domain.progress import Progress, silent
from caselight.store.contents import expected_files
from caselight.store.reports import list_reports
from caselight.store.room_schema import visit_images
from caselight.store.schema import cases
from caselight.store.store import Store


def verify(store: Store, progress: Progress = silent) -> list[str]:
    """A sentence for each fault, with what to do. Empty for a sound library."""
    try:
        with store.database.read() as db:
            if faults := _database_faults(db):
                return [f"{store.database.path} is damaged: {faults[0]}. Restore a backup."]
            files = expected_files(store, db)
    except (CaselightError, ValueError) as error:
        cause = error.__cause__ or "a row cannot be read"
        return [
            f"{store.database.path} is damaged: {getattr(cause, 'orig', cause)}. Restore a backup."
        ]
    problems = []
    for done, (path, digest) in enumerate(files.items(), start=1):
        if fault := _file_fault(path, digest):
            problems.append(describe_fault(store, path, fault))
        progress("Verifying files", done, len(files))
    return problems or _model_faults(store)


def describe_fault(store: Store, path: Path, fault: str) -> str:
    relative = path.relative_to(store.folder)
    if path.is_relative_to(store.models.folder):
        return f"The model file {relative} {fault}. Restore a backup, or run `caselight train`."
    with store.database.read() as db:
        case = db.execute(sa.select(cases).where(cases.c.image == path.name)).first()
        queued = db.execute(
            sa.select(visit_images).where(visit_images.c.image == path.name)
        ).first()
    whose = f" (case {case.id}, {case.source})" if case else ""
    whose = whose or (f" (visit {queued.visit_id}, {queued.source})" if queued else "")
    return f"The image {relative}{whose} {fault}. Add the original again, or copy it from a backup."


def _database_faults(db: sa.Connection) -> list[str]:
    faults = [row for row in db.scalars(sa.text("PRAGMA integrity_check")) if row != "ok"]
    orphans = db.scalars(sa.text("PRAGMA foreign_key_check"))
    faults += [f"a row of {table} refers to one that is gone" for table in orphans]
    list_reports(db)  # each must still be a valid report
    return faults


def _model_faults(store: Store) -> list[str]:
    """Loading the current model checks the pretrained weights that it needs."""
    from caselight.models.model import load_model

    try:
        if store.models.current() is not None:
            load_model(store)
    except CaselightError as error:
        return [str(error)]
    return []


def _file_fault(path: Path, digest: str) -> str | None:
    try:
        return None if file_hash(path) == digest else "is damaged"
    except FileNotFoundError:
        return "is missing"
    except OSError as error:
        return f"cannot be read ({error.strerror})"
