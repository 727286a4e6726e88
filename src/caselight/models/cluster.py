"""Decoding and features on the user's own Ray cluster. Only image files are sent to it."""

import logging
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from caselight.domain.errors import CaselightError, UnreadableError
from caselight.domain.extras import require
from caselight.features.base import Extractor
from caselight.images.decode import read_file
from caselight.models.extraction import ImageFeatures, Workers, extract

_RETRIES = 5
_loaded: dict[str, Extractor] = {}  # on a worker, by cache key


@contextmanager
def on_cluster(address: str) -> Iterator[Workers]:
    require("ray", "--cluster")
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    import ray

    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, ValueError) as error:
        raise CaselightError(f"Cannot reach a Ray cluster at {address}: {error}") from error
    try:
        yield _extract_on_cluster
    finally:
        ray.shutdown()


def _extract_on_cluster(
    extractors: Sequence[Extractor], files: Iterable[Path]
) -> Iterator[ImageFeatures]:
    import ray

    recipes = ray.put({each.cache_key: each.recipe() for each in extractors})
    task: Any = ray.remote(max_retries=_RETRIES)(_extract_on_worker)
    ahead = 2 * max(1, int(ray.cluster_resources().get("CPU", 1)))
    running: deque[Any] = deque()

    def finished(job: Any) -> ImageFeatures:
        try:
            features: ImageFeatures = job if isinstance(job, ImageFeatures) else ray.get(job)
        except ray.exceptions.RayError as error:
            raise CaselightError(f"The cluster failed: {getattr(error, 'cause', error)}") from error
        return features

    for file in files:
        try:
            running.append(task.remote(recipes, read_file(file)))
        except UnreadableError as error:
            running.append(ImageFeatures(unreadable=str(error)))
        if len(running) > ahead:
            yield finished(running.popleft())
    yield from map(finished, running)


def _extract_on_worker(
    recipes: Mapping[str, Callable[[], Extractor]], content: bytes
) -> ImageFeatures:
    os.environ["CASELIGHT_THREADS"] = "1"  # Ray gives each task one core, and fills the others
    for key in recipes.keys() - _loaded.keys():
        if (built := recipes[key]()).cache_key != key:
            raise CaselightError(
                f"A worker has another caselight, back end or weights for {built.name}. Install "
                "the same everywhere, and set CASELIGHT_BACKEND alike."
            )
        _loaded[key] = built
    return extract([_loaded[key] for key in recipes], content)
