"""DINOv2 ViT-S/14, frozen, with its tokens pooled from three depths."""

import hashlib
from functools import cached_property
from threading import Lock

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps
from safetensors.numpy import load_file

from caselight.features.base import GRID_SIDE, Extractor, Features, region_means, regions_of
from caselight.features.patches import PATCH, in_circle, patches_of
from caselight.features.vit import Array, Network, Transformer, normalised
from caselight.features.weights import Weights

NETWORK = "vit_small_patch14_dinov2.lvd142m"
_TAPS = (4, 8, 12)  # early blocks see haze and texture, late ones see structures


class Dino(Extractor):
    weights: Weights
    tells_scope = True

    def __init__(self, name: str, weights: Weights, crop: bool, side: int, mirror: bool) -> None:
        """With `mirror`, the vector is the mean over the picture and its mirror image."""
        self.name, self.weights, self.crop, self.side = name, weights, crop, side
        self.mirror = mirror
        self.key = f"{name}-1-{'field' if crop else 'frame'}-{weights.sha256[:12]}"
        self._building = Lock()

    @cached_property
    def parameters(self) -> dict[str, Array]:
        return load_file(self.weights.path)

    def extract(self, picture: Image.Image) -> Features:
        views = self._views(picture)
        last = views[0][-1] * self.parameters["norm.weight"] + self.parameters["norm.bias"]
        vector = np.mean([_pooled(view[:, 0], view[:, 1:]) for view in views], axis=0)
        return Features.of(vector, region_means(last[1:], self._regions(GRID_SIDE)), last[0])

    def without_each_region(self, picture: Image.Image, side: int) -> NDArray[np.float32]:
        regions = self._regions(side)
        mirrored = regions - regions % side + (side - 1 - regions % side)
        vectors = [
            [_pooled(view[:, 0], view[:, 1:][:, places != region]) for region in range(side * side)]
            for view, places in zip(self._views(picture), (regions, mirrored), strict=False)
        ]
        mean: NDArray[np.float32] = np.mean(vectors, axis=0)
        return mean

    def files_to_keep(self) -> dict[str, bytes]:
        """A file to keep beside the weights. Importing onnx to build it costs half a second."""
        if self._saved_graph():
            return {}
        graph = Transformer(self.parameters, self.side, _TAPS).graph()
        return {self._graph_name(graph): graph}

    def _saved_graph(self) -> bytes | None:
        for file in self.weights.path.parent.glob(f"{self.key}-*.onnx"):
            if file.name == self._graph_name(graph := file.read_bytes()):
                return graph
        return None

    def _graph_name(self, graph: bytes) -> str:
        return f"{self.key}-{hashlib.sha256(graph).hexdigest()[:12]}.onnx"

    @cached_property
    def _network(self) -> Network:
        return Transformer(self.parameters, self.side, _TAPS).runner(self._saved_graph())

    def _views(self, picture: Image.Image) -> list[Array]:
        """(taps, 1 + patches, width) for the picture, and then for its mirror image."""
        with self._building:
            network = self._network
        square = self.square(picture)
        squares = [square, ImageOps.mirror(square)] if self.mirror else [square]
        return [normalised(np.stack(network(patches_of(each)))) for each in squares]

    def _regions(self, side: int) -> NDArray[np.intp]:
        return regions_of(self.side // PATCH, side)[in_circle(self.side)]


def _pooled(class_tokens: Array, patches: Array) -> Array:
    """The extremes matter most: one small lesion moves them, and hardly moves the mean."""
    summaries = (patches.mean(1), patches.std(1), patches.max(1), patches.min(1))
    return np.concatenate([class_tokens, *summaries], axis=1).ravel()
