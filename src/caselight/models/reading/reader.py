"""`read`: one image's way from file to reading."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from caselight.domain.errors import InvalidValueError, UnreadableError
from caselight.domain.progress import Progress, silent
from caselight.domain.reading import Neighbour, Reading, Status
from caselight.drafting.base import Example
from caselight.features.base import Features
from caselight.grading.calibrated import Opinion
from caselight.images.decode import decode, read_file
from caselight.images.exposure import why_ungradable
from caselight.images.heat import heat_layer
from caselight.intake.entry import Entry, LeftOut
from caselight.models.model import Model
from caselight.models.reading.cautions import grade_warnings, twin_warnings
from caselight.models.reading.neighbours import Found, Neighbours, Query
from caselight.models.sight import Sight, see_file, see_files
from caselight.store.feature_cache import FeatureCache
from caselight.store.store import Store

HEAT_SIDE = 8
_OUT_OF_SCOPE = (
    "This is not the kind of picture that the library holds. Check the file and the library."
)


class Reader:
    def __init__(self, store: Store, model: Model) -> None:
        self.store, self.model = store, model
        used = (*model.extractors.values(), *model.grading_extractors)
        self._extractors = list({extractor.key: extractor for extractor in used}.values())
        self._neighbours = Neighbours(store, model)
        self._cache = FeatureCache(store.cache_folder)
        self._learnt_from = frozenset(model.case_ids.tolist())

    def read(
        self, entries: Iterable[Entry | LeftOut], beams: int = 3, progress: Progress = silent
    ) -> Iterator[Reading]:
        """A reading for every entry, in order, the failed ones too."""
        items = list(entries)
        self._neighbours.progress = progress
        files = (item.file for item in items if isinstance(item, Entry))
        sights = see_files(self._extractors, files)
        for done, item in enumerate(items, start=1):
            if isinstance(item, Entry):
                sight = self._kept(item, next(sights))
            else:
                sight = Sight(unreadable=item.cause)
            progress("Reading", done, len(items))
            yield self._reading(item, sight, beams)

    def read_one(self, entry: Entry, chosen_grade: str | None = None, beams: int = 3) -> Reading:
        """Read again, after the doctor changed keywords or chose a grade. The features are reused.

        A refused image stays refused, but gets a draft of the doctor's own keywords and grade.
        """
        try:
            picture = decode(read_file(entry.file), min(e.decoded_side for e in self._extractors))
            sight = replace(self._recall(entry), ungradable=why_ungradable(picture))
        except UnreadableError as error:
            sight = Sight(unreadable=str(error))
        reading = self._reading(entry, sight, beams, chosen_grade)
        if reading.status in (Status.READ, Status.UNREADABLE) or not (
            entry.keywords or chosen_grade
        ):
            return reading
        plain = replace(self.model.writer, drafter=None)
        draft = plain.draft(self._example(entry, sight, None), chosen_grade=chosen_grade)
        return replace(reading, draft=draft.text, sentences=draft.sentences) if draft else reading

    def nearest(self, entry: Entry) -> tuple[tuple[Neighbour, ...], Neighbour | None]:
        """The nearest cases as of now, and the nearest of the runner-up grade."""
        sight = self._recall(entry)
        found = self._find(entry, sight, self._opinion(sight))
        return found.nearest, found.runner_up

    def in_scope(self, picture: Image.Image) -> bool:
        kind = self.model.extractors["scope"].extract(picture).scope_embedding
        return why_ungradable(picture) is None and self.model.scope.holds(kind)

    def heat(self, picture: Image.Image, grade: str) -> NDArray[np.floating]:
        """Over the field of view: how far the grade's odds fall without each region."""
        grader = self.model.grader
        if grader is None or grade not in grader.grades:
            return np.zeros((HEAT_SIDE, HEAT_SIDE))
        extractors = self.model.grading_extractors
        vectors = np.hstack([each.without_each_region(picture, HEAT_SIDE) for each in extractors])
        evidence = grader.evidence(vectors, grade)
        return np.asarray(np.median(evidence) - evidence).reshape(HEAT_SIDE, HEAT_SIDE)

    def heat_map(self, file: Path, grade: str) -> Image.Image:
        """A transparent layer with the picture's shape."""
        picture = decode(read_file(file), max(e.decoded_side for e in self._extractors))
        return heat_layer(picture, self.heat(picture, grade))

    def case_map(self) -> dict[int, tuple[float, float]]:
        return self._neighbours.map()

    def _see(self, entry: Entry) -> Sight:
        sight = self._kept(entry, see_file(self._extractors, entry.file))
        if sight.unreadable:
            raise UnreadableError(sight.unreadable)
        return sight

    def _kept(self, entry: Entry, sight: Sight) -> Sight:
        """Features are cached for the library's own files. Nothing is kept of any other."""
        if entry.file == self.store.images.path(sight.image):
            for key, features in sight.features.items():
                self._cache.put(key, {sight.image: vars(features)})
        return sight

    def _recall(self, entry: Entry) -> Sight:
        """The features alone, from the cache where the image was read before."""
        image = entry.file.name
        cached = {
            extractor.key: Features(**arrays)
            for extractor in self._extractors
            for _, arrays in self._cache.get(extractor.key, [image])
            if "grid" in arrays
        }
        complete = len(cached) == len(self._extractors)
        return Sight(image, cached) if complete else self._see(entry)

    def _reading(
        self, item: Entry | LeftOut, sight: Sight, beams: int, chosen_grade: str | None = None
    ) -> Reading:
        reading = Reading(item.source, Status.UNREADABLE, sight.unreadable, model=self.model.number)
        reading = replace(reading, patient=item.record.patient, eye=item.record.eye)
        if isinstance(item, LeftOut):
            return reading
        if refusal := self._refusal(sight):
            return replace(reading, status=refusal[0], reason=refusal[1])

        opinion = self._opinion(sight)
        found = self._find(item, sight, opinion)
        warnings = twin_warnings(item.record, found.twins, self._learnt_from)
        if opinion:
            reading = replace(reading, **vars(opinion))
            warnings += grade_warnings(opinion, found.nearest)
        example = self._example(item, sight, opinion)
        try:
            draft = self.model.writer.draft(example, chosen_grade=chosen_grade, beams=beams)
        except InvalidValueError as error:
            draft, warnings = None, [*warnings, f"No draft: {error}"]
        if draft:
            reading = replace(reading, draft=draft.text, sentences=draft.sentences)
            warnings += draft.warnings
        return replace(
            reading,
            status=Status.READ,
            nearest=found.nearest,
            runner_up=found.runner_up,
            suggested_keywords=() if item.keywords else self.model.writer.suggest(example),
            warnings=tuple(warnings),
        )

    def _refusal(self, sight: Sight) -> tuple[Status, str] | None:
        if sight.unreadable:
            return Status.UNREADABLE, sight.unreadable
        if sight.ungradable:
            return Status.UNGRADABLE, sight.ungradable
        if not self.model.scope.holds(self._features(sight, "scope").scope_embedding):
            return Status.OUT_OF_SCOPE, _OUT_OF_SCOPE
        return None

    def _features(self, sight: Sight, job: str) -> Features:
        return sight.features[self.model.extractors[job].key]

    def _vector(self, sight: Sight) -> NDArray[np.float16]:
        return np.concatenate([sight.features[e.key].vector for e in self.model.grading_extractors])

    def _opinion(self, sight: Sight) -> Opinion | None:
        grader, scale = self.model.grader, self.model.scale
        return grader.opinion(self._vector(sight), scale) if grader and scale else None

    def _find(self, entry: Entry, sight: Sight, opinion: Opinion | None) -> Found:
        kind = self._features(sight, "scope").scope_embedding
        place = self.model.place(self._vector(sight)[None], kind[None])[0]
        runner_up = opinion.runner_up if opinion else None
        return self._neighbours.find(
            Query(place, kind, sight.image, entry.record.patient, runner_up)
        )

    def _example(self, entry: Entry, sight: Sight, opinion: Opinion | None) -> Example:
        features = self._features(sight, "drafter")
        grade = opinion.grade if opinion else None
        vector = features.vector.astype(np.float32)
        return Example(vector, features.grid, entry.keywords, grade, entry.record)
