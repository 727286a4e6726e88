"""The tensors of a PyTorch checkpoint, read so that none of its code can run."""

import re
import warnings
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file

from caselight.domain.errors import CaselightError

Tensors = dict[str, torch.Tensor]

_DEEPEST = 4
_BESIDE_THE_WEIGHTS = (
    "argparse.Namespace",
    "types.SimpleNamespace",
    *(f"{m}.{c}" for m in ("pathlib", "pathlib._local") for c in ("PosixPath", "WindowsPath")),
    *(f"numpy.{m}.multiarray.{f}" for m in ("core", "_core") for f in ("scalar", "_reconstruct")),
    "numpy.dtype",
    "numpy.ndarray",
)
"""What training scripts save of their options and scores."""


class _Ignored:
    """Stands in for each of those, so that not even they are built."""

    def __init__(self, *_: object) -> None:
        pass

    def __setstate__(self, _: object) -> None:
        pass


def read_tensors(path: Path) -> Tensors:
    """Returns every tensor under its whole name, such as "teacher.backbone.cls_token"."""
    try:
        saved = load_file(path) if path.suffix.lower() == ".safetensors" else _unpickled(path)
    except Exception as error:  # a damaged file fails in many ways
        raise CaselightError(f"{path.name} {_fault(error)}") from error
    if not (tensors := dict(_flattened(saved, "", _DEEPEST))):
        raise CaselightError(f"{path.name} holds no named weights. Save a network's state_dict().")
    return tensors


def _unpickled(path: Path) -> Any:
    stand_ins: list[Any] = [(_Ignored, name) for name in _BESIDE_THE_WEIGHTS]
    with torch.serialization.safe_globals(stand_ins), warnings.catch_warnings(action="ignore"):
        # Mapped, the optimiser's state is never read, and that is two thirds of such a file.
        return torch.load(path, "cpu", weights_only=True, mmap=zipfile.is_zipfile(path))


def _flattened(saved: Any, prefix: str, depth: int) -> Iterator[tuple[str, torch.Tensor]]:
    for key, value in saved.items() if depth and isinstance(saved, Mapping) else ():
        if isinstance(key, str) and isinstance(value, torch.Tensor):
            yield prefix + key, value
        elif isinstance(key, str):
            yield from _flattened(value, f"{prefix}{key}.", depth - 1)


def _fault(error: Exception) -> str:
    if isinstance(error, PermissionError):
        return f"cannot be read: {error.strerror}."
    if "TorchScript" in str(error):
        return "is a TorchScript program, which is not run. Save its state_dict(), or export ONNX."
    if named := re.search(r"GLOBAL ([\w.]+)", str(error)):
        return (
            f"holds the Python object {named[1]}, and opening that could run code. Where you trust "
            "the file, save its weights alone: torch.save(network.state_dict(), ...)."
        )
    return "is damaged, or holds more than a checkpoint's weights."
