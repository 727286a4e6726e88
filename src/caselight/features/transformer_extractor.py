"""What the frozen and the tuned transformer's extractors share."""

from abc import abstractmethod
from collections.abc import Iterator
from functools import cached_property
from threading import Lock

import numpy as np
from PIL import Image, ImageOps

from caselight.features.backbone import Backbone
from caselight.features.backend import build_graph, choose_backend, network_on, onnx_network
from caselight.features.base import SHARED_DECODED_SIDE, Extractor, Omissions
from caselight.features.lattice import Lattice
from caselight.features.patches import Patches
from caselight.features.vit import Array, Network, Transformer, normalised
from caselight.features.weights import Weights
from caselight.features.workers import on_idle_cores

_SHIFTS = ((0, 0), (1 / 3, -1 / 3), (-1 / 3, 1 / 3))  # in patches; they place a spot within one


class TransformerExtractor(Extractor):
    """An extractor that keeps to one back end, and builds its network at the first picture."""

    weights: Weights
    mirror = False
    """Whether its vector is averaged with the mirror image's."""

    def __init__(
        self, backbone: Backbone, weights: Weights, side: int, backend: str | None, evened: bool
    ) -> None:
        self.evened = evened
        self.weights, self.side, self.patches = weights, side, Patches(backbone, side)
        self.backend = backend or choose_backend()
        self._network: Network | None = None
        self._building = Lock()

    @property
    def cache_key(self) -> str:
        return f"{self.key}-{self.backend}"

    @property
    def decoded_side(self) -> int:
        return max(super().decoded_side, SHARED_DECODED_SIDE if self.evened else 0)

    @cached_property
    def graph(self) -> bytes:
        """The 8-bit graph. A library keeps it, since building it takes longer than a reading."""
        return self._kept_graph() or build_graph(self.transformer())

    def tokens(self, square: Image.Image) -> Array:
        """Returns the normalised (taps, 1 + patches, width) tokens of a square picture."""
        with self._building:
            self._network = network = self._network or self._build_network()
        return normalised(np.stack(network(self.patches.of(square))))

    def view(
        self, square: Image.Image, shift: tuple[float, float] = (0, 0), mirrored: bool = False
    ) -> tuple[Lattice, Array]:
        """Returns `tokens` with the patches shifted by part of one, and where they then lie."""
        patch = self.patches.backbone.patch
        x, y = (round(each * patch) for each in shift)
        # Padded by reflection, since a black strip would be the oddest thing in a full frame.
        padded = np.pad(np.asarray(square), ((patch, patch), (patch, patch), (0, 0)), "reflect")
        moved = Image.fromarray(padded[patch + y :, patch + x :][: self.side, : self.side])
        lattice = Lattice(self.patches.cells, self.patches.in_circle, (x / patch, y / patch))
        if mirrored:
            return lattice.mirrored(), self.tokens(ImageOps.mirror(moved))
        return lattice, self.tokens(moved)

    def omissions(self, picture: Image.Image) -> Iterator[Omissions]:
        square = self.square(picture)

        def shifted(shift: tuple[float, float]) -> Omissions:
            lattice, tokens = self.view(square, shift, self.mirror and shift == _SHIFTS[1])
            vector, shares = self._shares(tokens)
            return Omissions(lattice, vector - shares)

        yield from on_idle_cores(shifted, _SHIFTS)

    @abstractmethod
    def _shares(self, tokens: Array) -> tuple[Array, Array]:
        """Returns the vector, and what each patch adds to it beyond a usual patch."""

    @abstractmethod
    def transformer(self) -> Transformer: ...

    @abstractmethod
    def _kept_graph(self) -> bytes | None: ...

    def _build_network(self) -> Network:
        if self.backend == "onnx":
            return onnx_network(self.graph)
        return network_on(self.backend, self.transformer())
