"""When two files are the same picture. Folds, privacy and nearest cases all go by this."""

import hashlib
from collections.abc import Callable

import numpy as np
from PIL import Image

from caselight.features.base import Extractor, Features
from caselight.features.pixels import Pixels


class PictureDigest(Pixels):
    """Its vector is equal where the fields of view are, whatever the border or lossless format."""

    name = "digest"

    def __init__(self) -> None:
        super().__init__(crop=True)
        self.key = f"digest-{self.key}"

    def extract(self, picture: Image.Image) -> Features:
        digest = hashlib.sha256(self.square(picture).tobytes()).digest()
        return Features.only(np.frombuffer(digest, np.uint8))

    def recipe(self) -> Callable[[], Extractor]:
        return PictureDigest
