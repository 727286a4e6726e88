"""Pretrained weights, from a folder or the Hugging Face hub, known by their content."""

import os
import re
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path

from safetensors import SafetensorError, safe_open

from caselight.domain.errors import CaselightError
from caselight.domain.hashing import content_hash, file_hash
from caselight.features import hub
from caselight.features.backbone import BACKBONES

FOLDER_VARIABLE = "CASELIGHT_WEIGHTS"
_PINNED = {f"{backbone.name}.safetensors": backbone.sha256 for backbone in BACKBONES}


@dataclass(frozen=True)
class Weights:
    name: str
    path: Path
    sha256: str


def find_weights(name: str, own_folder: Path | None = None) -> Weights:
    """Returns a library's own copy, else the user's folder's, else a cached or downloaded one."""
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise CaselightError(f"'{name}' is not the name of a timm network.")
    file = f"{name}.safetensors"
    copies = (Path(each, file) for each in (own_folder, os.environ.get(FOLDER_VARIABLE)) if each)
    path = next((copy for copy in copies if copy.is_file()), None) or _from_hub(name)
    sha256 = file_hash(path)
    if sha256 != _PINNED.get(file, sha256) or not _holds_tensors(path):
        raise CaselightError(
            f"{path} is damaged, or is not the published {name}. Delete it and try again."
        )
    return Weights(name, path, sha256)


def is_intact(path: Path) -> bool:
    """Whether a file in a library's weights folder has the hash that is known for it, if any is.

    Those with a known hash are a backbone's weights and a saved graph, whose name ends in it.
    """
    in_name = re.search(r"-([0-9a-f]{12})\.onnx$", path.name)
    expected = in_name[1] if in_name else _PINNED.get(path.name)
    try:
        return not expected or file_hash(path).startswith(expected)
    except OSError:
        return False


def graph_name(key: str, graph: bytes) -> str:
    """Returns the name under which the ONNX graph of the extractor with this key is saved."""
    return f"{key}-{content_hash(graph)[:12]}.onnx"


def _holds_tensors(path: Path) -> bool:
    try:
        with safe_open(path, "numpy"):
            return True
    except SafetensorError:
        return False


def _from_hub(name: str) -> Path:
    try:
        return hub.in_hub_cache(name) or hub.downloaded(
            name, lambda file: is_intact(file) and _holds_tensors(file)
        )
    except (OSError, HTTPException, ValueError) as error:
        raise CaselightError(
            f"Cannot download the weights of {name} ({getattr(error, 'reason', error)}). Connect "
            f"to the internet once, or save {hub.address_of(name)} as {name}.safetensors in a "
            f"folder and set {FOLDER_VARIABLE} to that folder. `train --features pixels "
            "--drafter-features pixels` needs no download."
        ) from error
