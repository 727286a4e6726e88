"""Reading with a library's model: its prediction and draft, and the library's nearest cases."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from PIL import Image

from caselight.domain.errors import UnreadableError
from caselight.domain.reading import Reading, Status, runner_up
from caselight.images.decode import decode, read_file
from caselight.images.heat import heat_layer
from caselight.intake.entry import Entry, LeftOut
from caselight.models.extraction import ImageFeatures
from caselight.models.feature_source import FeatureSource
from caselight.models.model import Model
from caselight.models.reading.cautions import grade_warnings, twin_warnings
from caselight.models.reading.neighbours import Found, Neighbours
from caselight.store.store import Store


class Reader:
    def __init__(self, store: Store, model: Model, features: FeatureSource | None = None) -> None:
        self.store, self.model = store, model
        self._features = features or FeatureSource.of_library(store)
        self.neighbours = Neighbours(store, model, self._features)
        self._learnt_from = frozenset(model.index.case_ids.tolist())

    def read(self, items: Sequence[Entry | LeftOut], beams: int = 3) -> Iterator[Reading]:
        """Gives a reading for every item, in order, the failed ones too. Nothing is stored."""
        files = (item.file for item in items if isinstance(item, Entry))
        images = self._features.workers(self.model.extractors, files)
        for done, item in enumerate(items, start=1):
            if isinstance(item, Entry):
                reading = self._reading(item, next(images), beams=beams)
            else:
                reading = self.model.read(
                    ImageFeatures(unreadable=item.cause), item.source, item.record
                )
            self._features.progress("Reading", done, len(items))
            yield reading

    def read_stored(self, entry: Entry, chosen_grade: str | None = None) -> Reading:
        """Reads an image of the library's own, whose features are cached for the next time.

        A refused image stays refused, but gets a draft of the doctor's own keywords and grade.
        """
        image = self.model.recall(self._features, entry.file.name)
        reading = self._reading(entry, image, chosen_grade)
        is_refused = reading.status in (Status.UNGRADABLE, Status.OUT_OF_SCOPE)
        if not (is_refused and (entry.keywords or chosen_grade)):
            return reading
        example = self.model.example(image, entry.record, entry.keywords, None)
        draft = replace(self.model.writer, drafter=None).draft(example, chosen_grade=chosen_grade)
        return replace(reading, draft=draft.text, sentences=draft.sentences) if draft else reading

    def nearest(self, entry: Entry) -> Found:
        """Returns the nearest cases, as of now, of an image of the library's own."""
        image = self._features.recall(self.model.extractors, entry.file.name)
        if image.unreadable:
            raise UnreadableError(image.unreadable)
        prediction = self.model.predictor.predict(image)
        rival = runner_up(prediction.probabilities, prediction.grade) if prediction else None
        return self.neighbours.find(image, entry.file, entry.record.identity, rival)

    def heat_map(self, file: Path, grade: str) -> Image.Image:
        """Returns a transparent layer with the picture's shape."""
        picture = decode(read_file(file), max(e.decoded_side for e in self.model.extractors))
        return heat_layer(picture, self.model.predictor.heat(picture, grade))

    def _reading(
        self, entry: Entry, image: ImageFeatures, chosen_grade: str | None = None, beams: int = 3
    ) -> Reading:
        record = entry.record
        reading = self.model.read(image, entry.source, record, entry.keywords, chosen_grade, beams)
        if reading.status != Status.READ:
            return reading
        rival = runner_up(reading.probabilities, reading.grade)
        found = self.neighbours.find(image, entry.file, record.identity, rival)
        reading = replace(reading, nearest=found.nearest, runner_up=found.runner_up)
        cautions = twin_warnings(record, found.twins, self._learnt_from) + grade_warnings(reading)
        return replace(reading, warnings=(*cautions, *reading.warnings))
