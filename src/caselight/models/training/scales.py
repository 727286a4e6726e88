"""Learning every scale: a grader, what adds to it for an image, and how a site's images pool."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from caselight.domain.reading import Prediction
from caselight.domain.scale import MAIN, Scale
from caselight.domain.training import GradingSummary, TrainOptions
from caselight.features.base import Extractor
from caselight.grading.base import Matrix
from caselight.grading.blend import FEWEST_PATIENTS, OWN, Blend, Limits
from caselight.grading.calibrated import CalibratedGrader, prediction
from caselight.grading.departures import DepartureGrader, Departures
from caselight.grading.head import Head
from caselight.grading.linear import Linear
from caselight.grading.registry import GRADERS, make_head
from caselight.grading.selection import (
    GradedCases,
    TooFewCasesError,
    Trial,
    choose_grader,
    fit_checked,
)
from caselight.models.case_sites import case_sites
from caselight.models.dataset import Dataset
from caselight.models.feature_source import FeatureSource
from caselight.models.learnt_scale import ALL_IMAGES, FELLOW_EYE, MAIN_SCALE, LearntScale
from caselight.models.own_methods import kept_classifier
from caselight.models.training.grades import GradeCounts, thin_grade_notes
from caselight.models.tuning import Tuning

_READ_TOGETHER = 500
_LINEAR = ("tuned", "starter", "ridge")
_FOR_AN_IMAGE = Limits(own_share=0, hint=3)
_FOR_A_SITE = Limits(own_share=1, hint=1)  # other images only ever add to the worst one

HeldOut = dict[int, Prediction]
"""By row, the predictions of graders that had not seen the patient."""


@dataclass
class ScaleLearning:
    dataset: Dataset
    """Its cases each have some grade. One that lacks a scale is still predicted on it."""
    options: TrainOptions
    features: FeatureSource
    extractor: Extractor
    tuning: Tuning | None = None
    only_linear: bool = False
    """Whether to keep to what a starter can carry."""
    scales: dict[str, LearntScale] = field(default_factory=dict)
    """By slot, as are the next two."""
    held_out: dict[str, HeldOut] = field(default_factory=dict)
    summaries: dict[str, GradingSummary] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    departures: Departures | None = None

    @cached_property
    def labelled(self) -> dict[str, GradedCases]:
        """Returns by slot the cases of each scale that has enough to learn from."""
        dataset, labelled = self.dataset, {}
        for scale in dataset.protocol.scales:
            counts = GradeCounts(scale, dataset, self.features)
            grades, notes = counts.to_learn(self._starters(scale))
            self.notes += notes
            if grades:
                cases = dataset.labelled(self._arrays, scale, grades, self.options.seed)
                labelled[dataset.protocol.slot(scale)] = cases
        return labelled

    @property
    def sources(self) -> list[Extractor]:
        """Returns the extractors that a prior may need."""
        starter = self.dataset.starter
        networks = [self.tuning.network] if self.tuning else []
        return [*networks, *(starter.predictor.extractors if starter else ())]

    def learn(self, scale: Scale) -> None:
        """Learns a scale, if it can. The main one comes first: others may use it."""
        slot, seed = self.dataset.protocol.slot(scale), self.options.seed
        if slot not in self.labelled:
            if theirs := self._starters(scale):
                self.scales[slot] = replace(theirs, scale=scale)
            return
        priors = self._priors(scale, self.labelled[slot])
        tuning = self.tuning if "tuned" in priors else None
        cases = with_priors(
            self.labelled[slot], self.dataset, priors, self.sources, tuning, self.features
        )
        heads = self._heads(cases, is_main=slot == MAIN)
        grader, trial, summary = choose_grader(heads, cases, seed, self.features.progress)
        if grader.head.name != "starter" and "starter" in priors:
            lacking = [g for label, g in enumerate(cases.grades) if label not in cases.labels]
            self.notes += thin_grade_notes(lacking, Counter(), f"{scale.key} grade")
        learnt = LearntScale(scale, grader, prior=priors.get(grader.head.name))
        learnt, held_out = self._for_images(learnt, cases, trial)
        learnt = self._for_sites(learnt, held_out)
        summary["image_helpers"] = learnt.blend.helpers if learnt.blend else []
        summary["site_helpers"] = learnt.pooling.helpers if learnt.pooling else []
        self.scales[slot], self.held_out[slot], self.summaries[slot] = learnt, held_out, summary

    @cached_property
    def _arrays(self) -> GradedCases:
        return self.dataset.arrays(self.features, self.extractor)

    @cached_property
    def _departed(self) -> dict[str, Matrix]:
        cases, blocks = self.dataset.cases, []
        if not self.extractor.has_extremes:
            return {}

        def extremes(rows: slice) -> Matrix:
            found = self.features.table(self.extractor, cases[rows], extremes=True).extremes
            assert found is not None
            return found

        self.departures = Departures.fit(extremes(slice(0, None, len(cases) // _READ_TOGETHER + 1)))
        for start in range(0, len(cases), _READ_TOGETHER):
            blocks.append(self.departures.of(extremes(slice(start, start + _READ_TOGETHER))))
        return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}

    def _starters(self, scale: Scale) -> LearntScale | None:
        """Returns the starter's scale, unless another grader was asked for by name."""
        starter = self.dataset.starter if self.options.grader in ("auto", "starter") else None
        return starter.on(scale) if starter else None

    def _priors(self, scale: Scale, cases: GradedCases) -> dict[str, Linear]:
        """Returns them by the name of the head that takes each."""
        slot, priors = self.dataset.protocol.slot(scale), {}
        if self.tuning and (prior := self.tuning.prior(slot, cases)):
            priors["tuned"] = prior
        theirs = self._starters(scale)
        if theirs and (prior := theirs.prior):
            names = theirs.grader.grades
            priors["starter"] = prior if scale.ordered else prior.rearranged(names, cases.grades)
        return priors

    def _heads(self, cases: GradedCases, is_main: bool) -> list[Head]:
        options = self.options
        settings = {
            "ordered": cases.ordered,
            "distance": options.distance,
            "random_state": options.seed,
            "classifier": kept_classifier(options.grader, self.features.weights_folder),
        }
        names: Iterable[str] = GRADERS if options.grader == "auto" else [options.grader]
        names = _LINEAR if self.only_linear else names
        heads = [make_head(name, **settings) for name in names]
        if options.grader == "auto" and not is_main:
            heads = [head for head in heads if not head.grader.copies_nearest_grade]
        usable = [head for head in heads if head.inputs == 1 or head.name in cases.priors]
        return usable or [make_head("ridge", **settings)]

    def _for_images(
        self, learnt: LearntScale, cases: GradedCases, trial: Trial
    ) -> tuple[LearntScale, HeldOut]:
        """Adds what helps the grader. One that was asked for by name stays as it is."""
        opinions, hints, regional = {OWN: trial.probabilities()}, {}, {}
        rows, blend = trial.rows, None
        may_blend = self.options.grader == "auto" and not self.only_linear
        if may_blend and len(set(cases.groups[rows])) >= FEWEST_PATIENTS:
            for name, departures in self._departed.items():
                regional[name], opinions[name] = self._regional(cases, departures)
            if main := self.held_out.get(MAIN):
                hints[MAIN_SCALE] = _as_matrix(main, len(cases.labels))
            blend = Blend.fit(
                {name: each[rows] for name, each in opinions.items()},
                {name: each[rows] for name, each in hints.items()},
                cases.labels[rows],
                cases.groups[rows],
                cases.ordered,
                _FOR_AN_IMAGE,
            )
        calibration, scores = trial.calibration, trial.scores
        if blend and blend.helpers:
            used = {name: each for name, each in regional.items() if name in blend.weights}
            learnt = replace(learnt, regional=used, blend=blend)
            calibration, scores = blend.calibration, blend.scores(opinions | hints)
        checked = np.flatnonzero(~np.isnan(trial.scores[:, 0])).tolist()
        return learnt, {
            row: prediction(calibration, scores[[row]], cases.grades, learnt.scale)
            for row in checked
        }

    def _regional(self, cases: GradedCases, departures: Matrix) -> tuple[CalibratedGrader, Matrix]:
        head = Head("ridge", DepartureGrader(cases.ordered, self.options.seed))
        grader, trial = fit_checked(
            head, replace(cases, inputs=[departures], priors={}), self.options.seed
        )
        return grader, trial.probabilities()

    def _for_sites(self, learnt: LearntScale, held_out: HeldOut) -> LearntScale:
        """Adds a pooling where there are sites of several images, or the fellow eye helps."""
        scale, grades, groups = learnt.scale, learnt.grader.grades, self._arrays.groups
        given = self.dataset.grades_on(scale)
        sources, labels, patients, with_several = [], [], [], set()
        for site in case_sites(self.dataset.cases, self.dataset.protocol):
            own, fellow = (predicted(held_out, rows) for rows in (site.rows, site.fellow))
            if own and (grade := scale.worst(given[row] for row in site.rows)) in grades:
                sources.append(learnt.site_sources(own, fellow))
                labels.append(grades.index(grade))
                patients.append(groups[site.rows[0]])
                with_several |= {patients[-1]} if len(own) > 1 else set()
        if len(set(patients)) < FEWEST_PATIENTS:
            return learnt
        pools_images = len(with_several) >= FEWEST_PATIENTS
        stacked = {name: np.concatenate([each[name] for each in sources]) for name in sources[0]}
        pooling = Blend.fit(
            {OWN: stacked[OWN]},
            {name: stacked[name] for name in (FELLOW_EYE, *[ALL_IMAGES] * pools_images)},
            np.array(labels),
            np.array(patients),
            scale.ordered,
            _FOR_A_SITE,
        )
        if not (pools_images or pooling.helpers):
            return learnt
        return replace(learnt, pooling=pooling, pools_images=pools_images)


def with_priors(
    cases: GradedCases,
    dataset: Dataset,
    priors: Mapping[str, Linear],
    extractors: Sequence[Extractor],
    tuning: Tuning | None,
    features: FeatureSource,
) -> GradedCases:
    """Adds the priors' estimates. If one is `tuning`'s, the patients who tuned it check nothing."""
    keys = {key for prior in priors.values() for key in prior.weights}
    vectors = features.vectors((e for e in extractors if e.key in keys), dataset.cases)
    unseen = tuning.unseen(dataset.cases, cases.groups) if tuning else cases.unseen
    return replace(cases, priors={n: p.of(vectors) for n, p in priors.items()}, unseen=unseen)


def predicted(held_out: HeldOut, rows: Sequence[int]) -> list[Prediction]:
    return [held_out[row] for row in rows if row in held_out]


def learn_scales(learning: ScaleLearning, can_draft: bool) -> None:
    """Learns each scale that has the cases. Too few is an error only if that leaves nothing."""
    faults = []
    for scale in learning.dataset.protocol.scales:
        try:
            learning.learn(scale)
        except TooFewCasesError as error:
            faults.append((scale, error))
    if faults and not (learning.scales or can_draft):
        raise faults[0][1]
    for scale, fault in faults:
        lacks = f"gives no {scale.key}" if learning.scales else "only drafts"
        learning.notes.append(f"This model {lacks}. {fault}")


def _as_matrix(held_out: HeldOut, count: int) -> Matrix:
    known = np.array([[*each.probabilities.values()] for each in held_out.values()])
    matrix = np.full((count, known.shape[1]), np.nan)
    matrix[list(held_out)] = known
    return matrix
