"""What the frozen and the tuned transformer's extractors share."""

from abc import abstractmethod
from threading import Lock

import numpy as np
from PIL import Image

from caselight.features.backbone import Backbone
from caselight.features.backend import choose_backend
from caselight.features.base import Extractor
from caselight.features.patches import Patches
from caselight.features.vit import Array, Network, normalised
from caselight.features.weights import Weights


class TransformerExtractor(Extractor):
    """An extractor that keeps to one back end, and builds its network at the first picture."""

    weights: Weights

    def __init__(
        self, backbone: Backbone, weights: Weights, side: int, backend: str | None
    ) -> None:
        self.weights, self.side, self.patches = weights, side, Patches(backbone, side)
        self.backend = backend or choose_backend()
        self._network: Network | None = None
        self._building = Lock()

    @property
    def cache_key(self) -> str:
        return f"{self.key}-{self.backend}"

    def tokens(self, square: Image.Image) -> Array:
        """Returns the normalised (taps, 1 + patches, width) tokens of a square picture."""
        with self._building:
            self._network = network = self._network or self._build_network()
        return normalised(np.stack(network(self.patches.of(square))))

    @abstractmethod
    def _build_network(self) -> Network: ...
