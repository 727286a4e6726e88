"""Reading with a library's model: its prediction and draft, and the library's nearest cases."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice

from caselight import models
from caselight.domain.errors import UnreadableError
from caselight.domain.protocol import Protocol
from caselight.domain.reading import Reading, SiteReading, Status, runner_up
from caselight.domain.visit import Visit
from caselight.intake.entry import Entry, LeftOut
from caselight.models.extraction import ImageFeatures
from caselight.models.feature_source import FeatureSource
from caselight.models.model import Model
from caselight.models.reading.cautions import grade_warnings, twin_warnings
from caselight.models.reading.neighbours import Found, Neighbours
from caselight.models.reading.sites import read_sites
from caselight.models.reading.visits import read_visit, visits_in
from caselight.store.store import Store


class Reader:
    def __init__(self, store: Store, model: Model, features: FeatureSource | None = None) -> None:
        self.store, self.model = store, model
        self._features = features or FeatureSource.of_library(store)
        self.neighbours = Neighbours(store, model, self._features)
        self._learnt_from = frozenset(model.index.case_ids.tolist())

    def read(self, items: Sequence[Entry | LeftOut], beams: int = 3) -> Iterator[Reading]:
        """Gives a reading for every item, in order, the failed ones too. Nothing is stored."""
        return (reading for _, reading, _ in self._read(items, beams))

    def read_by_visit(self, items: Sequence[Entry | LeftOut], beams: int = 3) -> list[Reading]:
        """Returns the readings in order, each with its site's and its visit's conclusion."""
        protocol, visits = self.store.protocol, visits_in(items)
        by_row: dict[int, Reading] = {}
        images = self._read([items[row] for rows in visits for row in rows], beams)
        for number, rows in enumerate(visits, start=1):
            readings = read_visit(self.model, protocol, number, [*islice(images, len(rows))], beams)
            by_row |= dict(zip(rows, readings, strict=True))
        return [by_row[row] for row in range(len(items))]

    def read_stored(self, entry: Entry) -> Reading:
        """Returns the prediction for an image of the library's own. Its site gets the draft."""
        image = self.model.recall(self._features, entry.file.name)
        reading = self.model.predict(image, entry.source, entry.record, self.store.protocol)
        return self._with_cases(reading, entry, image)

    def predict_stored(self, entry: Entry) -> Reading:
        """Returns the same without the nearest cases."""
        image = self.model.recall(self._features, entry.file.name)
        return self.model.predict(image, entry.source, entry.record, self.store.protocol)

    def read_sites(self, visit: Visit, protocol: Protocol) -> dict[str, SiteReading]:
        return read_sites(
            self.model, visit, protocol, lambda i: self.model.recall(self._features, i.image)
        )

    def nearest(self, entry: Entry) -> Found:
        """Returns the nearest cases, as of now, of an image of the library's own."""
        image = self._features.recall(self.model.extractors, entry.file.name)
        if image.unreadable:
            raise UnreadableError(image.unreadable)
        prediction = self.model.predictor.predict(image)
        rival = runner_up(prediction.probabilities, prediction.grade) if prediction else None
        return self.neighbours.find(image, entry.file, entry.record.identity, rival)

    @cached_property
    def spots(self) -> "models.SpotFinder":
        return models.SpotFinder(self.model.predictor)

    @cached_property
    def regions(self) -> "models.RegionSearch":
        return models.RegionSearch(self.store, self.model.extractors, self._features)

    def _read(
        self, items: Sequence[Entry | LeftOut], beams: int
    ) -> Iterator[tuple[Entry | LeftOut, Reading, ImageFeatures]]:
        files = (item.file for item in items if isinstance(item, Entry))
        images = self._features.workers(self.model.extractors, files)
        protocol = self.store.protocol
        for done, item in enumerate(items, start=1):
            if isinstance(item, Entry):
                image = next(images)
                reading = self._with_cases(
                    self.model.read(image, item, protocol, beams), item, image
                )
            else:
                image = ImageFeatures(unreadable=item.cause)
                reading = self.model.predict(image, item.source, item.record, protocol)
            self._features.progress("Reading", done, len(items))
            yield item, reading, image

    def _with_cases(self, reading: Reading, entry: Entry, image: ImageFeatures) -> Reading:
        record = entry.record
        if reading.status != Status.READ:
            return reading
        rival = runner_up(reading.probabilities, reading.grade)
        found = self.neighbours.find(image, entry.file, record.identity, rival)
        reading = replace(reading, nearest=found.nearest, runner_up=found.runner_up)
        cautions = twin_warnings(record, found.twins, self._learnt_from) + grade_warnings(reading)
        return replace(reading, warnings=(*cautions, *reading.warnings))
