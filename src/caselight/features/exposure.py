"""Whether anything can be judged in a frame, as an extractor, so that the answer is cached."""

from collections.abc import Callable
from functools import partial

from PIL import Image

from caselight.features.base import Extractor, Features
from caselight.images.exposure import REASONS, why_ungradable

_ANSWERS = (None, *REASONS)


class Exposure(Extractor):
    """It takes the picture at another extractor's `decoded_side`, to share that one's decoding."""

    name = "exposure"

    def __init__(self, decoded_side: int) -> None:
        self.side, self.key = decoded_side, f"{self.name}-1-{decoded_side}"

    @property
    def decoded_side(self) -> int:
        return self.side

    def extract(self, picture: Image.Image) -> Features:
        return Features.only([_ANSWERS.index(why_ungradable(picture))])

    def recipe(self) -> Callable[[], Extractor]:
        return partial(Exposure, self.side)


def reason_in(features: Features) -> str | None:
    """Returns why the frame is ungradable, if it is."""
    return _ANSWERS[int(features.vector[0])]
