"""Frozen features, followed by the estimate of a network that was tuned to one library."""

import hashlib
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from threading import Lock

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from safetensors.numpy import load_file
from scipy.special import expit, softmax

from caselight.domain.state import State
from caselight.features.base import Extractor, Features, regions_of
from caselight.features.dino import NETWORK
from caselight.features.patches import PATCH, in_circle, patches_of
from caselight.features.vit import Array, Network, Transformer, normalised
from caselight.features.weights import Weights, find_weights


class TunedNetwork(Extractor):
    """Its vector is the expected rank on an ordered scale, and else a share for each grade.

    The state's facts hold `side`, `depth` and `ordered`; its arrays are what `tune` returned.
    """

    name = "tuned"
    crop = True
    weights: Weights

    def __init__(self, pretrained: Weights, state: State) -> None:
        self.weights, self.state, self.side = pretrained, state, state.metadata["side"]
        fingerprint = hashlib.sha256(state.arrays["head.decide.weight"].tobytes()).hexdigest()
        self.key = f"tuned-1-{fingerprint[:12]}"
        self._building = Lock()

    def extract(self, picture: Image.Image) -> Features:
        estimate = self._estimate(self._tokens(picture))
        return Features.of(estimate, np.empty((0, 0)), np.ones(1))

    def without_each_region(self, picture: Image.Image, side: int) -> NDArray[np.float32]:
        tokens = self._tokens(picture)
        regions = np.append(-1, regions_of(self.side // PATCH, side)[in_circle(self.side)])
        return np.stack([self._estimate(tokens[regions != region]) for region in range(side**2)])

    def recipe(self) -> Callable[[], Extractor]:
        return partial(load_tuned_network, self.state)

    @cached_property
    def _network(self) -> Network:
        tuned = {name: array.astype(np.float32) for name, array in self.state.arrays.items()}
        weights = load_file(self.weights.path) | tuned
        return Transformer(weights, self.side, [self.state.metadata["depth"]]).runner()

    def _tokens(self, picture: Image.Image) -> Array:
        with self._building:
            network = self._network
        return normalised(network(patches_of(self.square(picture)))[0])

    def _estimate(self, tokens: Array) -> Array:
        def layer(name: str, values: Array) -> Array:
            weight, bias = (self.state.arrays[f"head.{name}.{part}"] for part in ("weight", "bias"))
            return np.asarray(values @ weight.T + bias)

        attention = softmax(layer("attend", np.tanh(layer("look", tokens))), axis=0)
        logits = layer("decide", (attention.T @ tokens).ravel() / attention.shape[1])
        if self.state.metadata["ordered"]:
            return np.asarray(expit(logits).sum(keepdims=True))
        return np.asarray(softmax(logits))


def load_tuned_network(state: State, weights_folder: Path | None = None) -> TunedNetwork:
    return TunedNetwork(find_weights(NETWORK, weights_folder), state)
