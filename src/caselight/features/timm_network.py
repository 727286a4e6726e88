"""Any timm network, frozen: the retinal paper's ImageNet features."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from functools import cached_property, partial
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
import timm
import torch
from numpy.typing import NDArray
from PIL import Image
from torch.nn import functional

from caselight.features.base import GRID_SIDE, Extractor, Features, regions_of
from caselight.features.unknown import checked
from caselight.features.vit_torch import best_device
from caselight.features.weights import Weights, find_weights

_GRID_CHANNELS = 256


class FrozenNetwork(Extractor):
    """An extractor whose vector is the last layer but one, and whose grid is the last map."""

    weights: Weights

    def __init__(self, name: str, weights: Weights, crop: bool, config: Mapping[str, Any]) -> None:
        """`config` has timm's `input_size`, `mean` and `std`."""
        self.name, self.weights, self.crop, self._config = name, weights, crop, config
        self.key = f"{name}-1-{'field' if crop else 'frame'}-{weights.sha256[:12]}"
        self.side = config["input_size"][-1]
        self._building = Lock()

    def extract(self, picture: Image.Image) -> Features:
        with torch.inference_mode():
            network, maps = self._run(self._tensor(picture)[None])
            vector = network.forward_head(maps, pre_logits=True)[0].cpu().numpy()
            grid = functional.adaptive_avg_pool2d(_channels_first(network, maps), GRID_SIDE)
            regions = grid.flatten(2).transpose(1, 2)
            narrow = functional.adaptive_avg_pool1d(regions, min(_GRID_CHANNELS, grid.shape[1]))
        return Features.of(checked(vector, self.name), narrow[0].cpu().numpy(), vector)

    def without_each_region(self, picture: Image.Image, side: int) -> NDArray[np.float32]:
        pixels = self._tensor(picture)
        regions = torch.tensor(regions_of(self.side, side)).reshape(self.side, self.side)
        vectors = []
        with torch.inference_mode():
            for region in range(side * side):
                hidden = torch.where(regions == region, pixels.mean((1, 2), keepdim=True), pixels)
                network, maps = self._run(hidden[None])
                vectors.append(network.forward_head(maps, pre_logits=True)[0].cpu().numpy())
        return np.stack(vectors)

    @abstractmethod
    def _build_network(self) -> Any: ...

    @cached_property
    def _network(self) -> Any:
        return self._build_network().to(best_device()).eval()

    def _run(self, pixels: Any) -> tuple[Any, Any]:
        with self._building:
            network = self._network
        return network, network.forward_features(pixels.to(next(network.parameters()).device))

    def _tensor(self, picture: Image.Image) -> Any:
        pixels = np.asarray(self.square(picture)) / 255
        pixels = (pixels - self._config["mean"]) / self._config["std"]
        return torch.tensor(pixels, dtype=torch.float32).permute(2, 0, 1)


class TimmNetwork(FrozenNetwork):
    """One with timm's own published weights."""

    def __init__(self, name: str, crop: bool, weights_folder: Path | None = None) -> None:
        weights = find_weights(name, weights_folder)
        super().__init__(name, weights, crop, vars(timm.get_pretrained_cfg(name)))

    def recipe(self) -> Callable[[], Extractor]:
        return partial(TimmNetwork, self.name, self.crop)

    def _build_network(self) -> Any:
        source = {"file": str(self.weights.path)}
        return timm.create_model(self.name, pretrained=True, pretrained_cfg_overlay=source)


def is_timm_network(name: str) -> bool:
    return "*" not in name and bool(timm.list_pretrained(name))


def _channels_first(network: Any, maps: Any) -> Any:
    """Returns (1, channels, y, x), also from a row of tokens or a map with its channels last."""
    if maps.ndim == 3:
        side = int(maps.shape[1] ** 0.5)
        return maps[:, -side * side :].transpose(1, 2).unflatten(2, (side, side))
    return maps.permute(0, 3, 1, 2) if getattr(network, "output_fmt", "") == "NHWC" else maps
