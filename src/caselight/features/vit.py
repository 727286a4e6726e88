"""A vision transformer's weights in the plain form that both back ends run."""

import os
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from caselight.domain.errors import CaselightError
from caselight.features.patches import patch_positions

HEAD_WIDTH = 64
Array = NDArray[np.float32]
Network = Callable[[Array], list[Array]]
"""From (patches, pixels) to the (1 + patches, width) tokens after each tapped block."""


@dataclass(frozen=True)
class Transformer:
    """Weights under timm's names, for one input size, as far as the last tapped block."""

    weights: Mapping[str, Array]
    side: int
    taps: Sequence[int]

    @property
    def class_token(self) -> Array:
        token: Array = self.weights["cls_token"][0] + self.weights["pos_embed"][0, :1]
        return token

    def embedding(self) -> tuple[Array, Array]:
        """The patch projection, and what is added to each patch's token."""
        projection = self.weights["patch_embed.proj.weight"]
        positions = patch_positions(self.weights["pos_embed"][0, 1:], self.side)
        offsets = positions + self.weights["patch_embed.proj.bias"]
        return projection.reshape(len(projection), -1), offsets

    def block(self, index: int) -> dict[str, Array]:
        prefix = f"blocks.{index}."
        return {k.removeprefix(prefix): v for k, v in self.weights.items() if k.startswith(prefix)}

    def graph(self) -> bytes:
        from caselight.features.vit_onnx import onnx_graph

        return onnx_graph(self)

    def runner(self, graph: bytes | None = None) -> Network:
        """8-bit ONNX Runtime, or PyTorch on a GPU. CASELIGHT_BACKEND chooses by hand."""
        backend = os.environ.get("CASELIGHT_BACKEND") or ("torch" if _has_gpu() else "onnx")
        if backend == "onnx":
            from caselight.features.vit_runtime import onnx_network

            return onnx_network(graph or self.graph())
        if backend == "torch":
            from caselight.features.vit_torch import torch_network

            return torch_network(self)
        raise CaselightError(f"CASELIGHT_BACKEND is '{backend}'. Set it to onnx or torch.")


def normalised(tokens: Array) -> Array:
    centred = tokens - tokens.mean(axis=-1, keepdims=True)
    unit: Array = centred / np.sqrt(np.square(centred).mean(axis=-1, keepdims=True) + 1e-6)
    return unit


def _has_gpu() -> bool:
    if not shutil.which("nvidia-smi"):  # spares a clinic's computer the import of PyTorch
        return False
    import torch

    return torch.cuda.is_available()
