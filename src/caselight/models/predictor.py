"""The part of a model that turns an image into a prediction. It knows no case or patient."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from caselight.assessment.sites import worst_prediction
from caselight.domain.protocol import Protocol
from caselight.domain.reading import Prediction, Reading, SitePrediction, Status
from caselight.domain.scale import Scale
from caselight.features.base import Extractor
from caselight.grading.base import Matrix
from caselight.grading.calibrated import CalibratedGrader
from caselight.grading.head import Inputs
from caselight.grading.scope import Scope
from caselight.images.exposure import why_ungradable
from caselight.models.extraction import ImageFeatures

HEAT_SIDE = 8
_OUT_OF_SCOPE = (
    "This is not the kind of picture that the library holds. Check the file and the library."
)


@dataclass(frozen=True)
class Predictor:
    scale: Scale | None
    extractors: Sequence[Extractor]
    """One for each input of the grader's head."""
    grader: CalibratedGrader | None
    """None in a model that only drafts."""
    scope_extractor: Extractor
    scope: Scope

    @property
    def distance(self) -> str:
        """Returns the distance between search embeddings."""
        return self.grader.head.grader.distance if self.grader else "cosine"

    def refusal(self, image: ImageFeatures) -> tuple[Status, str] | None:
        """Returns why an image gets no prediction, if it gets none."""
        if image.unreadable:
            return Status.UNREADABLE, image.unreadable
        if image.ungradable:
            return Status.UNGRADABLE, image.ungradable
        if not self.scope.holds(image[self.scope_extractor].scope_embedding):
            return Status.OUT_OF_SCOPE, _OUT_OF_SCOPE
        return None

    def in_scope(self, picture: Image.Image) -> bool:
        embedding = self.scope_extractor.extract(picture).scope_embedding
        return why_ungradable(picture) is None and self.scope.holds(embedding)

    def predict(self, image: ImageFeatures) -> Prediction | None:
        if not (self.grader and self.scale):
            return None
        return self.grader.predict(self._inputs(image), self.scale)

    def predict_site(
        self, own: Sequence[Reading], fellow: Sequence[Reading], protocol: Protocol, site: str
    ) -> SitePrediction:
        """Returns a site's prediction, from the readings of its and the other eye's images."""
        return worst_prediction(own, protocol, site)

    def search_embedding(self, image: ImageFeatures) -> Matrix:
        scope = image[self.scope_extractor].scope_embedding
        return np.asarray(self.search_embeddings(self._inputs(image), scope[None])[0])

    def search_embeddings(self, inputs: Inputs, scope_embeddings: Matrix) -> Matrix:
        """Returns where cases lie. A model that only drafts uses scope embeddings."""
        return self.grader.head.search_embeddings(inputs) if self.grader else scope_embeddings

    def heat(self, picture: Image.Image, grade: str) -> Matrix:
        """Returns how far the grade's odds fall without each region of the field of view."""
        if self.grader is None or grade not in self.grader.grades:
            return np.zeros((HEAT_SIDE, HEAT_SIDE))
        inputs = [each.without_each_region(picture, HEAT_SIDE) for each in self.extractors]
        evidence = self.grader.evidence(inputs, grade)
        return np.asarray(np.median(evidence) - evidence).reshape(HEAT_SIDE, HEAT_SIDE)

    def _inputs(self, image: ImageFeatures) -> Inputs:
        return [image[extractor].vector[None] for extractor in self.extractors]
