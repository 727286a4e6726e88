"""Evening out what a layer is given, so that rounding it to 8 bits loses little.

A few channels are far larger than the rest, and would take all 256 steps for themselves. So each
channel is centred and scaled, and then mixed with its neighbours by a Hadamard matrix, which
spreads any peak that is left. The layer's weights undo all three, so its exact result is the same.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from caselight.features.backbone import Backbone

Floats = NDArray[np.floating]

MIXING = reduce(np.kron, [np.array([[1, 1], [1, -1]]) / np.sqrt(2)] * 5)
"""It mixes 32 channels, which then lie within one head of attention. It is its own inverse."""


class Layer(NamedTuple):
    weight: Floats
    """(outputs, inputs)"""
    bias: Floats
    usual_input: Floats | None = None
    """Where that is not zero. The bias then makes up for what rounding the weights does to it."""


@dataclass(frozen=True)
class Evening:
    """One layer's input is to be `mixed((input - centre) / scale)`, and `layer` takes that."""

    centre: Floats
    scale: Floats
    layer: Layer

    @classmethod
    def of(cls, layer: Layer, usual: Floats, *, centred: bool = True) -> "Evening":
        """`usual` has each input's mean and its size around the centre."""
        weight, (mean, size) = layer.weight.astype(float), usual.astype(float)
        lengths = np.maximum(np.linalg.norm(weight, axis=1, keepdims=True), 1e-20)
        say = np.linalg.norm(weight / lengths, axis=0)
        # The weights are rounded too, so they and the input each bear half of the unevenness.
        scale = np.sqrt((size + 0.1 * size.mean()) / (say + 0.05 * say.mean()))
        centre = mean * centred
        left = None if centred else mixed(mean / scale)
        return cls(centre, scale, Layer(mixed(weight * scale), layer.bias + weight @ centre, left))

    def after(self, earlier: Layer) -> Layer:
        """Returns the layer that gives this one's input, so changed that it comes evened out."""
        weight = mixed(earlier.weight.T / self.scale).T
        return Layer(weight, mixed((earlier.bias - self.centre) / self.scale))


def mixed(values: Floats) -> Floats:
    return np.asarray((values.reshape(-1, len(MIXING)) @ MIXING).reshape(values.shape))


def usual_inputs_file(backbone: Backbone) -> Path:
    """Returns what `python -m benchmarks.usual_inputs` writes, from synthetic pictures."""
    return Path(__file__).parent / "usual_inputs" / f"{backbone.name}.safetensors"


def usual_inputs(backbone: Backbone) -> Mapping[str, Floats]:
    """Returns the `usual` of each layer, under its name in timm."""
    return load_file(usual_inputs_file(backbone))
