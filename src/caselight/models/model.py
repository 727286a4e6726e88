"""One result of `train`: a predictor, a drafter, and the index of the library's cases."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from caselight.assessment.sites import Site, site_of_image
from caselight.assessment.wording import findings_of, site_draft
from caselight.domain.case import Case
from caselight.domain.errors import InvalidValueError
from caselight.domain.protocol import Protocol
from caselight.domain.reading import Reading, Status
from caselight.domain.record import Record
from caselight.drafting.base import Example
from caselight.drafting.table import needs_grid
from caselight.drafting.writer import Writer
from caselight.features.base import Extractor
from caselight.intake.entry import Entry
from caselight.models.case_index import CaseIndex
from caselight.models.extraction import ImageFeatures
from caselight.models.feature_source import FeatureSource
from caselight.models.manifest import Manifest
from caselight.models.predictor import Predictor
from caselight.models.tuning import Tuning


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
        used = (*self.predictor.all_extractors, self.drafting_extractor)
        return list({extractor.key: extractor for extractor in used}.values())

    def recall(self, features: FeatureSource, image: str) -> ImageFeatures:
        """Returns all that `read` needs of an image that the source knows."""
        chosen = self.writer.summary["chosen"]
        with_grid = self.drafting_extractor if chosen and needs_grid(chosen) else None
        return features.recall(self.extractors, image, with_grid)

    def predict(
        self,
        image: ImageFeatures,
        source: str,
        record: Record,
        protocol: Protocol,
        site: str | None = None,
    ) -> Reading:
        """Returns a reading with the prediction alone, or with the reason why there is none.

        Without a `site` it is on every scale, since a doctor may yet move the still to any organ.
        """
        reading = Reading(source, Status.READ, None, record.patient, record.eye, model=self.number)
        if refusal := self.predictor.refusal(image):
            return replace(reading, status=refusal[0], reason=refusal[1])
        found = self.predictor.predict_image(image, protocol, site)
        main = protocol.on_main_scale(found.grades)
        reading = replace(
            reading,
            **vars(found) | (vars(main) if main else {}),
            predicted_site=self.predictor.tell_site(image, protocol),
            warnings=tuple(self.predictor.cautions(protocol)),
        )
        quality = self.predictor.quality
        return quality.review(reading, image, protocol) if quality else reading

    def read(
        self, image: ImageFeatures, entry: Entry | Case, protocol: Protocol, beams: int = 3
    ) -> Reading:
        """Returns the prediction and the draft. Nearest cases need a library: see `Reader`."""
        record, keywords = entry.record, entry.keywords
        if (reading := self.predict(image, entry.source, record, protocol)).status != Status.READ:
            return reading
        site = site_of_image(reading, record, keywords, entry.organ, protocol)
        if site.scales != protocol.scales:
            reading = self.predict(image, entry.source, record, protocol, site.name)
            if reading.status != Status.READ:  # its referral was on another organ's scale
                return reading
        example, draft = self.example(image, record), None
        if protocol.scale is None or protocol.scale in site.scales:
            site, protocol = self.writer.assessed(site, protocol)
            if not keywords:
                suggested = self.writer.suggest(example, site, protocol)
                reading = replace(reading, suggested_keywords=suggested)
            try:
                draft = self.writer.draft(example, site, protocol, beams)
            except InvalidValueError as error:
                return replace(reading, warnings=(*reading.warnings, f"No draft: {error}"))
        draft = draft or site_draft(site, protocol, None)
        return replace(
            reading,
            draft=draft.text or None,
            sentences=draft.sentences,
            findings=tuple(findings_of(site, draft, protocol)),
            warnings=(*reading.warnings, *draft.warnings, *_differences(site)),
        )

    def example(self, image: ImageFeatures, record: Record) -> Example:
        features = image[self.drafting_extractor]
        return Example(features.vector.astype(np.float32), features.grid, record=record)


def _differences(site: Site) -> Iterator[str]:
    """Yields a warning for each grade of the draft that is not the model's."""
    for key, predicted in site.prediction.grades.items():
        given = site.grades[key]
        if given.grade and given.grade != predicted.grade:
            whose = "your grade" if given.is_doctors else "the grade that your keywords imply"
            yield (
                f"The draft follows {whose} ({given.grade}). "
                f"The model reads this image as {predicted.grade}."
            )
