"""Learning a predictor: its scales, findings, scope, site and referral."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property

import numpy as np

from caselight.domain.scale import MAIN
from caselight.domain.training import TrainingSummary, TrainOptions
from caselight.features.base import Extractor
from caselight.grading.scope import Scope
from caselight.grading.selection import GradedCases
from caselight.models.dataset import Dataset
from caselight.models.feature_source import FeatureSource
from caselight.models.finding_labels import FindingLabels, finding_labels
from caselight.models.learnt_findings import LearntFindings
from caselight.models.predictor import Predictor, extractors_for
from caselight.models.quality import Quality
from caselight.models.starter import FEWEST_TO_RECALIBRATE
from caselight.models.training.findings import Prior, learn_findings
from caselight.models.training.quality import learn_quality
from caselight.models.training.referral import with_referral
from caselight.models.training.scales import ScaleLearning, learn_scales
from caselight.models.training.sites import learn_sites
from caselight.models.training.tune import Earlier, Lessons, tuning_for
from caselight.models.tuning import Tuning


@dataclass
class PredictorLearning:
    dataset: Dataset
    options: TrainOptions
    features: FeatureSource
    frozen: Extractor
    scope_extractor: Extractor

    @cached_property
    def scales(self) -> ScaleLearning:
        return ScaleLearning(self.dataset.graded(), self.options, self.features, self.frozen)

    def run(self, earlier: Earlier) -> tuple[Predictor, TrainingSummary, Tuning | None]:
        """Returns the predictor, all of the summary but the drafting, and the tuned network."""
        lessons = Lessons(self.dataset, self.scales.labelled, self._labels)
        tuning, is_kept = tuning_for(lessons, self.options, self.features, earlier)
        predictor, summary = self._learn(tuning)
        seed = self.options.seed
        teller, telling = learn_sites(self.dataset, self.features, self.frozen, seed)
        if telling:
            summary["site"] = telling
        if tuning:
            summary["network"] = "kept" if is_kept else "tuned"
        return replace(predictor, teller=teller), summary, tuning

    def run_for_starter(self, tuning: Tuning | None) -> tuple[Predictor, TrainingSummary]:
        self.scales.only_linear = True
        return self._learn(tuning)

    def _learn(self, tuning: Tuning | None) -> tuple[Predictor, TrainingSummary]:
        learning, starter = self.scales, self.dataset.starter
        learning.tuning = tuning
        learn_scales(learning, can_draft=any(case.report for case in self.dataset.in_use))
        summary = TrainingSummary(
            options=asdict(self.options),
            cases=len(self.dataset.in_use),
            features={},
            grading=learning.summaries.get(MAIN),
            other_scales={key: each for key, each in learning.summaries.items() if key != MAIN},
            drafting={},
            notes=learning.notes,
            left_out=[],
        )
        scales, findings = learning.scales, self._findings(tuning, summary)
        if unchecked := [each.scale.key for each in scales.values() if each.unchecked]:
            summary["unchecked"] = unchecked
        predictor = Predictor(
            scales,
            extractors_for(scales, findings, [self.frozen, *learning.sources]),
            *self._scope(),
            learning.departures if any(each.regional for each in scales.values()) else None,
            findings=findings,
            quality=self._quality(summary) if MAIN in scales else None,
        )
        if starter and MAIN in scales and scales[MAIN].unchecked:
            theirs, ours = starter.predictor.referral, self.dataset.protocol.referral_conditions
            if theirs and theirs.conditions == ours:
                predictor = replace(predictor, referral=theirs)
            else:
                summary["notes"].append("It refers by the grades alone until it is recalibrated.")
        elif scales:
            predictor, summary["referral"] = with_referral(
                predictor, learning.dataset, learning.held_out, self.options.sensitivity
            )
        return predictor, summary

    @cached_property
    def _arrays(self) -> GradedCases:
        return self.dataset.arrays(self.features, self.frozen)

    @cached_property
    def _labels(self) -> FindingLabels:
        cases, groups = self.dataset.cases, self.features.groups(self.dataset.cases)
        return finding_labels(cases, groups, self.dataset.ticks, self.dataset.protocol)

    def _findings(self, tuning: Tuning | None, summary: TrainingSummary) -> LearntFindings | None:
        """Returns those that enough patients have, and any more that the starter knows."""
        cases, starter = self.dataset.cases, self.dataset.starter
        theirs = starter.predictor.findings if starter else None
        if not self._labels.names:
            return theirs
        priors = [Prior(theirs, np.ones(len(cases), bool))] if theirs else []
        if tuning and tuning.findings:
            priors.append(Prior(tuning.findings, tuning.unseen(cases, self._arrays.groups)))
        keys = {key for prior in priors for key in prior.findings.log_odds.weights}
        vectors = self.features.vectors((e for e in self.scales.sources if e.key in keys), cases)
        own, summary["findings"] = learn_findings(
            self._labels, self._arrays, self.frozen.key, priors, vectors, self.options.seed
        )
        return own.beside(theirs) if theirs else own

    def _quality(self, summary: TrainingSummary) -> Quality | None:
        """Returns the library's own judge or, until it can learn one, its starter's."""
        starter, main = self.dataset.starter, self.dataset.protocol.scales[0]
        own, summary["quality"] = learn_quality(self.dataset, self.features, self.frozen)
        if own or not (starter and starter.has_as_main(main)):
            return own
        if starter.predictor.quality:
            del summary["quality"]
            summary["notes"].append("Which pictures are too poor is judged as the starter does.")
        return starter.predictor.quality

    def _scope(self) -> tuple[Extractor, Scope]:
        """A handful of cases says less of the kind of picture than a starter does."""
        starter, cases = self.dataset.starter, self.dataset.in_use
        groups = self.features.groups(cases)
        if starter and len(set(groups)) < FEWEST_TO_RECALIBRATE:
            return starter.predictor.scope_extractor, starter.predictor.scope
        embeddings = self.features.table(self.scope_extractor, cases).scope_embeddings
        return self.scope_extractor, Scope.fit(embeddings, groups)
