"""Decoding and features on the user's own Ray cluster. Only image files are sent to it."""

import logging
import os
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from caselight.domain.errors import CaselightError, UnreadableError
from caselight.domain.state import State
from caselight.features.base import Extractor
from caselight.features.table import load_extractor
from caselight.features.tuned import TunedNetwork, load_tuned_network
from caselight.images.decode import read_file
from caselight.models.sight import Sight, see, seen_elsewhere

_RETRIES = 5
_loaded: dict[str, Extractor] = {}  # on a worker, by key


@dataclass(frozen=True)
class _Recipe:
    """All that a worker needs to build the same extractor from its own copy of the weights."""

    name: str
    key: str
    crop: bool
    tuned: State | None

    def extractor(self) -> Extractor:
        if self.key not in _loaded:
            built = (
                load_tuned_network(self.tuned)
                if self.tuned
                else load_extractor(self.name, crop=self.crop)
            )
            if built.key != self.key:
                raise CaselightError(
                    f"A worker has another caselight, or other {self.name} weights."
                )
            _loaded[self.key] = built
        return _loaded[self.key]


@contextmanager
def on_cluster(address: str) -> Iterator[None]:
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    try:
        import ray
    except ImportError as error:
        raise CaselightError(
            "--cluster needs Ray. In caselight's folder, run: pip install '.[ray]'"
        ) from error
    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, ValueError) as error:
        raise CaselightError(f"Cannot reach a Ray cluster at {address}: {error}") from error
    token = seen_elsewhere.set(_see_on_cluster)
    try:
        yield
    finally:
        seen_elsewhere.reset(token)
        ray.shutdown()


def _see_on_cluster(extractors: Sequence[Extractor], files: Iterable[Path]) -> Iterator[Sight]:
    import ray

    recipes = ray.put(
        [
            _Recipe(e.name, e.key, e.crop, e.state if isinstance(e, TunedNetwork) else None)
            for e in extractors
        ]
    )
    task: Any = ray.remote(max_retries=_RETRIES)(_see_on_worker)
    ahead = 2 * max(1, int(ray.cluster_resources().get("CPU", 1)))
    running: deque[Any] = deque()

    def finished(job: Any) -> Sight:
        try:
            sight: Sight = job if isinstance(job, Sight) else ray.get(job)
        except ray.exceptions.RayError as error:
            raise CaselightError(f"The cluster failed: {getattr(error, 'cause', error)}") from error
        return sight

    for file in files:
        try:
            running.append(task.remote(recipes, read_file(file)))
        except UnreadableError as error:
            running.append(Sight(unreadable=str(error)))
        if len(running) > ahead:
            yield finished(running.popleft())
    yield from map(finished, running)


def _see_on_worker(recipes: Sequence[_Recipe], content: bytes) -> Sight:
    return see([recipe.extractor() for recipe in recipes], content)
