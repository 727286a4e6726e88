"""Which of a video's frames are the library's kind of picture."""

from collections.abc import Callable
from functools import cache

from PIL.Image import Image

from caselight.domain.errors import CaselightError
from caselight.store.store import Store


def frame_scope(store: Store) -> Callable[[Image], bool] | None:
    """None with no model. It is loaded at the first frame, since most sources hold no video."""

    @cache
    def judge() -> Callable[[Image], bool]:
        from caselight.models.model import load_model
        from caselight.models.reading.reader import Reader

        try:
            return Reader(store, load_model(store)).in_scope
        except CaselightError:  # a model that needs training anew must not keep cases out
            return lambda _: True

    return None if store.models.current() is None else lambda picture: judge()(picture)
