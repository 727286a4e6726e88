"""A user's checkpoint of a timm architecture as features."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Self

import torch
from safetensors.torch import load, save

from caselight.domain.errors import CaselightError
from caselight.features.base import Extractor
from caselight.features.own.architecture import network_with, published_config
from caselight.features.own.checkpoint_file import read_tensors
from caselight.features.own.network_file import IMAGENET_MEAN, IMAGENET_STD, NetworkFile
from caselight.features.timm_network import FrozenNetwork
from caselight.features.unknown import checked
from caselight.features.weights import Weights, new_weights


class CheckpointNetwork(FrozenNetwork):
    """Its `weights` are the network's alone: no optimiser, decoder, or options with their paths."""

    def __init__(self, file: NetworkFile, weights: Weights, crop: bool) -> None:
        self._file = file
        mean, std = file.mean or IMAGENET_MEAN, file.std or IMAGENET_STD
        config = {"input_size": [file.size], "mean": mean, "std": std}
        super().__init__(file.recorded(weights), weights, crop, config)

    @classmethod
    def open(cls, file: NetworkFile, kept: Weights | None, crop: bool) -> Self:
        published = published_config(file)
        file = replace(file, size=file.size or published.input_size[-1])
        # Without a tag, timm's colours are those of some other weights, and not this file's.
        if "." in str(file.arch):
            file = replace(file, mean=file.mean or published.mean, std=file.std or published.std)
        return cls(replace(file, key=None), kept or _converted(file), crop)

    def recipe(self) -> Callable[[], Extractor]:
        weights = replace(self.weights, content=self.weights.read())
        return partial(CheckpointNetwork, self._file, weights, self.crop)

    def _build_network(self) -> Any:
        content = self.weights.content
        return network_with(
            load(content) if content else read_tensors(self.weights.path), self._file
        )


def _converted(file: NetworkFile) -> Weights:
    network = network_with(read_tensors(file.path), file)
    try:
        with torch.inference_mode():
            maps = network.forward_features(torch.ones(1, 3, file.size or 0, file.size or 0))
            [vector] = network.forward_head(maps, pre_logits=True)
    except Exception as error:
        raise CaselightError(f"{file.arch} fails on {file.size} pixels: {error}") from error
    if vector.ndim != 1:
        raise CaselightError(f"{file.arch} gives no single vector. Give pool=avg.")
    checked(vector.numpy(), file.path.name)
    tensors = {name: value.contiguous() for name, value in network.state_dict().items()}
    return new_weights(file.path.name.rpartition(".")[0], ".safetensors", save(tensors))
