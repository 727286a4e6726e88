"""Features for many images, each computed once."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from caselight.domain.case import Case
from caselight.domain.groups import patient_groups
from caselight.domain.progress import Progress, silent
from caselight.features.base import Extractor, Features
from caselight.features.own.function import PREFIX, Function
from caselight.features.table import load_extractor
from caselight.models.damage import DamagedImagesError
from caselight.models.extraction import ImageFeatures, Workers, extract, on_own_cores
from caselight.models.same_picture import PictureDigest
from caselight.models.stale_features import drop_stale_features
from caselight.store.feature_cache import Arrays, FeatureCache
from caselight.store.files import has_hash
from caselight.store.passing_cache import PassingCache
from caselight.store.store import Store

_SAVED_TOGETHER = 64
_NOTHING = np.empty((0, 0), np.float16)


@dataclass(frozen=True)
class FeatureTable:
    """A row for each case, in 16 bits."""

    vectors: NDArray[np.float16]
    grids: NDArray[np.float16] | None
    scope_embeddings: NDArray[np.float16]
    extremes: NDArray[np.float16] | None


@dataclass(frozen=True)
class FeatureSource:
    """Knows where the images are, where features are cached, and who computes the rest."""

    file_of: Callable[[str], Path]
    """Takes an image's hash."""
    cache: FeatureCache | None = None
    weights_folder: Path | None = None
    progress: Progress = silent
    workers: Workers = on_own_cores
    functions: Sequence[Function] = ()

    @classmethod
    def of_library(cls, store: Store, progress: Progress = silent) -> Self:
        cache, folder = PassingCache(store.cache_folder, PREFIX), store.weights_folder
        return cls(store.images.path, cache, folder, progress, functions=store.functions)

    def extractor(self, name: str, *, crop: bool = True) -> Extractor:
        return load_extractor(
            name, crop=crop, weights_folder=self.weights_folder, functions=self.functions
        )

    def table(
        self,
        extractor: Extractor,
        cases: Sequence[Case],
        *,
        grids: bool = False,
        extremes: bool = False,
    ) -> FeatureTable:
        """Returns the cases' features. New ones are cached at once, so a stop loses little."""
        wanted = {"vector", "scope_embedding", *["grid"] * grids, *["extremes"] * extremes}
        rows_of: dict[str, list[int]] = defaultdict(list)
        for row, case in enumerate(cases):
            rows_of[case.image].append(row)
        columns: dict[str, NDArray[Any]] = {}
        for image, arrays in self._arrays(extractor, list(rows_of), wanted):
            rows = rows_of.pop(image)
            for name in wanted:
                if name not in columns:
                    columns[name] = np.empty((len(cases), *arrays[name].shape), np.float16)
                columns[name][rows] = arrays[name]
        if rows_of:
            raise DamagedImagesError(set(rows_of))
        vectors, scope = (columns.get(name, _NOTHING) for name in ("vector", "scope_embedding"))
        return FeatureTable(vectors, columns.get("grid"), scope, columns.get("extremes"))

    def vectors(
        self, extractors: Iterable[Extractor], cases: Sequence[Case]
    ) -> dict[str, NDArray[np.float16]]:
        """Returns the cases' vectors by each extractor's key."""
        return {each.key: self.table(each, cases).vectors for each in extractors}

    def pictures(self, cases: Sequence[Case]) -> list[bytes | str]:
        """Returns a value that copies of one picture share. A damaged file matches only itself."""
        images = list(dict.fromkeys(case.image for case in cases))
        found = self._arrays(PictureDigest(), images, {"vector"}, "Looking for copies")
        digests = {image: arrays["vector"].tobytes() for image, arrays in found}
        return [digests.get(case.image, case.image) for case in cases]

    def groups(self, cases: Sequence[Case]) -> NDArray[np.intp]:
        """Returns the `patient_groups` of these cases."""
        return patient_groups([case.record.identity for case in cases], self.pictures(cases))

    def recall(
        self, extractors: Sequence[Extractor], image: str, with_grid: Extractor | None = None
    ) -> ImageFeatures:
        """Returns one image's features, from the cache if they are there and its file is whole."""
        if not (self.cache and self._is_whole(image)):
            return extract(extractors, self.file_of(image))
        cached = {
            each.key: Features(**{"grid": _NOTHING} | arrays)
            for each in extractors
            for _, arrays in self.cache.get(each.cache_key, [image])
            if "grid" in arrays or each is not with_grid
            if "extremes" in arrays or not each.has_extremes
        }
        if not (missing := [each for each in extractors if each.key not in cached]):
            return ImageFeatures(image, cached)
        computed = extract(missing, self.file_of(image))
        for each in missing if computed.image == image else ():
            self.cache.put(each.cache_key, {image: vars(computed[each])})
        return replace(computed, by_key=cached | computed.by_key)

    def _is_whole(self, image: str) -> bool:
        try:
            return has_hash(self.file_of(image), image)
        except OSError:  # extracting it will name the cause
            return False

    def _arrays(
        self, extractor: Extractor, images: list[str], wanted: set[str], task: str | None = None
    ) -> Iterator[tuple[str, Arrays]]:
        """Gives the arrays of each image that is whole, in any order."""
        if self.cache:
            drop_stale_features(self.cache, self.file_of, self.progress)
        missing = dict.fromkeys(images)
        for image, arrays in self.cache.get(extractor.cache_key, images) if self.cache else ():
            if wanted <= arrays.keys():
                del missing[image]
                yield image, arrays
        kept = wanted | {"extremes"} if extractor.has_extremes else wanted
        computed = self.workers([extractor], map(self.file_of, missing)) if missing else ()
        pairs = enumerate(zip(missing, computed, strict=True), start=1)
        while batch := list(islice(pairs, _SAVED_TOGETHER)):
            whole = {
                image: {name: getattr(features[extractor], name) for name in kept}
                for _, (image, features) in batch
                if features.image == image
            }
            if self.cache:
                self.cache.put(extractor.cache_key, whole)
            self.progress(
                task or f"Computing {extractor.name} features", batch[-1][0], len(missing)
            )
            yield from whole.items()
