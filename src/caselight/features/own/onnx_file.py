"""A user's ONNX file. It may name no other file, and use none but the standard's operators."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import onnx

from caselight.domain.errors import CaselightError
from caselight.domain.onnx_session import onnx_session
from caselight.features.weights import Weights, new_weights

_MOST_BYTES = 2**31 - 1  # the format's own limit
_STANDARD = {"": "", "ai.onnx": "", "ai.onnx.ml": "ai.onnx.ml"}
_RUNTIMES = ("ai.onnx", "com.microsoft", "com.ms", "org.pytorch")


def read_onnx(path: Path) -> Weights:
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise CaselightError(f"{path.name} is over 2 GB, which no ONNX file can be.")
        return new_weights(path.stem, ".onnx", path.read_bytes())
    except OSError as error:
        raise CaselightError(f"Cannot read {path}: {error.strerror}.") from error


def checked_session(content: bytes, name: str) -> Any:
    _check(content, name)
    try:
        return onnx_session(content, {"session.load_model_format": "ONNX"}, threads=1)
    except Exception as error:  # ONNX Runtime's errors share no other base
        raise CaselightError(f"ONNX Runtime cannot load {name}: {error}") from error


def _check(content: bytes, name: str) -> None:
    try:
        model = onnx.load_model_from_string(content)
    except Exception as error:
        raise CaselightError(f"{name} is damaged, or is no ONNX file.") from error
    if not model.graph.node:
        raise CaselightError(f"{name} is damaged, or is no ONNX file.")
    own = {(function.domain, function.name) for function in model.functions}
    for part in _parts(model):
        if isinstance(part, onnx.TensorProto) and (part.external_data or part.data_location):
            raise CaselightError(
                f"{name} keeps its weights in another file, which is not followed. Export it as "
                "one file: give torch.onnx.export external_data=False, or run "
                "onnx.save(onnx.load(old), new)."
            )
        if isinstance(part, onnx.NodeProto) and not _is_allowed(part, own):
            operator = ".".join(filter(None, [part.domain, part.op_type]))
            raise CaselightError(
                f"{name} uses the operator {operator}. Only the ONNX standard's are run, and of "
                "those not Loop, which need never end. Export it without that."
            )


def _is_allowed(node: onnx.NodeProto, own: set[tuple[str, str]]) -> bool:
    if node.domain in _STANDARD:
        return node.op_type != "Loop" and onnx.defs.has(node.op_type, _STANDARD[node.domain])
    # Under one of ONNX Runtime's own domains, its operator would run in the function's place.
    return (node.domain, node.op_type) in own and not node.domain.startswith(_RUNTIMES)


def _parts(message: Any) -> Iterator[Any]:
    """Yields every message at any depth, so that no subgraph, function or attribute hides one."""
    yield message
    for descriptor, value in () if isinstance(message, onnx.TensorProto) else message.ListFields():
        if descriptor.message_type:
            for each in [value] if hasattr(value, "ListFields") else value:
                yield from _parts(each)
