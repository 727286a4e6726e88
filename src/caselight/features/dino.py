"""DINOv2, frozen, with its tokens pooled from several depths."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps
from safetensors import safe_open
from safetensors.numpy import load_file

from caselight.features.backbone import DINOV2_SMALL
from caselight.features.base import GRID_SIDE, Extractor, Features, region_means
from caselight.features.transformer_extractor import TransformerExtractor
from caselight.features.vit import Array, Transformer
from caselight.features.weights import find_weights, graph_name, is_intact
from caselight.features.workers import on_idle_cores

NETWORK = DINOV2_SMALL.name
VARIANTS = {
    "dinov2-small": (DINOV2_SMALL, 224, False),
    "dinov2-small-fine": (DINOV2_SMALL, 392, True),
}
"""Each one's backbone, its side, and whether its vector is averaged with the mirror image's."""
_EXTREMES_SIDE = 6
_RIVALS = 16  # the patches that share an extreme, or of two like lesions neither would count


class Dino(TransformerExtractor):
    tells_scope = True

    def __init__(
        self,
        name: str,
        crop: bool,
        weights_folder: Path | None = None,
        backend: str | None = None,
        evened: bool = True,
    ) -> None:
        backbone, side, self.mirror = VARIANTS[name]
        weights = find_weights(backbone.name, weights_folder)
        super().__init__(backbone, weights, side, backend, evened)
        self.name, self.crop, self._own_folder = name, crop, weights_folder
        self.has_extremes = self.mirror  # they are large, so only for what small libraries use
        edition, part = 2 if evened else 1, "field" if crop else "frame"
        self.key = f"{name}-{edition}-{part}-{weights.sha256[:12]}"
        with safe_open(weights.path, "numpy") as file:
            self._gain, self._bias = map(file.get_tensor, ("norm.weight", "norm.bias"))

    def transformer(self) -> Transformer:
        taps = self.patches.backbone.taps
        return Transformer(load_file(self.weights.path), self.patches, taps, self.evened)

    def extract(self, picture: Image.Image) -> Features:
        views = self._views(picture)
        last = views[0][-1] * self._gain + self._bias
        vector = np.mean([_pooled(view[:, 0], view[:, 1:]) for view in views], axis=0)
        grid = region_means(last[1:], self.patches.regions(GRID_SIDE))
        features = Features.of(vector, grid, last[0])
        if not self.has_extremes:
            return features
        placed = zip(views, self._regions(_EXTREMES_SIDE), strict=False)
        extremes = np.mean([_extremes(view[:, 1:], regions) for view, regions in placed], axis=0)
        return replace(features, extremes=extremes.astype(np.float16))

    def recipe(self) -> Callable[[], Extractor]:
        return partial(Dino, self.name, self.crop, backend=self.backend, evened=self.evened)

    def editions(self) -> list[Extractor]:
        return [self, Dino(self.name, self.crop, self._own_folder, self.backend, evened=False)]

    def files_to_keep(self) -> dict[str, bytes]:
        """Returns the ONNX graph, unless the library has it. A damaged one there is removed."""
        for file in self._graph_files():
            if not is_intact(file):
                file.unlink(missing_ok=True)
        if self._graph_files():
            return {}
        return {graph_name(self.key, self.graph): self.graph}

    def extremes_in(self, vector: NDArray[np.floating]) -> Array:
        """Returns each feature's highest value and its lowest negated, as (2, taps, width)."""
        *_, highest, lowest = vector.reshape(len(self.patches.backbone.taps), 5, -1).swapaxes(0, 1)
        return np.array([highest, -lowest], np.float32)

    def _shares(self, tokens: Array) -> tuple[Array, Array]:
        patches = tokens[:, 1:]
        centred, count = patches - patches.mean(1, keepdims=True), patches.shape[1]
        spread = np.maximum(patches.std(1, keepdims=True), 1e-6)
        shares = (
            np.zeros_like(patches),  # the class token has no place
            centred / count,
            (np.square(centred) / spread - spread) / (2 * count),
            _shares_of_highest(patches),
            -_shares_of_highest(-patches),
        )
        by_patch = np.concatenate([each.swapaxes(0, 1) for each in shares], axis=2)
        return _pooled(tokens[:, 0], patches), by_patch.reshape(count, -1)

    def _graph_files(self) -> list[Path]:
        return list(self._own_folder.glob(f"{self.key}-*.onnx")) if self._own_folder else []

    def _kept_graph(self) -> bytes | None:
        for file in self._graph_files():
            with suppress(OSError):  # a training may be replacing it
                if file.name == graph_name(self.key, graph := file.read_bytes()):
                    return graph
        return None

    def _regions(self, side: int) -> list[NDArray[np.intp]]:
        """Returns the region of the picture that each patch shows, and the same for its mirror."""
        regions = self.patches.regions(side)
        return [regions, regions - regions % side + (side - 1 - regions % side)]

    def _views(self, picture: Image.Image) -> list[Array]:
        """Returns the tokens of the picture, and then of its mirror image if that counts."""
        square = self.square(picture)
        views = [square, ImageOps.mirror(square)] if self.mirror else [square]
        return on_idle_cores(self.tokens, views)


def _extremes(patches: Array, regions: NDArray[np.intp]) -> Array:
    parts = (patches[:, regions == region] for region in range(_EXTREMES_SIDE**2))
    return np.stack([np.concatenate([part.max(1), -part.min(1)]).ravel() for part in parts])


def _pooled(class_tokens: Array, patches: Array) -> Array:
    # The extremes matter most: one small lesion moves them, and hardly moves the mean.
    summaries = (patches.mean(1), patches.std(1), patches.max(1), patches.min(1))
    return np.concatenate([class_tokens, *summaries], axis=1).ravel()


def _shares_of_highest(patches: Array) -> Array:
    """Divides each feature's lead over the common run among the patches that stand above it."""
    common = np.sort(patches.swapaxes(1, 2))[:, None, :, -_RIVALS - 1]
    leads = np.maximum(patches - common, 0)
    total = np.maximum(leads.sum(1, keepdims=True), 1e-9)
    return np.asarray(leads * (leads.max(1, keepdims=True) / total))
