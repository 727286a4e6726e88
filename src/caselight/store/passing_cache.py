"""A feature cache that holds some features only in memory, for as long as one verb runs."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from caselight.store.feature_cache import Arrays, FeatureCache


class PassingCache(FeatureCache):
    """Recipes that begin with `prefix` never reach the file: nothing tells when they change."""

    def __init__(self, folder: Path, prefix: str) -> None:
        super().__init__(folder)
        self._prefix = prefix
        self._held: dict[str, dict[str, Arrays]] = defaultdict(dict)

    def get(self, recipe: str, images: Sequence[str]) -> Iterator[tuple[str, Arrays]]:
        if not recipe.startswith(self._prefix):
            return super().get(recipe, images)
        held = self._held[recipe]
        return ((image, held[image]) for image in images if image in held)

    def put(self, recipe: str, arrays_by_image: Mapping[str, Arrays]) -> None:
        if recipe.startswith(self._prefix):
            self._held[recipe].update(arrays_by_image)
        else:
            super().put(recipe, arrays_by_image)
