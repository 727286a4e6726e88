"""`read`: one image's way from file to reading."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from caselight.domain.errors import InvalidValueError, UnreadableError
from caselight.domain.progress import Progress, silent
from caselight.domain.reading import Draft, Neighbour, Reading, Status
from caselight.drafting.base import Example
from caselight.features.base import Features
from caselight.grading.calibrated import Opinion
from caselight.images.decode import decode, read_file
from caselight.images.exposure import why_ungradable
from caselight.images.heat import heat_layer
from caselight.intake.entry import Entry, LeftOut
from caselight.store.cases import cases_of_image
from caselight.store.feature_cache import FeatureCache
from caselight.store.store import Store
from caselight.workflows.model import Model
from caselight.workflows.neighbours import Neighbours
from caselight.workflows.sight import Sight, see_file, see_files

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
        files = (item.file for item in items if isinstance(item, Entry))
        sights = see_files(self._extractors, files)
        for done, item in enumerate(items, start=1):
            if isinstance(item, Entry):
                sight = self._kept(item, next(sights))
            else:
                sight = Sight(unreadable=item.cause)
            progress("Reading", done, len(items))
            yield self._reading(item, sight, beams)

    def draft(self, entry: Entry, chosen_grade: str | None = None, beams: int = 3) -> Draft:
        """For a refused image, the draft rests on the doctor's keywords and grade alone."""
        sight = self._see(entry)
        refused = self._refusal(sight) is not None
        writer = replace(self.model.writer, drafter=None) if refused else self.model.writer
        example = self._example(entry, sight, None if refused else self._opinion(sight))
        draft = writer.draft(example, chosen_grade=chosen_grade, beams=beams) or Draft("")
        return replace(draft, warnings=()) if refused else draft

    def nearest(self, entry: Entry) -> tuple[tuple[Neighbour, ...], Neighbour | None]:
        """The nearest cases as of now, and the nearest of the runner-up grade."""
        sight = self._recall(entry)
        return self._nearest(entry, sight, self._opinion(sight))

    def in_scope(self, picture: Image.Image) -> bool:
        kind = self.model.extractors["scope"].extract(picture).kind
        return why_ungradable(picture) is None and self.model.scope.holds(kind)

    def heat(self, picture: Image.Image, grade: str) -> NDArray[np.floating]:
        """(side, side) over the field of view: how far the grade's odds fall without each region."""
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

    def _reading(self, item: Entry | LeftOut, sight: Sight, beams: int) -> Reading:
        reading = Reading(item.source, Status.UNREADABLE, sight.unreadable, model=self.model.number)
        if isinstance(item, LeftOut):
            return replace(reading, patient=item.cells.get("patient"))
        reading = replace(reading, patient=item.record.patient, eye=item.record.eye)
        if refusal := self._refusal(sight):
            return replace(reading, status=refusal[0], reason=refusal[1])

        opinion = self._opinion(sight)
        nearest, runner_up = self._nearest(item, sight, opinion)
        warnings = self._identity_warnings(item, sight.image)
        if opinion:
            reading = replace(reading, **vars(opinion))
            warnings += _doubts(opinion, nearest)
        example = self._example(item, sight, opinion)
        try:
            draft = self.model.writer.draft(example, beams=beams)
        except InvalidValueError as error:
            draft, warnings = None, [*warnings, f"No draft: {error}"]
        if draft:
            reading = replace(reading, draft=draft.text, sentences=draft.sentences)
            warnings += draft.warnings
        return replace(
            reading,
            status=Status.READ,
            nearest=nearest,
            runner_up=runner_up,
            suggested_keywords=() if item.keywords else self.model.writer.suggest(example),
            warnings=tuple(warnings),
        )

    def _refusal(self, sight: Sight) -> tuple[Status, str] | None:
        if sight.unreadable:
            return Status.UNREADABLE, sight.unreadable
        if sight.ungradable:
            return Status.UNGRADABLE, sight.ungradable
        if not self.model.scope.holds(self._features(sight, "scope").kind):
            return Status.OUT_OF_SCOPE, _OUT_OF_SCOPE
        return None

    def _features(self, sight: Sight, job: str) -> Features:
        return sight.features[self.model.extractors[job].key]

    def _vector(self, sight: Sight) -> NDArray[np.float16]:
        return np.concatenate([sight.features[e.key].vector for e in self.model.grading_extractors])

    def _opinion(self, sight: Sight) -> Opinion | None:
        grader, scale = self.model.grader, self.model.scale
        return grader.opinion(self._vector(sight), scale) if grader and scale else None

    def _nearest(
        self, entry: Entry, sight: Sight, opinion: Opinion | None
    ) -> tuple[tuple[Neighbour, ...], Neighbour | None]:
        place = self.model.place(
            self._vector(sight)[None], self._features(sight, "scope").kind[None]
        )
        runner_up = opinion.runner_up if opinion else None
        return self._neighbours.find(place[0], sight.image, entry.record.patient, runner_up)

    def _example(self, entry: Entry, sight: Sight, opinion: Opinion | None) -> Example:
        features = self._features(sight, "drafter")
        grade = opinion.grade if opinion else None
        vector = features.vector.astype(np.float32)
        return Example(vector, features.grid, entry.keywords, grade, entry.record)

    def _identity_warnings(self, entry: Entry, image: str) -> list[str]:
        with self.store.database.read() as db:
            twins = cases_of_image(db, image)
        warnings = []
        for case in twins:
            for field in ("patient", "eye"):
                given, known = getattr(entry.record, field), getattr(case.record, field)
                if given and known and given != known:
                    warnings.append(
                        f"This very image is case {case.id}, under another {field}. Check the {field}."
                    )
            if case.id in self._learnt_from:
                warnings.append(
                    f"The model learnt from this very image (case {case.id}), so this is no "
                    "second opinion."
                )
        return warnings


def _doubts(opinion: Opinion, nearest: tuple[Neighbour, ...]) -> list[str]:
    doubts = []
    agreeing = sum(neighbour.grade == opinion.grade for neighbour in nearest)
    if 2 * agreeing < len(nearest):
        doubts.append(
            f"The nearest cases disagree with the grade: {agreeing} of {len(nearest)} "
            f"{'is' if agreeing == 1 else 'are'} {opinion.grade}."
        )
    if opinion.probabilities[opinion.runner_up] > opinion.probabilities[opinion.grade]:
        doubts.append(
            f"'{opinion.runner_up}' is likelier than '{opinion.grade}'. The grade is not always "
            "the likeliest, or rare grades would be missed."
        )
    return doubts
