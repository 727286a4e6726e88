"""Readings of cases whose answers are known, by models that never saw their patients."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from caselight.domain.case import Case
from caselight.domain.errors import (
    CaselightError,
    InvalidValueError,
    NotHandedError,
    UnreadableError,
)
from caselight.domain.groups import patient_groups
from caselight.domain.hashing import content_hash
from caselight.domain.protocol import Protocol
from caselight.domain.remedy import TRAIN, Advised
from caselight.domain.training import TrainOptions
from caselight.features.own.function import PREFIX
from caselight.grading.folds import patient_folds
from caselight.images.decode import read_file
from caselight.intake.entry import Entry, LeftOut
from caselight.intake.grades import on_scales
from caselight.intake.options import SourceOptions, split_name
from caselight.intake.sources import gather
from caselight.metrics.intervals import Rows
from caselight.models.case_sites import case_sites
from caselight.models.dataset import Dataset
from caselight.models.feature_source import FeatureSource
from caselight.models.finding_labels import Ticks
from caselight.models.manifest import read_manifest
from caselight.models.model import Model
from caselight.models.reading.sources import for_model
from caselight.models.registry import load_model
from caselight.models.training.fit import fit_model
from caselight.store.passing_cache import PassingCache
from caselight.store.spool import spool
from caselight.store.store import Store
from caselight.studies.evaluate.answers import Answer, SiteAnswer, site_answers
from caselight.studies.evaluate.groups import named_columns
from caselight.studies.held_out import as_cases, read_held_out

FEWEST_PATIENTS = 5
_FEWEST_TO_CROSS_VALIDATE = 10
_FOLDS = 5
_LARGE_LIBRARY = 1000


@dataclass(frozen=True)
class Trial:
    sites: list[SiteAnswer]
    protocol: Protocol
    data: str
    split: str
    model: str
    number: int | None
    sensitivity: float
    by: list[str]
    """The columns to group by."""
    notes: list[str] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)
    """Those that could not be put to the model, for a fault in the file or the row."""
    not_new: list[LeftOut] = field(default_factory=list)
    """Those whose patient or image is in the library."""
    ticks: Ticks = field(default_factory=dict)


@contextmanager
def trials_of(
    store: Store,
    numbers: Sequence[int | None],
    sources: Sequence[Path],
    options: SourceOptions,
    seed: int,
    features: FeatureSource,
    by: Sequence[str] = (),
) -> Iterator[list[Trial]]:
    """Gives a trial for each model, on the same images in the same order. None is the current."""
    with store.read() as db:
        chosen = [db.settings.model if n is None else db.models.get(n).number for n in numbers]
    if sources:
        models = [load_model(store, number) for number in chosen]
        with _source_trials(store, models, sources, options, features, by) as trials:
            yield trials
    else:
        yield _library_trials(store, chosen, options.split, seed, features, by)


@contextmanager
def _source_trials(
    store: Store,
    models: Sequence[Model],
    sources: Sequence[Path],
    options: SourceOptions,
    features: FeatureSource,
    by: Sequence[str],
) -> Iterator[list[Trial]]:
    protocol, options = store.protocol, for_model(store, models[0], options)
    if len(models) > 1:  # one that chose a video's frames would be tested on those that suit it
        options = replace(options, in_scope=None, severity=None)
    with store.read() as db:
        known = db.cases.all()  # the retired too, whose patients are not new
    with gather(sources, options, features.progress) as found, spool(store.spool_folder) as scratch:
        checked = [_checked(item, protocol) for item in found.items]
        left_out = [item for item in checked if isinstance(item, LeftOut)]
        usable = [item for item in checked if not isinstance(item, LeftOut)]
        entries, images = [entry for entry, _ in usable], [image for _, image in usable]
        cases, files = as_cases(entries, images), {image: entry.file for entry, image in usable}
        # Two models mostly share their features, but the library must keep none of new patients.
        cache = PassingCache(scratch, PREFIX) if len(models) > 1 else None
        new = replace(features, file_of=files.__getitem__, cache=cache)
        identities = [case.record.identity for case in (*cases, *known)]
        all_groups = patient_groups(identities, new.pictures(cases) + features.pictures(known))
        groups = all_groups[: len(entries)]
        is_old = np.isin(groups, all_groups[len(entries) :])
        rows = _with_answers(cases, np.flatnonzero(~is_old), protocol, found.notes)
        if (count := len(set(groups[rows]))) < FEWEST_PATIENTS:
            raise CaselightError(_too_few_new(count, int(is_old.sum()), left_out))
        if nameless := sum(entries[row].record.patient is None for row in rows):
            found.notes.append(
                f"{nameless} images name no patient. Each counts as a new patient, so the figures "
                "are optimistic if the library holds other images of them."
            )
        columns = named_columns([cases[row] for row in rows], by)
        old = (entries[row] for row in np.flatnonzero(is_old))
        not_new = [entry.left_out("The patient or image is in the library.") for entry in old]
        alone = [f"This is model {models[0].number}."] if len(models) == 1 else []
        yield [
            Trial(
                _answers(model, protocol, cases, groups, rows, new),
                protocol,
                ", ".join(source.resolve().name for source in sources),
                f"new patients{' in ' if options.split else ''}{','.join(options.split)}",
                f"{model.number} ({_describe(model.manifest.options)})",
                model.number,
                model.manifest.options.sensitivity,
                columns,
                [*alone, *model.predictor.cautions(protocol), *found.notes],
                left_out,
                not_new,
            )
            for model in models
        ]


def _library_trials(
    store: Store,
    numbers: Sequence[int | None],
    splits: Sequence[str],
    seed: int,
    features: FeatureSource,
    by: Sequence[str],
) -> list[Trial]:
    """Cross-validates a library. Pruned cases are scored, or pruning would ease the test."""
    recipes = _options_of(store, numbers)
    dataset = Dataset.of_library(store)
    cases = list(dataset.cases)
    columns = named_columns(cases, by)
    groups = features.groups(cases)
    notes: list[str] = []
    known = _with_answers(cases, np.arange(len(cases)), dataset.protocol, notes)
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

    if named := " or ".join(str(number) for number in numbers if number):
        notes.append(f"Each part had a model trained as model {named} was.")
    answers: list[list[SiteAnswer]] = [[] for _ in recipes]
    for done, rows in enumerate(parts):
        features.progress("Evaluating", done, len(parts))
        learn = [cases[row] for row in np.flatnonzero(~np.isin(groups, groups[rows]))]
        scored = {cases[row].record.patient for row in rows}
        marked = [case for case in dataset.ungradable if case.record.patient not in scored]
        for options, its_answers in zip(recipes, answers, strict=True):
            model = _fitted(replace(dataset, cases=learn, ungradable=marked), options, features)
            its_answers += _answers(model, dataset.protocol, cases, groups, rows, features)
    features.progress("Evaluating", len(parts), len(parts))
    return [
        Trial(
            its_answers,
            dataset.protocol,
            f"library {store.folder.resolve().name}",
            split,
            f"trained anew for each part ({_describe(options)})",
            number,
            options.sensitivity,
            columns,
            notes,
            ticks=dataset.ticks,
        )
        for number, options, its_answers in zip(numbers, recipes, answers, strict=True)
    ]


def _options_of(store: Store, numbers: Sequence[int | None]) -> list[TrainOptions]:
    with store.read() as db:
        infos = [db.models.get(number) if number else None for number in numbers]
    found = []
    for info in infos:
        manifest = read_manifest(store, info) if info else None
        if info and not manifest:
            advice = "Restore a backup, or run `caselight train`."
            raise CaselightError(Advised(f"Model {info.number} is damaged.", TRAIN, advice))
        found.append(manifest.options if manifest else TrainOptions())
    if len(found) > 1 and found[0] == found[1]:
        raise CaselightError(
            "Both models were trained with the same options, so training them anew would give "
            "the same model twice. Name a SOURCE with new patients to compare them as they are."
        )
    return found


def _fitted(dataset: Dataset, options: TrainOptions, features: FeatureSource) -> Model:
    try:
        return fit_model(dataset, options, features)[0]
    except NotHandedError:
        raise
    except CaselightError as error:
        raise CaselightError(f"With some patients held out, training fails. {error}") from error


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
    model: Model,
    protocol: Protocol,
    cases: Sequence[Case],
    groups: Rows,
    rows: Rows,
    features: FeatureSource,
) -> list[SiteAnswer]:
    readings = read_held_out(model, [cases[row] for row in rows], protocol, features)
    answers = [
        Answer(cases[row], features.file_of(cases[row].image), int(groups[row]), reading)
        for row, reading in zip(rows, readings, strict=True)
    ]
    return site_answers(answers, model.predictor, protocol)


def _checked(item: Entry | LeftOut, protocol: Protocol) -> tuple[Entry, str] | LeftOut:
    if isinstance(item, LeftOut):
        return item
    try:
        return on_scales(item, protocol), content_hash(read_file(item.file))
    except (InvalidValueError, UnreadableError) as error:
        return item.left_out(str(error))


def _with_answers(cases: Sequence[Case], rows: Rows, protocol: Protocol, notes: list[str]) -> Rows:
    """Returns the rows of each site that has a grade or a report: the model sees all its images."""
    kept = []
    for site in case_sites([cases[row] for row in rows], protocol):
        its = [cases[rows[row]] for row in site.rows]
        if any(case.grade or case.other_grades or case.report for case in its):
            kept += site.rows
    if len(kept) < len(rows):
        notes.append(f"{len(rows) - len(kept)} images have no grade or report to compare with.")
    return rows[sorted(kept)]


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
