"""Feature extractors by name."""

from pathlib import Path

from caselight.features.base import Extractor
from caselight.features.dino import NETWORK, Dino
from caselight.features.pixels import Pixels
from caselight.features.timm_network import TimmNetwork, check_timm_name
from caselight.features.weights import find_weights

_DINO_VIEWS = {"dinov2-small": (224, False), "dinov2-small-fine": (392, True)}


def load_extractor(
    name: str, *, crop: bool = True, weights_folder: Path | None = None
) -> Extractor:
    """Without `crop` the whole frame is used, as in the papers."""
    if name == "pixels":
        return Pixels(crop)
    if name in _DINO_VIEWS:
        return Dino(name, find_weights(NETWORK, weights_folder), crop, *_DINO_VIEWS[name])
    check_timm_name(name)
    return TimmNetwork(find_weights(name, weights_folder), crop)
