"""Fitting a model to a data set. It needs no library, and stores nothing but features."""

from dataclasses import dataclass, replace

import numpy as np

from caselight.domain.case import Case
from caselight.domain.errors import CaselightError
from caselight.domain.extras import is_installed, lacking
from caselight.domain.remedy import ADD_CASES, STARTER, Advised, cause_of
from caselight.domain.training import (
    LEAST_SENSITIVITY,
    MOST_SENSITIVITY,
    TrainingSummary,
    TrainOptions,
)
from caselight.drafting.base import Example
from caselight.drafting.paper.settings import FUSIONS
from caselight.drafting.table import check_drafter, default_features, needs_grid
from caselight.drafting.writer import Writer
from caselight.features.base import Extractor
from caselight.features.tuned import TunedNetwork
from caselight.grading.registry import check_names
from caselight.models.case_index import CaseIndex
from caselight.models.case_words import withheld_notes
from caselight.models.damage import REMEDY, despite_damage
from caselight.models.dataset import Dataset
from caselight.models.feature_source import FeatureSource, FeatureTable
from caselight.models.manifest import FeatureRecipe, Job, Manifest
from caselight.models.model import Model
from caselight.models.predictor import Predictor
from caselight.models.starter import FEWEST_TO_RECALIBRATE
from caselight.models.training import tune
from caselight.models.training.predictor import PredictorLearning
from caselight.models.tuning import Tuning

_MOST_FOR_DRAFTING = 10_000


def fit_model(
    dataset: Dataset,
    options: TrainOptions,
    features: FeatureSource,
    earlier: tune.Earlier | None = None,
) -> tuple[Model, TrainingSummary]:
    """Makes every `auto` choice anew, but may keep an `earlier` tuned network."""
    check_options(dataset, options)
    earlier = earlier or tune.Earlier()
    (model, summary), damaged = despite_damage(
        dataset.cases,
        lambda whole: _Fitting(replace(dataset, cases=whole), options, features, earlier).run(),
    )
    summary["left_out"] = [case.id for case in damaged]
    summary["notes"] += [f"Case {c.id} ({c.source}) was left out. {REMEDY}" for c in damaged]
    return model, summary


def missing_extra_notes(dataset: Dataset, options: TrainOptions) -> list[str]:
    """Returns a note where PyTorch is missing, and the data set is large enough to gain from it."""
    if is_installed("torch") or not tune.is_worth_tuning(dataset.in_use, options):
        return []
    cause = (
        "This library is large enough to gain from tuning a network to its grades. That needs the "
        "extra 'torch', and training goes on without it."
    )
    return [lacking("torch", cause)]


def check_choices(options: TrainOptions) -> None:
    check_names(options.grader, options.distance)
    check_drafter(options.drafter)
    if options.fusion not in FUSIONS:
        raise CaselightError(
            f"There is no fusion '{options.fusion}'. Choose from {', '.join(FUSIONS)}."
        )
    if not LEAST_SENSITIVITY <= options.sensitivity <= MOST_SENSITIVITY:
        raise CaselightError(
            f"Give the sensitivity as a share from {LEAST_SENSITIVITY} to {MOST_SENSITIVITY}, such "
            f"as 0.9, not {options.sensitivity:g}."
        )


def check_options(dataset: Dataset, options: TrainOptions) -> None:
    check_choices(options)
    if options.grader == "starter" and not dataset.starter:
        advice = "Give one with --start-from."
        raise CaselightError(Advised("This library has no starter.", STARTER, advice))
    if len(dataset.in_use) < 2 and not dataset.starter:
        has = "one case" if dataset.in_use else "no cases"
        raise CaselightError(Advised(f"The library has {has} in use.", ADD_CASES))


@dataclass
class _Fitting:
    dataset: Dataset
    options: TrainOptions
    features: FeatureSource
    earlier: tune.Earlier

    def run(self) -> tuple[Model, TrainingSummary]:
        dataset, options, cases = self.dataset, self.options, self.dataset.in_use
        extractors = self._choose_extractors()
        frozen = extractors["grader"]
        notes = list(map(cause_of, missing_extra_notes(dataset, options)))
        notes += withheld_notes(dataset.withheld)
        if extractors["scope"].name == "pixels":
            notes.append("With pixels alone, a foreign picture is told only as grey or colour.")
        # All features first, so that a damaged image shows before any long learning.
        self._drafting_features(extractors["drafter"])
        for extractor in (frozen, extractors["scope"]):
            self.features.table(extractor, dataset.cases)
        learning = PredictorLearning(dataset, options, self.features, frozen, extractors["scope"])
        predictor, summary, tuning = learning.run(self.earlier)
        if not (predictor.scales or any(case.report for case in cases)):
            cause = "There is nothing to learn yet: that takes reports, or cases of two grades."
            advice = "Add them with `caselight add`; --grade-from names a table's grade column."
            raise CaselightError(Advised(cause, ADD_CASES, advice))
        extractors["scope"] = predictor.scope_extractor
        writer = self._learn_drafts(extractors["drafter"])
        summary["features"] = {job: extractor.name for job, extractor in extractors.items()}
        summary["drafting"], summary["notes"] = writer.summary, notes + summary["notes"]
        indexed = [case for case in cases if case.grade or not predictor.grader]
        index = CaseIndex.of(indexed, predictor, self.features)
        manifest = self._manifest(extractors, predictor, tuning)
        return Model(manifest, predictor, extractors["drafter"], writer, index, tuning), summary

    def _choose_extractors(self) -> dict[Job, Extractor]:
        # A job with nothing to learn borrows another's features.
        cases, options = self.dataset.cases, self.options
        grading = options.features if options.features != "auto" else None
        drafting = options.drafter_features if options.drafter_features != "auto" else None
        starter = self.dataset.starter
        if starter and len(cases) < FEWEST_TO_RECALIBRATE:
            grading = grading or starter.predictor.extractors[0].name
        elif starter or any(case.grade or case.other_grades for case in cases):
            can_afford_fine = len(cases) < tune.WORTH_TUNING and options.grader != "tuned"
            grading = grading or ("dinov2-small-fine" if can_afford_fine else "dinov2-small")
        else:
            grading = drafting = drafting or grading or default_features(options.drafter)
        if any(case.report for case in self.dataset.in_use):
            drafting = drafting or default_features(options.drafter)
        loaded = {name: self.features.extractor(name) for name in {grading, drafting or grading}}
        grader, drafter = loaded[grading], loaded[drafting or grading]
        scope = drafter if drafter.tells_scope and not grader.tells_scope else grader
        return {"grader": grader, "drafter": drafter, "scope": scope}

    def _manifest(
        self, extractors: dict[Job, Extractor], predictor: Predictor, tuning: Tuning | None
    ) -> Manifest:
        record = tuning.record if tuning else None
        cases = (*self.dataset.cases, *self.dataset.ungradable)
        traces = {*(case.id for case in cases), *(record.tuned_on if record else ())}
        weights = [e.weights for e in (*extractors.values(), *predictor.extractors) if e.weights]
        further = [each for each in predictor.extractors[1:] if not isinstance(each, TunedNetwork)]
        return Manifest(
            self.options,
            self.dataset.protocol.scale,
            {job: FeatureRecipe(each.name, each.key) for job, each in extractors.items()},
            {each.file: each.sha256 for each in weights},
            tuple(sorted(traces)),
            record,
            tuple(FeatureRecipe(each.name, each.key) for each in further),
        )

    def _drafting_features(self, extractor: Extractor) -> tuple[list[Case], FeatureTable]:
        """Takes the latest cases, those with reports first: wording needs no more than that."""
        cases = sorted(self.dataset.in_use, key=lambda case: (bool(case.report), case.id))
        cases = sorted(cases[-_MOST_FOR_DRAFTING:], key=lambda case: case.id)
        grids = needs_grid(self.options.drafter) and any(case.report for case in cases)
        return cases, self.features.table(extractor, cases, grids=grids)

    def _learn_drafts(self, extractor: Extractor) -> Writer:
        cases, table = self._drafting_features(extractor)
        # Over all cases, since one that the drafter does not see may tie two that it does.
        everyone = self.dataset.cases
        groups = dict(zip((c.id for c in everyone), self.features.groups(everyone), strict=True))
        examples = [
            Example(
                table.vectors[row].astype(np.float32),
                None if table.grids is None else table.grids[row],
                case.keywords,
                case.grade,
                case.record,
                case.report,
                case.id,
                int(groups[case.id]),
            )
            for row, case in enumerate(cases)
        ]
        return Writer.fit(
            examples,
            self.dataset.protocol,
            drafter=self.options.drafter,
            fusion=self.options.fusion,
            seed=self.options.seed,
            progress=self.features.progress,
        )
