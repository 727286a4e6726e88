"""The costly half of a reading: decoding and features. It needs no library, so it runs anywhere."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

from caselight.domain.errors import UnreadableError
from caselight.domain.hashing import content_hash
from caselight.features.base import Extractor, Features
from caselight.features.workers import in_threads
from caselight.images.decode import decode, read_file
from caselight.images.exposure import why_ungradable


@dataclass(frozen=True)
class Sight:
    image: str = ""
    """The hash of the file."""
    features: dict[str, Features] = field(default_factory=dict)
    """By extractor key."""
    unreadable: str | None = None
    ungradable: str | None = None


def see(extractors: Sequence[Extractor], content: bytes) -> Sight:
    picture = cache(partial(decode, content))
    try:
        features = {each.key: each.extract(picture(each.decoded_side)) for each in extractors}
    except UnreadableError as error:
        return Sight(unreadable=str(error))
    smallest = picture(min(each.decoded_side for each in extractors))
    return Sight(content_hash(content), features, ungradable=why_ungradable(smallest))


def see_file(extractors: Sequence[Extractor], file: Path) -> Sight:
    try:
        return see(extractors, read_file(file))
    except UnreadableError as error:
        return Sight(unreadable=str(error))


def see_files(extractors: Sequence[Extractor], files: Iterable[Path]) -> Iterator[Sight]:
    """In order: on this computer's cores, or on a cluster inside `on_cluster`."""
    if elsewhere := seen_elsewhere.get():
        return elsewhere(extractors, files)
    return in_threads(partial(see_file, extractors), files)


Seer = Callable[[Sequence[Extractor], Iterable[Path]], Iterator[Sight]]
seen_elsewhere: ContextVar[Seer | None] = ContextVar("seen_elsewhere", default=None)
