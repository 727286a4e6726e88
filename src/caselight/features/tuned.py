"""The estimate of a network that was tuned to one library's grades, as features."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from safetensors.numpy import load_file
from scipy.special import expit, softmax

from caselight.domain.hashing import content_hash
from caselight.domain.state import State
from caselight.features.backbone import DINOV2_SMALL
from caselight.features.backend import network_on
from caselight.features.base import Extractor, Features
from caselight.features.transformer_extractor import TransformerExtractor
from caselight.features.vit import Array, Network, Transformer
from caselight.features.weights import Weights, find_weights

TUNED_BACKBONE = DINOV2_SMALL


class TunedNetwork(TransformerExtractor):
    """An extractor whose vector is the expected rank if ordered, and else each grade's share.

    The state's metadata hold `side`, `depth` and `ordered`; its arrays are what `tune` returned.
    """

    name = "tuned"
    crop = True

    def __init__(self, pretrained: Weights, state: State, backend: str | None = None) -> None:
        super().__init__(TUNED_BACKBONE, pretrained, state.metadata["side"], backend)
        self.state = state
        self.key = f"tuned-1-{content_hash(state.arrays['head.decide.weight'].tobytes())[:12]}"

    def extract(self, picture: Image.Image) -> Features:
        [tokens] = self.tokens(self.square(picture))
        return Features.of(self._estimate(tokens), np.empty((0, 0)), np.ones(1))

    def without_each_region(self, picture: Image.Image, side: int) -> NDArray[np.float32]:
        [tokens] = self.tokens(self.square(picture))
        regions = np.append(-1, self.patches.regions(side))
        return np.stack([self._estimate(tokens[regions != region]) for region in range(side**2)])

    def recipe(self) -> Callable[[], Extractor]:
        return partial(load_tuned_network, self.state, backend=self.backend)

    def _build_network(self) -> Network:
        tuned = {name: array.astype(np.float32) for name, array in self.state.arrays.items()}
        weights, depth = load_file(self.weights.path) | tuned, self.state.metadata["depth"]
        return network_on(self.backend, Transformer(weights, self.patches, [depth]))

    def _estimate(self, tokens: Array) -> Array:
        def layer(name: str, values: Array) -> Array:
            weight, bias = (self.state.arrays[f"head.{name}.{part}"] for part in ("weight", "bias"))
            return np.asarray(values @ weight.T + bias)

        attention = softmax(layer("attend", np.tanh(layer("look", tokens))), axis=0)
        logits = layer("decide", (attention.T @ tokens).ravel() / attention.shape[1])
        if self.state.metadata["ordered"]:
            return np.asarray(expit(logits).sum(keepdims=True))
        return np.asarray(softmax(logits))


def load_tuned_network(
    state: State, weights_folder: Path | None = None, backend: str | None = None
) -> TunedNetwork:
    return TunedNetwork(find_weights(TUNED_BACKBONE.name, weights_folder), state, backend)
