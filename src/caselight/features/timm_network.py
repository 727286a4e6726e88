"""Any timm network, frozen: the retinal paper's ImageNet features."""

from functools import cached_property
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from caselight.domain.errors import CaselightError
from caselight.features.base import GRID_SIDE, Extractor, Features, regions_of
from caselight.features.weights import Weights

_GRID_CHANNELS = 256


class TimmNetwork(Extractor):
    """The vector is the last layer but one. The grid is the last feature map, made narrower."""

    weights: Weights

    def __init__(self, weights: Weights, crop: bool) -> None:
        import timm

        self.name, self.weights, self.crop = weights.name, weights, crop
        self.key = f"{weights.name}-1-{'field' if crop else 'frame'}-{weights.sha256[:12]}"
        self._config = vars(timm.get_pretrained_cfg(weights.name))
        self.side = self._config["input_size"][-1]
        self._building = Lock()

    def extract(self, picture: Image.Image) -> Features:
        import torch
        from torch.nn import functional

        with torch.inference_mode():
            network, maps = self._run(self._tensor(picture)[None])
            vector = network.forward_head(maps, pre_logits=True)[0].cpu().numpy()
            grid = functional.adaptive_avg_pool2d(_channels_first(network, maps), GRID_SIDE)
            regions = grid.flatten(2).transpose(1, 2)
            narrow = functional.adaptive_avg_pool1d(regions, min(_GRID_CHANNELS, grid.shape[1]))
        return Features.of(vector, narrow[0].cpu().numpy(), vector)

    def without_each_region(self, picture: Image.Image, side: int) -> NDArray[np.float32]:
        import torch

        pixels = self._tensor(picture)
        regions = torch.tensor(regions_of(self.side, side)).reshape(self.side, self.side)
        vectors = []
        with torch.inference_mode():
            for region in range(side * side):
                hidden = torch.where(regions == region, pixels.mean((1, 2), keepdim=True), pixels)
                network, maps = self._run(hidden[None])
                vectors.append(network.forward_head(maps, pre_logits=True)[0].cpu().numpy())
        return np.stack(vectors)

    @cached_property
    def _network(self) -> Any:
        import timm

        from caselight.features.vit_torch import best_device

        source = {"file": str(self.weights.path)}
        network = timm.create_model(self.name, pretrained=True, pretrained_cfg_overlay=source)
        return network.to(best_device()).eval()

    def _run(self, pixels: Any) -> tuple[Any, Any]:
        with self._building:
            network = self._network
        return network, network.forward_features(pixels.to(next(network.parameters()).device))

    def _tensor(self, picture: Image.Image) -> Any:
        import torch

        pixels = np.asarray(self.square(picture)) / 255
        pixels = (pixels - self._config["mean"]) / self._config["std"]
        return torch.tensor(pixels, dtype=torch.float32).permute(2, 0, 1)


def check_timm_name(name: str) -> None:
    import timm

    if not timm.list_pretrained(name) or "*" in name:
        raise CaselightError(
            f"There are no features '{name}'. Choose auto, pixels, dinov2-small, "
            "dinov2-small-fine, or a timm network such as resnet50.a1_in1k."
        )


def _channels_first(network: Any, maps: Any) -> Any:
    """Transformers give a row of tokens, and some networks put the channels last."""
    if maps.ndim == 3:
        side = int(maps.shape[1] ** 0.5)
        return maps[:, -side * side :].transpose(1, 2).unflatten(2, (side, side))
    return maps.permute(0, 3, 1, 2) if getattr(network, "output_fmt", "") == "NHWC" else maps
