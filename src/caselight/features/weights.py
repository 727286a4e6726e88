"""Pretrained weights, from a folder or the Hugging Face hub, known by their content."""

import os
import re
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from safetensors import SafetensorError, safe_open

from caselight.domain.errors import CaselightError
from caselight.domain.hashing import content_hash, file_hash
from caselight.domain.remedy import AT_THE_SERVER, Advised, Remedy
from caselight.features.backbone import BACKBONES

FOLDER_VARIABLE = "CASELIGHT_WEIGHTS"
_PINNED = {f"{backbone.name}.safetensors": backbone.sha256 for backbone in BACKBONES}
_NAMED_BY_CONTENT = re.compile(r"\w[\w.+-]*-([0-9a-f]{12})\.(?:onnx|safetensors|skops)")


@dataclass(frozen=True)
class Weights:
    name: str
    path: Path
    sha256: str
    suffix: str = ".safetensors"
    content: bytes | None = field(default=None, repr=False, compare=False)
    """Set for those that are in no file yet."""

    @property
    def file(self) -> str:
        """Returns their name in a library's weights folder."""
        return self.name + self.suffix

    def read(self) -> bytes:
        return self.path.read_bytes() if self.content is None else self.content


def new_weights(label: str, suffix: str, content: bytes) -> Weights:
    """Returns what a user brought, under a name that ends in its hash and holds no path."""
    sha256 = content_hash(content)
    plain = re.sub(r"[^\w.+-]", "_", label.removesuffix(f"-{sha256[:12]}"), flags=re.ASCII)
    name = f"{plain[:60].strip('_.+-') or 'own'}-{sha256[:12]}"
    return Weights(name, Path(name + suffix), sha256, suffix, content)


def hash_in_name(file: str) -> str | None:
    """Returns the start of the SHA-256 that the name of a library's own copy ends in."""
    found = _NAMED_BY_CONTENT.fullmatch(file)
    return found[1] if found else None


def kept_weights(file: str, own_folder: Path | None) -> Weights:
    """Returns a library's copy of what `new_weights` named."""
    expected, fault = hash_in_name(file), "missing"
    if expected and own_folder and (path := own_folder / file).is_file():
        if (sha256 := file_hash(path)).startswith(expected):
            return Weights(path.stem, path, sha256, path.suffix)
        fault = "damaged"
    raise CaselightError(
        f"The library's file weights/{file} is {fault}. Copy it from a backup, or train again "
        "with the original."
    )


def find_weights(name: str, own_folder: Path | None = None) -> Weights:
    """Returns a library's own copy, else the user's folder's, else a cached or downloaded one."""
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise CaselightError(f"'{name}' is not the name of a timm network.")
    file = f"{name}.safetensors"
    copies = (Path(each, file) for each in (own_folder, os.environ.get(FOLDER_VARIABLE)) if each)
    path = next((copy for copy in copies if copy.is_file()), None) or _from_hub(name)
    status = path.stat()
    sha256 = _hash_of(path, status.st_ino, status.st_mtime_ns, status.st_ctime_ns)
    if sha256 != _PINNED.get(file, sha256) or not _holds_tensors(path):
        cause = f"The file {file} is damaged, or is not the published {name}."
        raise CaselightError(Advised(cause, AT_THE_SERVER, f"Delete {path} and try again."))
    return Weights(name, path, sha256)


def is_intact(path: Path) -> bool:
    """Whether a file in a library's weights folder has the hash that is known for it, if any is.

    Those with a known hash are a backbone's weights, and the files whose name ends in it.
    """
    expected = hash_in_name(path.name) or _PINNED.get(path.name)
    try:
        return not expected or file_hash(path).startswith(expected)
    except OSError:
        return False


def graph_name(key: str, graph: bytes) -> str:
    """Returns the name under which the ONNX graph of the extractor with this key is saved."""
    return f"{key}-{content_hash(graph)[:12]}.onnx"


@lru_cache(maxsize=8)
def _hash_of(path: Path, *version: int) -> str:
    """Several extractors of one model ask for the same large file."""
    return file_hash(path)


def _holds_tensors(path: Path) -> bool:
    try:
        with safe_open(path, "numpy"):
            return True
    except SafetensorError:
        return False


def _from_hub(name: str) -> Path:
    from http.client import HTTPException  # a library with its own copy pays for no TLS

    from caselight.features import hub

    try:
        return hub.in_hub_cache(name) or hub.downloaded(
            name, lambda file: is_intact(file) and _holds_tensors(file)
        )
    except (OSError, HTTPException, ValueError) as error:
        cause = f"Cannot download the weights of {name} ({getattr(error, 'reason', error)})."
        advice = (
            f"Connect to the internet once, or save {hub.address_of(name)} as {name}.safetensors "
            f"in a folder and set {FOLDER_VARIABLE} to that folder. `train --features pixels "
            "--drafter-features pixels` needs no download."
        )
        raise CaselightError(
            Advised(cause, Remedy("features", choices=("pixels",)), advice)
        ) from error
