"""Fitting a model to a data set. It needs no library, and stores nothing but features."""

from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace

import numpy as np

from caselight.domain.case import Case
from caselight.domain.errors import CaselightError
from caselight.domain.extras import install_line, is_installed
from caselight.domain.scale import Scale
from caselight.domain.training import GradingSummary, TrainingSummary, TrainOptions
from caselight.drafting.base import Example
from caselight.drafting.paper.settings import FUSIONS
from caselight.drafting.table import check_drafter, default_features, needs_grid, would_try_network
from caselight.drafting.writer import Writer
from caselight.features.base import Extractor
from caselight.grading.calibrated import CalibratedGrader
from caselight.grading.registry import GRADERS, check_names, make_head
from caselight.grading.scope import Scope
from caselight.grading.selection import TooFewCasesError, choose_grader
from caselight.models.case_index import CaseIndex
from caselight.models.damage import REMEDY, despite_damage
from caselight.models.dataset import Dataset, graded_cases
from caselight.models.feature_source import FeatureSource, FeatureTable
from caselight.models.manifest import FeatureRecipe, Job, Manifest
from caselight.models.model import Model, Tuning
from caselight.models.predictor import Predictor
from caselight.models.training import tune

_MOST_FOR_DRAFTING = 10_000

EarlierTuning = Callable[[], Tuning | None]


def fit_model(
    dataset: Dataset,
    options: TrainOptions,
    features: FeatureSource,
    earlier: EarlierTuning = lambda: None,
) -> tuple[Model, TrainingSummary]:
    """Makes every `auto` choice anew, but may keep an `earlier` tuned network."""
    check_options(dataset, options)
    (model, summary), damaged = despite_damage(
        dataset.cases,
        lambda whole: _Fitting(replace(dataset, cases=whole), options, features, earlier).run(),
    )
    summary["left_out"] = [case.id for case in damaged]
    summary["notes"] += [f"Case {c.id} ({c.source}) was left out. {REMEDY}" for c in damaged]
    return model, summary


def missing_extra_notes(dataset: Dataset, options: TrainOptions) -> list[str]:
    """Returns a note where PyTorch is missing, and the data set is large enough to gain from it."""
    reports = sum(bool(case.report) for case in dataset.in_use)
    gains = {
        "tuning a network to its grades": tune.is_worth_tuning(dataset.in_use, options),
        "trying a network for its drafts": would_try_network(options.drafter, reports),
    }
    if is_installed("torch") or not any(gains.values()):
        return []
    what = " and ".join(gain for gain, applies in gains.items() if applies)
    return [
        f"This library is large enough to gain from {what}. That needs the extra 'torch', and "
        f"training goes on without it. {install_line('torch')}"
    ]


def check_options(dataset: Dataset, options: TrainOptions) -> None:
    check_names(options.grader, options.distance)
    check_drafter(options.drafter)
    if options.fusion not in FUSIONS:
        raise CaselightError(
            f"There is no fusion '{options.fusion}'. Choose from {', '.join(FUSIONS)}."
        )
    if len(dataset.in_use) < 2:
        has = "one case" if dataset.in_use else "no cases"
        raise CaselightError(f"The library has {has} in use. Add some with `caselight add`.")


@dataclass
class _Fitting:
    dataset: Dataset
    options: TrainOptions
    features: FeatureSource
    earlier: EarlierTuning
    notes: list[str] = field(default_factory=list)
    grading: GradingSummary | None = None
    tuning: Tuning | None = None
    is_tuning_kept: bool = False

    def run(self) -> tuple[Model, TrainingSummary]:
        cases, scale = self.dataset.in_use, self.dataset.scale
        self.notes += missing_extra_notes(self.dataset, self.options)
        extractors = self._choose_extractors()
        if extractors["scope"].name == "pixels":
            self.notes.append(
                "With pixels alone, a foreign picture is told only as grey or colour."
            )
        # All features first, so that a damaged image shows before any long learning.
        self._drafting_features(extractors["drafter"])
        for extractor in (extractors["grader"], extractors["scope"]):
            self.features.table(extractor, self.dataset.cases)
        grader, inputs = self._learn_grades(extractors["grader"])
        if not grader and not any(case.report for case in cases):
            raise CaselightError(
                "There is nothing to learn yet: that takes reports, or cases of at least two "
                "grades. Add them with `caselight add`; --grade-from names a table's grade column."
            )
        writer = self._learn_drafts(extractors["drafter"])
        embeddings = self.features.table(extractors["scope"], cases).scope_embeddings
        scope = Scope.fit(embeddings, self.features.groups(cases))
        predictor = Predictor(scale, inputs, grader, extractors["scope"], scope)
        index = CaseIndex.of([c for c in cases if c.grade or not grader], predictor, self.features)
        manifest = self._manifest(extractors)
        model = Model(manifest, predictor, extractors["drafter"], writer, index, self.tuning)
        summary = TrainingSummary(
            options=asdict(self.options),
            cases=len(cases),
            features={job: extractor.name for job, extractor in extractors.items()},
            grading=self.grading,
            drafting=writer.summary,
            notes=self.notes,
            left_out=[],
        )
        if self.tuning:
            summary["network"] = "kept" if self.is_tuning_kept else "tuned"
        return model, summary

    def _choose_extractors(self) -> dict[Job, Extractor]:
        # A job with nothing to learn borrows another's features.
        cases, options = self.dataset.cases, self.options
        grading = options.features if options.features != "auto" else None
        drafting = options.drafter_features if options.drafter_features != "auto" else None
        if any(case.grade for case in cases):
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

    def _manifest(self, extractors: dict[Job, Extractor]) -> Manifest:
        record = self.tuning.record if self.tuning else None
        traces = {*(case.id for case in self.dataset.cases), *(record.tuned_on if record else ())}
        weights = [each.weights for each in extractors.values() if each.weights]
        return Manifest(
            self.options,
            self.dataset.scale,
            {job: FeatureRecipe(each.name, each.key) for job, each in extractors.items()},
            {f"{each.name}.safetensors": each.sha256 for each in weights},
            tuple(sorted(traces)),
            record,
        )

    def _learn_grades(self, frozen: Extractor) -> tuple[CalibratedGrader | None, list[Extractor]]:
        """Returns the grader, and an extractor for each of its inputs."""
        scale, options = self.dataset.scale, self.options
        sizes = Counter(case.grade for case in self.dataset.in_use)
        grades = tuple(grade for grade in (scale.grades if scale else ()) if sizes[grade])
        if scale is None or len(grades) < 2:
            self.notes += [f"All cases have the grade '{g}', so none is given." for g in grades]
            return None, [frozen]
        self.notes += _thin_grade_notes(scale, sizes)
        graded = [case for case in self.dataset.cases if case.grade in grades]
        self.tuning, self.is_tuning_kept = tune.tuning_for(
            graded, grades, scale.ordered, options, self.features, self.earlier
        )
        inputs = [frozen, self.tuning.network] if self.tuning else [frozen]
        cases = graded_cases(graded, self.features, inputs, grades, scale.ordered, self.tuning)
        heads = (
            make_head(
                name, ordered=scale.ordered, distance=options.distance, random_state=options.seed
            )
            for name in (GRADERS if options.grader == "auto" else [options.grader])
        )
        candidates = [head for head in heads if head.inputs <= len(inputs)]
        try:
            grader, self.grading = choose_grader(
                candidates, cases, options.seed, self.features.progress
            )
        except TooFewCasesError as error:
            if not any(case.report for case in self.dataset.in_use):
                raise
            self.notes.append(f"This model only drafts. {error}")
            return None, [frozen]
        return grader, inputs[: grader.head.inputs]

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
            self.dataset.scale,
            self.dataset.paired,
            drafter=self.options.drafter,
            fusion=self.options.fusion,
            seed=self.options.seed,
            progress=self.features.progress,
        )


def _thin_grade_notes(scale: Scale, sizes: Counter[str | None]) -> list[str]:
    notes = []
    if absent := [grade for grade in scale.grades if not sizes[grade]]:
        notes.append(f"No case has the grade {', '.join(absent)}, so this model never gives it.")
    if single := [grade for grade in scale.grades if sizes[grade] == 1]:
        notes.append(
            f"Only one case has the grade {', '.join(single)}. It is learnt, but cannot be "
            "checked and will often be missed: add more cases of it."
        )
    return notes
