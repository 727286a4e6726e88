"""The product's own row: the study's cases in a scratch library, trained and read as any other."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from caselight.domain.case import Case
from caselight.domain.progress import Progress, silent
from caselight.domain.reading import Reading
from caselight.features.base import Extractor
from caselight.images.decode import read_file
from caselight.metrics.intervals import Rows
from caselight.store.cases import insert_case, list_cases
from caselight.store.settings import set_setting
from caselight.store.store import Store
from caselight.workflows.model import Model
from caselight.workflows.read import Reader
from caselight.workflows.reproduce.study import Study, StudyOptions
from caselight.workflows.sight import Sight, see_file, seen_elsewhere
from caselight.workflows.train import TrainOptions, fit_model
from caselight.workflows.workers import in_threads


@dataclass
class Product:
    store: Store
    study: Study
    options: TrainOptions
    _sights: dict[tuple[Path, tuple[str, ...]], Sight] = field(default_factory=dict)

    def fit(self, cases: Sequence[Case], seed: int, progress: Progress = silent) -> Model:
        return fit_model(self.store, cases, replace(self.options, seed=seed), progress)

    def read(self, model: Model, rows: Rows, progress: Progress = silent) -> list[Reading]:
        unseen = [replace(self.study.entries[row], grade=None, report=None) for row in rows]
        token = seen_elsewhere.set(self._see_once)
        try:
            return list(Reader(self.store, model).read(unseen, progress=progress))
        finally:
            seen_elsewhere.reset(token)

    def _see_once(self, extractors: Sequence[Extractor], files: Iterable[Path]) -> Iterator[Sight]:
        """Repeated splits read each image many times, and its features stay the same."""
        recipes = tuple(extractor.key for extractor in extractors)

        def see(file: Path) -> Sight:
            if (file, recipes) not in self._sights:
                self._sights[file, recipes] = see_file(extractors, file)
            return self._sights[file, recipes]

        return in_threads(see, files)

    @cached_property
    def cases(self) -> list[Case]:
        """One for each of the study's entries. The library is filled when they are first needed."""
        entries, scale = self.study.entries, self.study.scale
        paired = scale.paired if scale and scale.organ else any(e.record.eye for e in entries)
        ids: dict[tuple[str, str | None], int] = {}
        keys = [(i, e.record.patient) for i, e in zip(self.study.images, entries, strict=True)]
        with self.store.database.write() as db:
            set_setting(db, "scale", scale and scale.to_json())
            set_setting(db, "paired", paired)
            for key, entry in zip(keys, entries, strict=True):
                if key not in ids:
                    known = {
                        "keywords": entry.keywords,
                        "grade": entry.grade,
                        "report": entry.report,
                    }
                    image = self.store.images.put(read_file(entry.file))
                    ids[key] = insert_case(db, image, entry.source, entry.record, **known)
            by_id = {case.id: case for case in list_cases(db)}
        return [by_id[ids[key]] for key in keys]


@contextmanager
def open_product(study: Study, options: StudyOptions, cache_folder: Path) -> Iterator[Product]:
    with (
        tempfile.TemporaryDirectory(prefix="caselight-") as scratch,
        closing(Store.open_or_create(Path(scratch))) as store,
    ):
        store.cache_folder = cache_folder
        yield Product(store, study, options.product or TrainOptions())
