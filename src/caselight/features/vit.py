"""A vision transformer's weights in the plain form that both back ends run."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from caselight.features.patches import Patches

Array = NDArray[np.float32]
Network = Callable[[Array], list[Array]]
"""A function from (patches, pixels) to the (1 + patches, width) tokens after each tapped block."""


@dataclass(frozen=True)
class Transformer:
    """Weights under timm's names, for one input size, as far as the last tapped block."""

    weights: Mapping[str, Array]
    patches: Patches
    taps: Sequence[int]
    evened: bool = True
    """Whether it is rounded to 8 bits as `evening` describes. The first edition was not."""

    @property
    def width(self) -> int:
        return len(self.weights["norm.bias"])

    @property
    def heads(self) -> int:
        return self.width // self.patches.backbone.head_width

    @property
    def class_token(self) -> Array:
        token: Array = self.weights["cls_token"][0] + self.weights["pos_embed"][0, :1]
        return token

    def embedding(self) -> tuple[Array, Array]:
        """Returns the patch projection, and what is added to each patch's token."""
        projection = self.weights["patch_embed.proj.weight"]
        positions = self.patches.positions(self.weights["pos_embed"][0, 1:])
        offsets = positions + self.weights["patch_embed.proj.bias"]
        return projection.reshape(len(projection), -1), offsets

    def block(self, index: int) -> dict[str, Array]:
        prefix = f"blocks.{index}."
        return {k.removeprefix(prefix): v for k, v in self.weights.items() if k.startswith(prefix)}


def normalised(tokens: Array) -> Array:
    centred = tokens - tokens.mean(axis=-1, keepdims=True)
    unit: Array = centred / np.sqrt(np.square(centred).mean(axis=-1, keepdims=True) + 1e-6)
    return unit
