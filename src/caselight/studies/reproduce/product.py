"""The product's own row: the study's cases in a scratch library, trained and read as any other."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from caselight.domain.case import Case
from caselight.domain.progress import Progress, silent
from caselight.domain.reading import Reading
from caselight.features.base import Features
from caselight.images.decode import decode, read_file
from caselight.images.exposure import why_ungradable
from caselight.metrics.intervals import Rows
from caselight.models.case_features import case_features
from caselight.models.model import Model
from caselight.models.reading.reader import Reader
from caselight.models.sight import Sight, seen_elsewhere
from caselight.models.training.train import TrainOptions, fit_model
from caselight.store.cases import insert_case, list_cases
from caselight.store.settings import set_setting
from caselight.store.store import Store
from caselight.studies.reproduce.study import Study, StudyOptions


@dataclass
class Product:
    store: Store
    study: Study
    options: TrainOptions

    def fit(self, cases: Sequence[Case], seed: int, progress: Progress = silent) -> Model:
        return fit_model(self.store, cases, replace(self.options, seed=seed), progress)

    def read(self, model: Model, rows: Rows, progress: Progress = silent) -> list[Reading]:
        unseen = [replace(self.study.entries[row], grade=None, report=None) for row in rows]
        sights = self._sights(model, rows, progress)
        token = seen_elsewhere.set(lambda *_: iter(sights))
        try:
            return list(Reader(self.store, model).read(unseen, progress=progress))
        finally:
            seen_elsewhere.reset(token)

    def _sights(self, model: Model, rows: Rows, progress: Progress) -> list[Sight]:
        """From the cache of features, since repeated splits read each image many times."""
        cases = [self.cases[row] for row in rows]
        drafting = model.extractors["drafter"] if model.writer.drafter else None
        extractors = {*model.extractors.values(), *model.grading_extractors}
        features: list[dict[str, Features]] = [{} for _ in cases]
        for extractor in extractors:
            table = case_features(
                self.store, extractor, cases, progress, grids=extractor is drafting
            )
            grids = np.empty((len(cases), 0, 0), np.float16) if table.grids is None else table.grids
            for its, *arrays in zip(features, table.vectors, grids, table.kinds, strict=True):
                its[extractor.key] = Features(*arrays)
        side = min(extractor.decoded_side for extractor in extractors)
        pictures = (decode(read_file(self.store.images.path(case.image)), side) for case in cases)
        return [
            Sight(case.image, its, ungradable=why_ungradable(picture))
            for case, its, picture in zip(cases, features, pictures, strict=True)
        ]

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
