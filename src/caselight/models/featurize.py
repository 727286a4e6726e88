"""Features for many image files, each computed once."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from caselight.domain.errors import UnreadableError
from caselight.domain.hashing import content_hash
from caselight.domain.progress import Progress, silent
from caselight.features.base import Extractor
from caselight.images.decode import read_file
from caselight.models.sight import see_files
from caselight.store.feature_cache import Arrays, FeatureCache

_SAVED_TOGETHER = 64


class UnreadableFilesError(UnreadableError):
    """Raised once all the other files' features are computed and cached."""

    def __init__(self, files: list[Path]) -> None:
        more = f" and {len(files) - 1} more" if len(files) > 1 else ""
        super().__init__(f"Cannot decode {files[0]}{more}. Add the original again.")
        self.files = files


@dataclass(frozen=True)
class FeatureTable:
    """A row for each file, in 16 bits."""

    vectors: NDArray[np.float16]
    grids: NDArray[np.float16] | None
    kinds: NDArray[np.float16]


def featurize(
    extractor: Extractor,
    files: Sequence[Path],
    cache_folder: Path | None = None,
    *,
    grids: bool = False,
    progress: Progress = silent,
) -> FeatureTable:
    """What was computed is cached as it goes, so a stopped run loses little."""
    wanted = {"vector", "scope_embedding", "grid"} if grids else {"vector", "scope_embedding"}
    rows_of: dict[str, list[int]] = defaultdict(list)
    for row, file in enumerate(files):
        rows_of[_hash_of(file)].append(row)
    columns: dict[str, NDArray[Any]] = {}

    def fill(image: str, arrays: Arrays) -> None:
        rows = rows_of.pop(image)
        for name in wanted:
            if name not in columns:
                columns[name] = np.empty((len(files), *arrays[name].shape), np.float16)
            columns[name][rows] = arrays[name]

    cache = FeatureCache(cache_folder) if cache_folder else None
    for image, arrays in cache.get(extractor.key, list(rows_of)) if cache else ():
        if wanted <= arrays.keys():
            fill(image, arrays)

    missing = {image: files[rows[0]] for image, rows in rows_of.items()}
    computed = _computed(extractor, missing, wanted, progress) if missing else iter(())
    while batch := dict(islice(computed, _SAVED_TOGETHER)):
        if cache:
            cache.put(extractor.key, batch)
        for image, arrays in batch.items():
            fill(image, arrays)
    if rows_of:
        raise UnreadableFilesError([missing[image] for image in rows_of])
    nothing = np.empty((0, 0), np.float16)
    return FeatureTable(
        columns.get("vector", nothing), columns.get("grid"), columns.get("scope_embedding", nothing)
    )


def _computed(
    extractor: Extractor, files: dict[str, Path], wanted: set[str], progress: Progress
) -> Iterator[tuple[str, Arrays]]:
    sights = see_files([extractor], files.values())
    for done, (image, sight) in enumerate(zip(files, sights, strict=True), start=1):
        progress(f"Computing {extractor.name} features", done, len(files))
        if sight.image == image:
            yield image, {name: getattr(sight.features[extractor.key], name) for name in wanted}


def _hash_of(file: Path) -> str:
    """A library's files are named by their hash, which spares reading them all again."""
    is_stored = re.fullmatch("[0-9a-f]{64}", file.name) and file.parent.name == file.name[:2]
    return file.name if is_stored else content_hash(read_file(file))
