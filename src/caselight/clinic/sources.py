"""What a library adds to the reading of a source."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

from PIL.Image import Image

from caselight import models
from caselight.domain.errors import CaselightError
from caselight.intake.options import SourceOptions
from caselight.store.spool import spool
from caselight.store.store import Store


def for_library(store: Store, options: SourceOptions) -> SourceOptions:
    """Has the library's model choose a video's frames, which wait in the library's own spool."""

    @cache  # loaded at the first frame, since most sources hold no video
    def judge() -> Callable[[Image], bool]:
        try:
            return models.load_model(store).predictor.in_scope
        except CaselightError:  # a model that needs training anew must not keep cases out
            return lambda _: True

    in_scope = (lambda picture: judge()(picture)) if store.current_model else None
    return replace(options, in_scope=in_scope, scratch=partial(spool, store.spool_folder))
