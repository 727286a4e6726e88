"""The estimates of a network that was tuned to one library's grades and findings, as features."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from PIL import Image
from safetensors import safe_open
from safetensors.numpy import load_file

from caselight.domain.hashing import content_hash
from caselight.domain.odds import expit, softmax
from caselight.domain.state import State
from caselight.features.backbone import DINOV2_SMALL
from caselight.features.base import Extractor, Features
from caselight.features.transformer_extractor import TransformerExtractor
from caselight.features.vit import Array, Transformer
from caselight.features.weights import Weights, find_weights
from caselight.images.field import crop_to_field

TUNED_BACKBONE = DINOV2_SMALL


class Task(NamedTuple):
    """One thing that the network is taught. Its outputs and estimates follow the last task's."""

    kind: Literal["ordered", "unordered", "findings"]
    outputs: int
    """One for each grade or finding, or for each step from a grade to the next."""

    @property
    def estimates(self) -> int:
        """The expected rank, each grade's share, or each finding's log odds."""
        return 1 if self.kind == "ordered" else self.outputs


class TunedNetwork(TransformerExtractor):
    """An extractor whose vector is the estimates of all its tasks.

    The state's metadata hold `side`, `depth`, `tasks`, `evened` and `detail`, which is the side of
    the pictures that tuned it. Its arrays are a `Tuner`'s weights.
    """

    name = "tuned"
    crop = True

    def __init__(
        self,
        pretrained: Weights,
        state: State,
        backend: str | None = None,
        graph: bytes | None = None,
    ) -> None:
        evened = bool(state.metadata.get("evened"))
        super().__init__(TUNED_BACKBONE, pretrained, state.metadata["side"], backend, evened)
        self.state, self.key, self._graph = state, network_key(state), graph
        self.tasks = [Task(*each) for each in state.metadata["tasks"]]

    def extract(self, picture: Image.Image) -> Features:
        [tokens] = self.tokens(self.square(picture))
        return Features.only(self.estimates(tokens))

    def square(self, picture: Image.Image) -> Image.Image:
        """Takes away detail finer than the network has seen, which it would mistake for lesions."""
        detail = self.state.metadata.get("detail", self.side)
        if detail >= self.side or min(picture.size) <= detail:
            return super().square(picture)
        return crop_to_field(picture, detail).resize((self.side,) * 2, Image.Resampling.BICUBIC)

    def recipe(self) -> Callable[[], Extractor]:
        return partial(load_tuned_network, self.state, backend=self.backend)

    def votes(self, tokens: Array) -> tuple[Array, Array]:
        """Returns each token's attention and logit, both as (tokens, outputs, maps).

        An output's logit is the mean, over its maps, of the tokens' logits under that map.
        """

        def layer(name: str, values: Array) -> Array:
            weight, bias = (self.state.arrays[f"head.{name}.{part}"] for part in ("weight", "bias"))
            return np.asarray(values @ weight.T + bias)

        shape = len(tokens), sum(task.outputs for task in self.tasks), -1
        attention = softmax(layer("attend", np.tanh(layer("look", tokens))).T).T
        return attention.reshape(shape), layer("decide", tokens).reshape(shape)

    def estimates(self, tokens: Array) -> Array:
        attention, logits = self.votes(tokens)
        return self._estimates_from((attention * logits).sum(axis=0).mean(axis=1))

    def check_shapes(self) -> None:
        """Raises ValueError unless each array is the head's, or fits a pretrained block's place."""
        with safe_open(self.weights.path, "numpy") as pretrained:
            names = [name for name in pretrained.offset_keys() if name.startswith("blocks.")]
            shapes = {name: tuple(pretrained.get_slice(name).get_shape()) for name in names}
        for name, array in self.state.arrays.items():
            if not name.startswith("head.") and shapes.get(name) != array.shape:
                raise ValueError(f"{name} is no part of the network")

    def _estimates_from(self, outputs: Array) -> Array:
        ends = np.cumsum([task.outputs for task in self.tasks])
        pairs = zip(self.tasks, np.split(outputs, ends[:-1], axis=-1), strict=True)
        return np.concatenate([_ESTIMATES[task.kind](its) for task, its in pairs], axis=-1)

    def _shares(self, tokens: Array) -> tuple[Array, Array]:
        attention, logits = self.votes(tokens[0])
        outputs = (attention * logits).sum(axis=0).mean(axis=1)
        added = (attention * (logits - np.median(logits, axis=0))).mean(axis=2)[1:]
        vector = self._estimates_from(outputs)
        return vector, vector - self._estimates_from(outputs - added)

    def _kept_graph(self) -> bytes | None:
        return self._graph

    def transformer(self) -> Transformer:
        tuned = {name: array.astype(np.float32) for name, array in self.state.arrays.items()}
        weights, depth = load_file(self.weights.path) | tuned, self.state.metadata["depth"]
        return Transformer(weights, self.patches, [depth], self.evened)


_ESTIMATES: dict[str, Callable[[Array], Array]] = {
    "ordered": lambda logits: expit(logits).sum(axis=-1, keepdims=True),
    "unordered": softmax,
    "findings": np.asarray,
}


def network_key(state: State) -> str:
    return f"tuned-1-{content_hash(state.arrays['head.decide.weight'].tobytes())[:12]}"


def load_tuned_network(
    state: State,
    weights_folder: Path | None = None,
    backend: str | None = None,
    graph: bytes | None = None,
) -> TunedNetwork:
    return TunedNetwork(find_weights(TUNED_BACKBONE.name, weights_folder), state, backend, graph)
