"""The costly half of a reading: decoding and features. It needs no library, so it runs anywhere."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from caselight.domain.errors import UnreadableError
from caselight.domain.hashing import content_hash
from caselight.features.base import Extractor, Features
from caselight.features.workers import in_threads, on_idle_cores
from caselight.images.decode import decode, read_file


@dataclass(frozen=True)
class ImageFeatures:
    """What several extractors make of one image, or why nothing can be made of it."""

    image: str = ""
    """The hash of the file."""
    by_key: dict[str, Features] = field(default_factory=dict)
    unreadable: str | None = None

    def __getitem__(self, extractor: Extractor) -> Features:
        return self.by_key[extractor.key]


Workers = Callable[[Sequence[Extractor], Iterable[Path]], Iterator[ImageFeatures]]
"""Extracts the features of many files, and gives them in order."""


def extract(extractors: Sequence[Extractor], file: Path | bytes) -> ImageFeatures:
    try:
        content = file if isinstance(file, bytes) else read_file(file)
        pictures = {side: decode(content, side) for side in {e.decoded_side for e in extractors}}
        found = on_idle_cores(lambda each: each.extract(pictures[each.decoded_side]), extractors)
    except UnreadableError as error:
        return ImageFeatures(unreadable=str(error))
    keys = (each.key for each in extractors)
    return ImageFeatures(content_hash(content), dict(zip(keys, found, strict=True)))


def on_own_cores(extractors: Sequence[Extractor], files: Iterable[Path]) -> Iterator[ImageFeatures]:
    return in_threads(partial(extract, extractors), files)
