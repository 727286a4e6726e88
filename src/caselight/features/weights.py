"""Pretrained weights, from a folder or the Hugging Face hub, known by their content."""

import logging
import os
import re
from dataclasses import dataclass
from pathlib import Path

from caselight.domain.errors import CaselightError
from caselight.domain.hashing import file_hash

FOLDER_VARIABLE = "CASELIGHT_WEIGHTS"
_PINNED = {
    "vit_small_patch14_dinov2.lvd142m": (
        "04d27f3400d059fc0cfd7d17dd1909a75bf3ea8fb3eeb48b97cb99e57ee20081"
    ),
}


@dataclass(frozen=True)
class Weights:
    name: str
    path: Path
    sha256: str


def find_weights(name: str, own_folder: Path | None = None) -> Weights:
    """Look in a library's own copies, the user's folder and the hub's cache; download last."""
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise CaselightError(f"'{name}' is not the name of a timm network.")
    folders = (own_folder, os.environ.get(FOLDER_VARIABLE))
    copies = (Path(folder, f"{name}.safetensors") for folder in folders if folder)
    path = next((copy for copy in copies if copy.is_file()), None) or _from_hub(name)
    sha256 = file_hash(path)
    if sha256 != _PINNED.get(name, sha256):
        raise CaselightError(
            f"{path} is damaged, or is not the published {name}. Delete it and try again."
        )
    return Weights(name, path, sha256)


def _from_hub(name: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    repository, file = f"timm/{name}", "model.safetensors"
    if isinstance(cached := try_to_load_from_cache(repository, file), str):
        return Path(cached)
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        return Path(hf_hub_download(repository, file))
    except Exception as error:  # the hub's client raises the errors of several libraries
        raise CaselightError(
            f"Cannot download the weights of {name}. Connect to the internet once, or save "
            f"https://huggingface.co/{repository}/resolve/main/{file} as {name}.safetensors in a "
            f"folder and set {FOLDER_VARIABLE} to that folder. `train --features pixels "
            "--drafter-features pixels` needs no download."
        ) from error
