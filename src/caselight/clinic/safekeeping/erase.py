"""`erase`: the one exception to "never changed"."""

import shutil
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import sqlalchemy as sa

from caselight.clinic.archive.add import LEFT_OUT_FOLDER
from caselight.domain.errors import CaselightError, NotFoundError, UnreadableError
from caselight.domain.progress import Progress, silent
from caselight.images.forms import HEAD_BYTES, Form, form_of
from caselight.models.training.train import TrainOptions, train
from caselight.server.jobs import room_cache
from caselight.store.access_log import log
from caselight.store.contents import stray_files
from caselight.store.erasure import erase_rows, once_theirs, scrub
from caselight.store.feature_cache import FeatureCache
from caselight.store.room_schema import reports, visits
from caselight.store.schema import cases, models
from caselight.store.settings import get_setting, set_setting
from caselight.store.store import Store

REMINDER = (
    "Backups, exported files, research copies and the PACS still hold this patient. Take a new "
    "backup, and delete the older ones."
)
_UNFINISHED = "unfinished_erasure"
"""A setting that outlives a killed run. It holds how to train anew, and names no patient."""


@dataclass
class Erasure:
    cases: int
    visits: int
    reports: int
    models: list[int]
    """Those that learnt from the patient."""
    new_model: int | None = None
    notes: list[str] = field(default_factory=list)


def plan_erasure(store: Store, patient: str) -> Erasure:
    """What `erase` would remove."""
    with store.database.read() as db:
        return _plan(store, db, patient)


def erase(store: Store, patient: str, by: str = "erase", progress: Progress = silent) -> Erasure:
    """Remove every trace of a patient, and train anew if the current model knew them."""
    with store.database.write() as db:
        result = _plan(store, db, patient)
        unfinished = get_setting(db, _UNFINISHED) or {"train": None}
        if (current := get_setting(db, "model")) in result.models:
            unfinished = {"train": store.models.get(current).summary["options"]}
        result.notes = _shared_images(db, patient)
        erase_rows(db, patient, result.models)
        set_setting(db, _UNFINISHED, unfinished)
        log(db, by, "erased a patient")
    _remove_files(store)
    scrub(store.database.path)
    result.notes += [
        f"The DICOM file {path} still names this patient in its header. It stays, as the unchanged "
        "original of a visit or case that is now someone else's."
        for path in sorted(store.images.folder.glob("*/*"))
        if _patient_in_header(path) == patient
    ]
    if unfinished["train"] is not None:
        try:
            result.new_model = train(store, TrainOptions(**unfinished["train"]), progress).number
        except CaselightError as error:
            result.notes.append(f"No new model could be trained. {error}")
    with store.database.write() as db:
        set_setting(db, _UNFINISHED, None)
    result.notes.append(REMINDER)
    return result


def _plan(store: Store, db: sa.Connection, patient: str) -> Erasure:
    def count(table: sa.Table) -> int:
        return db.scalar(sa.select(sa.func.count()).where(table.c.patient == patient)) or 0

    theirs = set(db.scalars(sa.select(cases.c.id).where(cases.c.patient == patient)))
    theirs |= once_theirs(db, patient)
    if not (theirs or count(visits) or count(reports) or get_setting(db, _UNFINISHED)):
        raise NotFoundError(
            f"There is no patient '{patient}' in this library. Give the ID exactly, with any "
            "leading zeros."
        )
    numbers = db.scalars(sa.select(models.c.number)).all() if theirs else []
    knowing = [number for number in numbers if _may_know(store, number, theirs)]
    return Erasure(count(cases), count(visits), count(reports), knowing)


def _may_know(store: Store, number: int, case_ids: set[int]) -> bool:
    try:
        return not case_ids.isdisjoint(store.models.load(number).metadata["model"]["learnt_from"])
    except CaselightError:
        return True  # a damaged model cannot show that it does not


def _shared_images(db: sa.Connection, patient: str) -> list[str]:
    theirs = sa.select(cases.c.image).where(cases.c.patient == patient)
    others = sa.select(cases).where(cases.c.image.in_(theirs), cases.c.patient.is_not(patient))
    return [
        f"Case {case.id} of patient {case.patient} has the same image, so that file stays."
        for case in db.execute(others)
    ]


def _patient_in_header(path: Path) -> str | None:
    with suppress(OSError, UnreadableError), path.open("rb") as file:  # `verify` names damage
        if form_of(file.read(HEAD_BYTES)) is Form.DICOM:
            from caselight.images.dicom_header import read_header, record_of

            return record_of(read_header(path)).patient
    return None


def _remove_files(store: Store) -> None:
    with store.database.write() as db:
        strays = stray_files(store, db)
        # Features first: after a kill, only the files would tell which to forget.
        cache = FeatureCache(store.cache_folder)
        cache.forget_images(path.name for path in strays)
        for path in strays:
            path.unlink()
        for folder in store.models.folder.glob("*/"):
            if not any(folder.iterdir()):
                folder.rmdir()
    scrub(cache.path)
    for folder in (store.folder / LEFT_OUT_FOLDER, room_cache(store)):
        if folder.exists():
            shutil.rmtree(folder)
