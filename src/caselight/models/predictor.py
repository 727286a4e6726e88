"""The part of a model that turns an image into a prediction. It knows no case or patient."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from caselight.assessment.sites import likeliest_findings, prediction_on
from caselight.domain.protocol import Protocol
from caselight.domain.reading import Prediction, Reading, SitePrediction, Status
from caselight.domain.record import Eye
from caselight.domain.scale import MAIN, Scale
from caselight.features.base import Extractor
from caselight.features.exposure import Exposure, reason_in
from caselight.grading.base import Matrix
from caselight.grading.calibrated import CalibratedGrader
from caselight.grading.departures import Departures
from caselight.grading.linear import Vectors
from caselight.grading.scope import Scope
from caselight.images.exposure import why_ungradable
from caselight.models.extraction import ImageFeatures
from caselight.models.learnt_findings import LearntFindings
from caselight.models.learnt_scale import LearntScale
from caselight.models.quality import Quality
from caselight.models.referral import Referral, by_grades, decided
from caselight.models.site_teller import SiteTeller

_OUT_OF_SCOPE = (
    "This is not the kind of picture that the library holds. Check the file and the library."
)

Grades = dict[str, Prediction]
"""By the key that each scale has in the library now."""


@dataclass(frozen=True)
class Predictor:
    """Its methods take the protocol as it is now, and use nothing that this has outdated."""

    scales: dict[str, LearntScale]
    """By slot, the main scale first. It is empty in a model that only drafts."""
    extractors: Sequence[Extractor]
    """The frozen features that the graders take, and then all that priors and findings need."""
    scope_extractor: Extractor
    scope: Scope
    departures: Departures | None = None
    teller: SiteTeller | None = None
    referral: Referral | None = None
    findings: LearntFindings | None = None
    quality: Quality | None = None

    @property
    def scale(self) -> Scale | None:
        return self.scales[MAIN].scale if MAIN in self.scales else None

    @property
    def grader(self) -> CalibratedGrader | None:
        """Returns the main scale's grader, which also finds nearest cases."""
        return self.scales[MAIN].grader if MAIN in self.scales else None

    @property
    def fitted_main(self) -> LearntScale | None:
        """Returns the main scale, unless there is none or it is a starter's as it came."""
        main = self.scales.get(MAIN)
        return None if main is None or main.unchecked else main

    @property
    def distance(self) -> str:
        """Returns the distance between search embeddings."""
        return self.grader.head.grader.distance if self.grader else "cosine"

    @property
    def all_extractors(self) -> list[Extractor]:
        """Returns all whose features it takes, each once."""
        used = [*self.extractors, self.scope_extractor, *([Quality.extractor] * bool(self.quality))]
        return list({each.key: each for each in (*used, self._exposure)}.values())

    @property
    def _exposure(self) -> Exposure:
        return Exposure(min(each.decoded_side for each in (*self.extractors, self.scope_extractor)))

    def refusal(self, image: ImageFeatures) -> tuple[Status, str] | None:
        """Returns why an image gets no prediction, if it gets none. See also `Quality.review`."""
        if image.unreadable:
            return Status.UNREADABLE, image.unreadable
        if reason := reason_in(image[self._exposure]):
            return Status.UNGRADABLE, reason
        if not self.scope.holds(image[self.scope_extractor].scope_embedding):
            if self.quality and (reason := self.quality.why_featureless(image)):
                return Status.UNGRADABLE, reason
            return Status.OUT_OF_SCOPE, _OUT_OF_SCOPE
        return None

    def in_scope(self, picture: Image.Image) -> bool:
        embedding = self.scope_extractor.extract(picture).scope_embedding
        return why_ungradable(picture) is None and self.scope.holds(embedding)

    def severity(self, picture: Image.Image) -> float:
        """Returns how bad a picture looks on its worst scale, and 0 if it is graded as healthy."""
        image = ImageFeatures("", {each.key: each.extract(picture) for each in self.extractors})
        found = [(self.scales[slot].scale, each) for slot, each in self._by_slot(image).items()]
        severities = (
            scale.severity(each.grade, each.probabilities)
            for scale, each in found
            if each.grade not in scale.healthy and (scale.ordered or scale.healthy)
        )
        return max(severities, default=0.0)

    def predict(self, image: ImageFeatures) -> Prediction | None:
        """Returns the prediction on the main scale."""
        return self._by_slot(image).get(MAIN)

    def predict_image(
        self, image: ImageFeatures, protocol: Protocol, site: str | None = None
    ) -> SitePrediction:
        """Returns what one image says alone: on a site's scales, or on all where none is given."""
        found, scales = self._by_slot(image), protocol.scales_at(site) if site else protocol.scales
        grades = {s.key: found[protocol.slot(s)] for s in scales if self._learnt(s, protocol)}
        referral = self._referral(protocol)
        prediction = decided(grades, protocol, referral.of_images if referral else None)
        chances = (
            self.findings.predict(self._vectors(image), protocol.terms) if self.findings else {}
        )
        possible = {name: p for name, p in chances.items() if protocol.can_have(site, name)}
        return replace(prediction, finding_probabilities=possible)

    def predict_site(
        self, own: Sequence[Reading], fellow: Sequence[Reading], protocol: Protocol, site: str
    ) -> SitePrediction:
        """Returns a site's prediction, from the readings of its and the other eye's images."""

        def grades_of(reading: Reading) -> Grades:
            found = ((s, prediction_on(s, reading, protocol)) for s in protocol.scales_at(site))
            return {scale.key: each for scale, each in found if each}

        prediction = self.pool([*map(grades_of, own)], [*map(grades_of, fellow)], protocol)
        return replace(prediction, finding_probabilities=likeliest_findings(own, protocol, site))

    def pool(
        self, own: Sequence[Grades], fellow: Sequence[Grades], protocol: Protocol
    ) -> SitePrediction:
        """Returns a site's prediction. The fellow eye never takes away a referral by grades."""
        grades, alone, is_pooled = {}, {}, False
        for scale in protocol.scales:
            its, other = ([g[scale.key] for g in each if scale.key in g] for each in (own, fellow))
            if its and (learnt := self._learnt(scale, protocol)):
                grades[scale.key] = learnt.predict_site(its, other)
                alone[scale.key] = learnt.predict_site(its, []) if other else grades[scale.key]
                is_pooled |= learnt.pools(bool(other))
        referral = self._referral(protocol)
        threshold = (referral.of_sites if is_pooled else referral.of_images) if referral else None
        prediction = decided(grades, protocol, threshold)
        return replace(prediction, refer=True) if by_grades(alone, protocol) else prediction

    def tell_site(self, image: ImageFeatures, protocol: Protocol) -> str | None:
        """Returns the eye or organ that the picture shows, where that was learnt and is sure."""
        told = self.teller.tell(image[self.extractors[0]]) if self.teller else None
        return told if told in (protocol.organs or tuple(Eye)) else None

    def cautions(self, protocol: Protocol) -> list[str]:
        """Returns a warning for each thing that was learnt, and that the protocol has outdated."""
        cautions = [
            f"The {scale.key} scale has changed since this model was trained, so it gives no grade "
            "on it. Train again."
            for scale in protocol.scales
            if protocol.slot(scale) in self.scales and not self._learnt(scale, protocol)
        ]
        if unchecked := [each.scale.key for each in self.scales.values() if each.unchecked]:
            unchecked += ["the referral"] * (MAIN in self.scales and self.scales[MAIN].unchecked)
            cautions.append(
                f"Unchecked: {', '.join(unchecked)}. A starter gives this, not yet recalibrated on "
                "this clinic's patients. It may be too mild or too severe."
            )
        if self.referral and not self._referral(protocol):
            cautions.append(
                "What calls for a referral has changed since this model was trained, so it refers "
                "by the grades alone and may miss more. Train again."
            )
        return cautions

    def search_embedding(self, image: ImageFeatures) -> Matrix:
        scope = image[self.scope_extractor].scope_embedding
        return np.asarray(self.search_embeddings(self._vectors(image), scope[None])[0])

    def search_embeddings(self, vectors: Vectors, scope_embeddings: Matrix) -> Matrix:
        """Returns where cases lie. With no fitted grader, the scope embedding gives their looks."""
        if (main := self.scales.get(MAIN)) is None:
            return scope_embeddings
        inputs = self.inputs(main, vectors)
        if main.unchecked:
            return np.hstack([inputs[1], scope_embeddings])
        return main.grader.head.search_embeddings(inputs)

    def inputs(self, learnt: LearntScale, vectors: Vectors) -> Sequence[Matrix]:
        return learnt.inputs(vectors[self.extractors[0].key], vectors)

    def _by_slot(self, image: ImageFeatures) -> dict[str, Prediction]:
        vectors, extremes = self._vectors(image), image[self.extractors[0]].extremes
        departures = self.departures.of(extremes[None]) if self.departures else {}
        found: dict[str, Prediction] = {}
        for slot, learnt in self.scales.items():
            found[slot] = learnt.predict(self.inputs(learnt, vectors), departures, found.get(MAIN))
        return found

    def _learnt(self, scale: Scale, protocol: Protocol) -> LearntScale | None:
        learnt = self.scales.get(protocol.slot(scale))
        return learnt if learnt and learnt.holds_for(scale) else None

    def _referral(self, protocol: Protocol) -> Referral | None:
        """Returns the thresholds, if the rules and scales that they were set under still hold."""
        if self.referral is None or self.referral.conditions != protocol.referral_conditions:
            return None
        used = {slot for condition in self.referral.conditions for slot in condition}
        scales = [protocol.scale_named(slot) for slot in used & self.scales.keys()]
        return self.referral if all(self._learnt(scale, protocol) for scale in scales) else None

    def _vectors(self, image: ImageFeatures) -> Vectors:
        return {each.key: image[each].vector[None] for each in self.extractors}


def extractors_for(
    scales: Mapping[str, LearntScale], findings: LearntFindings | None, known: Sequence[Extractor]
) -> list[Extractor]:
    """Returns the first of those known, and any others that these scales and findings need."""
    linears = [*(each.prior for each in scales.values()), findings and findings.log_odds]
    keys = {known[0].key, *(key for each in linears if each for key in each.weights)}
    return list({each.key: each for each in known if each.key in keys}.values())
