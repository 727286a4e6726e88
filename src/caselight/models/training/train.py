"""`train`: from the cases in use to a new model."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from caselight.domain.case import Case, groups_of
from caselight.domain.errors import CaselightError
from caselight.domain.progress import Progress, silent
from caselight.domain.scale import Scale
from caselight.drafting.base import Example
from caselight.drafting.paper.settings import FUSIONS
from caselight.drafting.table import check_drafter, needs_grid
from caselight.drafting.writer import Writer
from caselight.features.base import Extractor
from caselight.features.tuned import TunedNetwork
from caselight.grading.calibrated import CalibratedGrader
from caselight.grading.scope import Scope
from caselight.grading.selection import TooFewCasesError, choose_grader
from caselight.grading.table import GRADERS, check_names, make_grader
from caselight.models.case_features import case_features, graded_cases, groups_by_picture
from caselight.models.damage import REMEDY, despite_damage
from caselight.models.featurize import FeatureTable
from caselight.models.model import Model, TrainOptions, save_model
from caselight.models.reading.neighbours import places_of
from caselight.models.training.extractors import choose_extractors
from caselight.models.training.tune import WORTH_TUNING, TuningRecord, network_to_keep, tune_network
from caselight.store.cases import list_cases
from caselight.store.models import ModelInfo
from caselight.store.store import Store

__all__ = ["TrainOptions", "fit_model", "train"]

_MOST_FOR_DRAFTING = 10_000


def train(
    store: Store,
    options: TrainOptions | None = None,
    progress: Progress = silent,
    *,
    switch: bool = True,
) -> ModelInfo:
    """Learn a model and store it. With `switch` it becomes the current one."""
    with store.database.read() as db:
        cases = list_cases(db)
    model = _fitted(store, cases, options or TrainOptions(), progress, may_keep_network=True)
    return store.models.get(save_model(store, model, switch=switch))


def fit_model(
    store: Store, cases: Sequence[Case], options: TrainOptions, progress: Progress = silent
) -> Model:
    """A model of these cases alone, with every choice made anew. It is not stored."""
    return _fitted(store, cases, options, progress, may_keep_network=False)


def _fitted(
    store: Store,
    cases: Sequence[Case],
    options: TrainOptions,
    progress: Progress,
    may_keep_network: bool,
) -> Model:
    model, damaged = despite_damage(
        cases, lambda whole: _Training(store, whole, options, progress, may_keep_network).run()
    )
    model.summary["left_out"] = [case.id for case in damaged]
    model.summary["notes"] += [f"Case {c.id} ({c.source}) was left out. {REMEDY}" for c in damaged]
    return model


@dataclass
class _Training:
    store: Store
    cases: Sequence[Case]
    options: TrainOptions
    progress: Progress
    may_keep_network: bool
    notes: list[str] = field(default_factory=list)
    summary: dict[str, Any] = field(default_factory=dict)

    @property
    def in_use(self) -> list[Case]:
        return [case for case in self.cases if not case.retired]

    def run(self) -> Model:
        self._check()
        scale = self.store.scale
        extractors = choose_extractors(self.store, self.cases, self.options)
        if extractors["scope"].name == "pixels":
            self.notes.append(
                "With pixels alone, a foreign picture is told only as grey or colour."
            )
        # All features first, so that a damaged image shows before any long learning.
        self._drafting_features(extractors["drafter"])
        for job in ("grader", "scope"):
            case_features(self.store, extractors[job], self.cases, self.progress)
        grader, network = self._learn_grades(scale, extractors["grader"])
        reports = any(case.report for case in self.in_use)
        if not grader and not reports:
            raise CaselightError(
                "There is nothing to learn yet: that takes reports, or cases of at least two "
                "grades. Add them with `caselight add`; --grade-from names a table's grade column."
            )
        writer = self._learn_drafts(scale, extractors["drafter"])
        cases = self.in_use
        kinds = case_features(self.store, extractors["scope"], cases).kinds
        placed = [case for case in cases if case.grade or not grader]
        traces = {case.id for case in self.cases}
        traces.update(TuningRecord.of(network).tuned_on if network else ())
        summary = {
            "options": asdict(self.options),
            "cases": len(cases),
            "features": {job: extractor.name for job, extractor in extractors.items()},
            "grading": None,
            "drafting": writer.summary,
            **self.summary,
            "notes": self.notes,
        }
        model = Model(
            options=self.options,
            scale=scale,
            extractors=extractors,
            network=network,
            grader=grader,
            writer=writer,
            scope=Scope.fit(kinds, np.array(groups_of(cases))),
            case_ids=np.array([case.id for case in placed]),
            places=kinds,
            learnt_from=tuple(sorted(traces)),
            summary=summary,
        )
        return replace(model, places=places_of(self.store, model, placed, self.progress))

    def _check(self) -> None:
        check_names(self.options.grader, self.options.distance)
        check_drafter(self.options.drafter)
        if self.options.fusion not in FUSIONS:
            raise CaselightError(
                f"There is no fusion '{self.options.fusion}'. Choose from {', '.join(FUSIONS)}."
            )
        if len(self.in_use) < 2:
            raise CaselightError(
                f"{self.store.folder} has {'one case' if self.in_use else 'no cases'} in use. "
                f"Add cases with `caselight add {self.store.folder} SOURCE`, then train."
            )

    def _learn_grades(
        self, scale: Scale | None, extractor: Extractor
    ) -> tuple[CalibratedGrader | None, TunedNetwork | None]:
        sizes = Counter(case.grade for case in self.in_use)
        grades = tuple(grade for grade in (scale.grades if scale else ()) if sizes[grade])
        if scale is None or len(grades) < 2:
            self.notes += [f"All cases have the grade '{g}', so none is given." for g in grades]
            return None, None
        self.notes += _thin_grade_notes(scale, sizes)
        graded = [case for case in self.cases if case.grade in grades]
        network = self._network(graded, grades, scale.ordered)
        extractors = [extractor, network] if network else [extractor]
        cases = graded_cases(self.store, extractors, graded, grades, scale.ordered, self.progress)
        names = [name for name in GRADERS if network or name != "tuned"]
        settings = {
            "ordered": scale.ordered,
            "distance": self.options.distance,
            "random_state": self.options.seed,
            "outputs": cases.network_outputs,
        }
        candidates = {
            name: make_grader(name, **settings)
            for name in (names if self.options.grader == "auto" else [self.options.grader])
        }
        try:
            grader, self.summary["grading"] = choose_grader(
                candidates, cases, self.options.seed, self.progress
            )
        except TooFewCasesError as error:
            if not any(case.report for case in self.in_use):
                raise
            self.notes.append(f"This model only drafts. {error}")
            return None, network
        return grader, network

    def _network(
        self, graded: list[Case], grades: tuple[str, ...], ordered: bool
    ) -> TunedNetwork | None:
        asked = self.options.grader == "tuned"
        if not asked and (self.options.grader, self.options.features) != ("auto", "auto"):
            return None
        if self.may_keep_network and (kept := network_to_keep(self.store, graded, grades, ordered)):
            self.summary["network"] = "kept"
            return kept
        if not asked and sum(not case.retired for case in graded) < WORTH_TUNING:
            return None
        if len(set(groups_of(graded))) < 20:
            raise CaselightError("Tuning takes the cases of at least 20 patients. Add more.")
        self.summary["network"] = "tuned"
        return tune_network(self.store, graded, grades, ordered, self.options.seed, self.progress)

    def _drafting_features(self, extractor: Extractor) -> tuple[list[Case], FeatureTable]:
        """The latest cases, those with reports first: wording needs no more than that."""
        cases = sorted(self.in_use, key=lambda case: (bool(case.report), case.id))
        cases = sorted(cases[-_MOST_FOR_DRAFTING:], key=lambda case: case.id)
        grids = needs_grid(self.options.drafter) and any(case.report for case in cases)
        return cases, case_features(self.store, extractor, cases, self.progress, grids=grids)

    def _learn_drafts(self, scale: Scale | None, extractor: Extractor) -> Writer:
        cases, table = self._drafting_features(extractor)
        groups = groups_by_picture(cases, table.vectors).tolist()
        examples = [
            Example(
                table.vectors[row].astype(np.float32),
                None if table.grids is None else table.grids[row],
                case.keywords,
                case.grade,
                case.record,
                case.report,
                case.id,
                group,
            )
            for row, (case, group) in enumerate(zip(cases, groups, strict=True))
        ]
        return Writer.fit(
            examples,
            scale,
            self.store.paired,
            drafter=self.options.drafter,
            fusion=self.options.fusion,
            seed=self.options.seed,
            progress=self.progress,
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
