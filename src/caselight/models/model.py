"""One result of `train`: a predictor, a drafter, and the index of the library's cases."""

from dataclasses import dataclass, replace

import numpy as np

from caselight.domain.errors import InvalidValueError
from caselight.domain.reading import Reading, Status
from caselight.domain.record import Record
from caselight.drafting.base import Example
from caselight.drafting.table import needs_grid
from caselight.drafting.writer import Writer
from caselight.features.base import Extractor
from caselight.features.tuned import TunedNetwork
from caselight.models.case_index import CaseIndex
from caselight.models.extraction import ImageFeatures
from caselight.models.feature_source import FeatureSource
from caselight.models.manifest import Manifest, TuningRecord
from caselight.models.predictor import Predictor


@dataclass(frozen=True)
class Tuning:
    network: TunedNetwork
    record: TuningRecord


@dataclass(frozen=True)
class Model:
    manifest: Manifest
    predictor: Predictor
    drafting_extractor: Extractor
    writer: Writer
    index: CaseIndex
    tuning: Tuning | None
    """Kept even if another grader won, so that the next training need not tune again."""
    number: int | None = None

    @property
    def extractors(self) -> list[Extractor]:
        """Returns all that a reading needs, each once."""
        used = (*self.predictor.extractors, self.predictor.scope_extractor, self.drafting_extractor)
        return list({extractor.key: extractor for extractor in used}.values())

    def recall(self, features: FeatureSource, image: str) -> ImageFeatures:
        """Returns all that `read` needs of an image that the source knows."""
        chosen = self.writer.summary["chosen"]
        with_grid = self.drafting_extractor if chosen and needs_grid(chosen) else None
        cached = features.recall(self.extractors, image, with_grid)
        return features.judged(cached, min(each.decoded_side for each in self.extractors))

    def predict(self, image: ImageFeatures, source: str, record: Record) -> Reading:
        """Returns a reading with the prediction alone, or with the reason why there is none."""
        reading = Reading(source, Status.READ, None, record.patient, record.eye, model=self.number)
        if refusal := self.predictor.refusal(image):
            return replace(reading, status=refusal[0], reason=refusal[1])
        if (prediction := self.predictor.predict(image)) and (scale := self.predictor.scale):
            reading = replace(reading, **vars(prediction), grades={scale.key: prediction})
        return reading

    def read(
        self,
        image: ImageFeatures,
        source: str,
        record: Record,
        keywords: tuple[str, ...] = (),
        beams: int = 3,
    ) -> Reading:
        """Returns the prediction and the draft. Nearest cases need a library: see `Reader`."""
        if (reading := self.predict(image, source, record)).status != Status.READ:
            return reading
        example = self.example(image, record, keywords, reading.grade)
        if not keywords:
            reading = replace(reading, suggested_keywords=self.writer.suggest(example))
        try:
            draft = self.writer.draft(example, beams=beams)
        except InvalidValueError as error:
            return replace(reading, warnings=(f"No draft: {error}",))
        if draft is None:
            return reading
        return replace(
            reading, draft=draft.text, sentences=draft.sentences, warnings=draft.warnings
        )

    def example(
        self, image: ImageFeatures, record: Record, keywords: tuple[str, ...], grade: str | None
    ) -> Example:
        features = image[self.drafting_extractor]
        return Example(features.vector.astype(np.float32), features.grid, keywords, grade, record)
