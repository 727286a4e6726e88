"""The costly half of a reading: decoding and features. It needs no library, so it runs anywhere."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

from caselight.domain.errors import UnreadableError
from caselight.domain.hashing import content_hash
from caselight.features.base import Extractor, Features
from caselight.features.workers import in_threads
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
        picture = cache(partial(decode, content))
        features = {each.key: each.extract(picture(each.decoded_side)) for each in extractors}
    except UnreadableError as error:
        return ImageFeatures(unreadable=str(error))
    return ImageFeatures(content_hash(content), features)


def on_own_cores(extractors: Sequence[Extractor], files: Iterable[Path]) -> Iterator[ImageFeatures]:
    return in_threads(partial(extract, extractors), files)
