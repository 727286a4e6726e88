"""Readings of cases whose answers are known, by models that never saw their patients."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from caselight.domain.case import Case, patient_groups
from caselight.domain.errors import CaselightError, InvalidValueError, UnreadableError
from caselight.domain.hashing import content_hash
from caselight.domain.progress import Progress
from caselight.domain.reading import Reading
from caselight.domain.scale import Scale
from caselight.grading.folds import patient_folds
from caselight.images.decode import read_file
from caselight.intake.entry import Entry, LeftOut
from caselight.intake.options import SourceOptions, split_name
from caselight.intake.sources import gather
from caselight.metrics.intervals import Rows
from caselight.models.fingerprints import fingerprints
from caselight.models.model import Model, load_model
from caselight.models.reading.reader import Reader
from caselight.models.training.train import TrainOptions, fit_model
from caselight.store.cases import list_cases
from caselight.store.store import Store

FEWEST_PATIENTS = 5
_FEWEST_TO_CROSS_VALIDATE = 10
_FOLDS = 5
_LARGE_LIBRARY = 1000


@dataclass(frozen=True)
class Answer:
    entry: Entry
    """With its true grade, as the scale spells it, and its true report."""
    image: str
    group: int
    reading: Reading


@dataclass(frozen=True)
class Trial:
    answers: list[Answer]
    data: str
    split: str
    model: str
    notes: list[str] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)
    """Those that could not be put to the model, for a fault in the file or the row."""
    not_new: list[Entry] = field(default_factory=list)
    """Those whose patient or image is in the library."""


@contextmanager
def source_trial(
    store: Store, sources: Sequence[Path], options: SourceOptions, progress: Progress
) -> Iterator[Trial]:
    model, cases = load_model(store), _all_cases(store)
    with gather(sources, options, progress) as found:
        scale = store.scale
        checked = [_checked(item, scale) for item in found.items]
        left_out = [item for item in checked if isinstance(item, LeftOut)]
        usable = [item for item in checked if not isinstance(item, LeftOut)]
        entries, images = [entry for entry, _ in usable], [image for _, image in usable]
        records = [entry.record for entry in entries] + [case.record for case in cases]
        patients = [_loosely(record.patient) for record in records]
        pictures = fingerprints([entry.file for entry in entries], None, progress)
        pictures += _library_pictures(store, cases, progress)
        all_groups = np.array(patient_groups(patients, pictures))
        groups = all_groups[: len(entries)]
        is_old = np.isin(groups, all_groups[len(entries) :])
        rows = _with_answers(entries, np.flatnonzero(~is_old), found.notes)
        if (count := len(set(groups[rows]))) < FEWEST_PATIENTS:
            raise CaselightError(_too_few_new(count, int(is_old.sum()), left_out))
        if nameless := sum(entries[row].record.patient is None for row in rows):
            found.notes.append(
                f"{nameless} images name no patient. Each counts as a new patient, so the figures "
                "are optimistic if the library holds other images of them."
            )
        yield Trial(
            _answers(store, model, entries, images, groups, rows, progress),
            ", ".join(source.resolve().name for source in sources),
            f"new patients{' in ' if options.split else ''}{','.join(options.split)}",
            f"{model.number} ({_describe(model.options)})",
            found.notes,
            left_out,
            [entries[row] for row in np.flatnonzero(is_old)],
        )


def library_trial(store: Store, splits: Sequence[str], seed: int, progress: Progress) -> Trial:
    """Retired cases teach nothing, but are scored: pruning must not make the test easier."""
    cases = _all_cases(store)
    entries = [
        Entry(c.source, store.images.path(c.image), c.record, c.keywords, c.grade, c.report)
        for c in cases
    ]
    images = [case.image for case in cases]
    patients = [case.record.patient for case in cases]
    groups = np.array(patient_groups(patients, _library_pictures(store, cases, progress)))
    notes: list[str] = []
    known = _with_answers(entries, np.arange(len(cases)), notes)
    if (count := len(set(groups[known]))) < _FEWEST_TO_CROSS_VALIDATE:
        raise CaselightError(
            f"Too few patients to evaluate: {count} have a grade or a report, and it takes "
            f"{_FEWEST_TO_CROSS_VALIDATE}. Add more cases."
        )
    if nameless := sum(cases[row].record.patient is None for row in known):
        notes.append(
            f"{nameless} cases name no patient. Each counts as a patient of its own, so the "
            "figures are optimistic if some are of one person."
        )
    if splits:
        parts, split = _named_part(cases, groups, known, splits)
    else:
        parts, split = _folds(cases, groups, known, seed)

    current = store.models.current()
    options = TrainOptions(**store.models.get(current).summary["options"] if current else {})
    answers = []
    for done, rows in enumerate(parts):
        progress("Evaluating", done, len(parts))
        learn = [cases[row] for row in np.flatnonzero(~np.isin(groups, groups[rows]))]
        try:
            model = fit_model(store, learn, options, progress)
        except CaselightError as error:
            raise CaselightError(f"With some patients held out, training fails. {error}") from error
        answers += _answers(store, model, entries, images, groups, rows, progress)
    progress("Evaluating", len(parts), len(parts))
    model_name = f"trained anew for each part ({_describe(options)})"
    return Trial(answers, f"library {store.folder.resolve().name}", split, model_name, notes)


def _folds(cases: Sequence[Case], groups: Rows, known: Rows, seed: int) -> tuple[list[Rows], str]:
    grades = np.array([cases[row].grade or "" for row in known])
    parts = [known[rows] for _, rows in patient_folds(grades, groups[known], _FOLDS, seed)]
    if len(known) > _LARGE_LIBRARY and len(set(groups[parts[0]])) >= FEWEST_PATIENTS:
        return parts[:1], "a fifth of the patients held out"
    return parts, f"{_FOLDS} folds by patient"


def _named_part(
    cases: Sequence[Case], groups: Rows, known: Rows, splits: Sequence[str]
) -> tuple[list[Rows], str]:
    wanted = [split_name(name) for name in splits]
    rows = known[[cases[row].split in wanted for row in known]]
    if (count := len(set(groups[rows]))) < FEWEST_PATIENTS:
        raise CaselightError(
            f"Too few patients to evaluate: the library has {count} in {', '.join(wanted)}, and it "
            f"takes {FEWEST_PATIENTS}. Name a SOURCE, or leave out --split to cross-validate."
        )
    return [rows], f"the patients of {','.join(wanted)} held out"


def _answers(
    store: Store,
    model: Model,
    entries: Sequence[Entry],
    images: Sequence[str],
    groups: Rows,
    rows: Rows,
    progress: Progress,
) -> list[Answer]:
    unseen = [replace(entries[row], grade=None, report=None) for row in rows]
    readings = Reader(store, model).read(unseen, progress=progress)
    return [
        Answer(entries[row], images[row], int(groups[row]), reading)
        for row, reading in zip(rows, readings, strict=True)
    ]


def _loosely(patient: str | None) -> str | None:
    """A spreadsheet turns patient 0042 into 42. In doubt, the patient is not new."""
    return patient and patient.casefold().lstrip("0")


def _library_pictures(store: Store, cases: Sequence[Case], progress: Progress) -> list[str]:
    files = [store.images.path(case.image) for case in cases]
    return fingerprints(files, store.cache_folder, progress)


def _all_cases(store: Store) -> list[Case]:
    with store.database.read() as db:
        return list_cases(db)


def _checked(item: Entry | LeftOut, scale: Scale | None) -> tuple[Entry, str] | LeftOut:
    if isinstance(item, LeftOut):
        return item
    try:
        grade = scale.parse(item.grade, item.where) if scale and item.grade else None
        return replace(item, grade=grade), content_hash(read_file(item.file))
    except (InvalidValueError, UnreadableError) as error:
        return item.left_out(str(error))


def _with_answers(entries: Sequence[Entry], rows: Rows, notes: list[str]) -> Rows:
    kept = rows[[bool(entries[row].grade or entries[row].report) for row in rows]]
    if len(kept) < len(rows):
        notes.append(f"{len(rows) - len(kept)} images have no grade or report to compare with.")
    return kept


def _too_few_new(count: int, not_new: int, left_out: Sequence[LeftOut]) -> str:
    message = (
        f"Too few patients to evaluate: {count} are new and have a grade or a report, and it takes "
        f"{FEWEST_PATIENTS}."
    )
    if left_out:
        first = left_out[0]
        message += f" {len(left_out)} images were left out, first {first.source}: {first.cause}"
    if not_new:
        return (
            f"{message} {not_new} images are of patients who are in the library. To score its own "
            "cases, give no SOURCE."
        )
    return f"{message} If a column holds the grades, name it with --grade-from."


def _describe(options: TrainOptions) -> str:
    return ", ".join(f"{name} {value}" for name, value in vars(options).items())
