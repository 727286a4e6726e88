"""A name for what an image shows, so that one photograph in two files stays in one fold."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from caselight.domain.progress import Progress
from caselight.features.pixels import Pixels
from caselight.models.featurize import UnreadableFilesError, featurize

_AT_ONCE = 500


def fingerprints(files: Sequence[Path], cache_folder: Path | None, progress: Progress) -> list[str]:
    """Equal where the fields of view are, whatever the border or the lossless container.

    A file that cannot be decoded matches only itself. Reading it will name the cause.
    """
    found: dict[Path, str] = {}
    for start in range(0, len(files), _AT_ONCE):
        found |= _of_readable(files[start : start + _AT_ONCE], cache_folder)
        progress("Looking for copies", min(start + _AT_ONCE, len(files)), len(files))
    return [found.get(file, str(file)) for file in files]


def _of_readable(files: Sequence[Path], cache_folder: Path | None) -> dict[Path, str]:
    try:
        vectors = featurize(Pixels(crop=True), files, cache_folder).vectors
    except UnreadableFilesError as error:
        return _of_readable([file for file in files if file not in error.files], cache_folder)
    return {f: hashlib.sha256(row).hexdigest() for f, row in zip(files, vectors, strict=True)}
