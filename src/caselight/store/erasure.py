"""Taking a patient out of the database, down to its free pages and its log."""

import sqlite3
from collections.abc import Collection
from contextlib import closing
from pathlib import Path

import sqlalchemy as sa

from caselight.domain.errors import CaselightError
from caselight.store.room_schema import left_out, visit_images
from caselight.store.schema import case_history, cases, models
from caselight.store.settings import get_setting, set_setting
from caselight.store.visits import erase_patient, update_image

_WAIT_FOR_OTHERS_SECONDS = 60


def erase_rows(db: sa.Connection, patient: str, model_numbers: Collection[int]) -> None:
    theirs = set(db.scalars(sa.select(cases.c.id).where(cases.c.patient == patient)))
    erase_patient(db, patient)
    db.execute(sa.delete(cases).where(cases.c.patient == patient))
    db.execute(sa.delete(case_history).where(case_history.c.case_id.in_(once_theirs(db, patient))))
    db.execute(sa.delete(left_out))  # file names and causes, which cannot be told by patient
    db.execute(sa.delete(models).where(models.c.number.in_(model_numbers)))
    if get_setting(db, "model") in model_numbers:
        set_setting(db, "model", None)
    _forget_sentences(db, theirs)


def once_theirs(db: sa.Connection, patient: str) -> set[int]:
    """Cases that an amendment moved to someone else. Their history still names the patient."""
    moves = db.execute(sa.select(case_history).where(case_history.c.field == "patient"))
    return {move.case_id for move in moves if patient in (move.old, move.new)}


def scrub(database: Path) -> None:
    """Rebuild the file from what is left, and empty the write-ahead log."""
    try:
        with closing(sqlite3.connect(database, timeout=_WAIT_FOR_OTHERS_SECONDS)) as db:
            db.execute("VACUUM")
            is_busy, *_ = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        if is_busy:
            raise sqlite3.OperationalError("another program is reading it")
    except sqlite3.DatabaseError as error:
        raise CaselightError(
            f"The patient is erased, but traces may remain in {database}: {error}. Run `erase` "
            "again to finish."
        ) from error


def _forget_sentences(db: sa.Connection, erased: set[int]) -> None:
    """Other patients' drafts lose the sentences that rest on the erased reports alone."""
    query = sa.select(visit_images.c.id, visit_images.c.drafted, visit_images.c.reading)
    for image_id, drafted, reading in db.execute(query).all():
        kept = [s for s in drafted if not s["cases"] or set(s["cases"]) - erased]
        if kept != drafted:
            update_image(
                db, image_id, drafted=kept, reading=reading and reading | {"draft": None}, due=True
            )
