"""Feature extractors by name."""

from pathlib import Path

from caselight.domain.errors import CaselightError
from caselight.domain.extras import install_line, is_installed
from caselight.features.base import Extractor
from caselight.features.dino import VARIANTS, Dino
from caselight.features.pixels import Pixels


def load_extractor(
    name: str, *, crop: bool = True, weights_folder: Path | None = None
) -> Extractor:
    """Returns the extractor of this name. Without `crop` it takes whole frames, like the papers."""
    if name == "pixels":
        return Pixels(crop)
    if name in VARIANTS:
        return Dino(name, crop, weights_folder)
    choices = f"Choose auto, pixels, {', '.join(VARIANTS)}"
    if not is_installed("torch"):
        raise CaselightError(
            f"caselight itself has no features '{name}'. {choices}; a timm network needs the "
            f"extra 'torch'. {install_line('torch')}"
        )
    from caselight.features.timm_network import TimmNetwork, is_timm_network

    if not is_timm_network(name):
        raise CaselightError(
            f"There are no features '{name}'. {choices}, or a timm network such as "
            "resnet50.a1_in1k."
        )
    return TimmNetwork(name, crop, weights_folder)
