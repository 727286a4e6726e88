"""Which back end runs a transformer: ONNX Runtime in 8 bits, or PyTorch in 32."""

import os
import shutil

import numpy as np

from caselight.domain.errors import CaselightError
from caselight.domain.extras import is_installed, require
from caselight.domain.onnx_session import onnx_session
from caselight.features.vit import Network, Transformer


def choose_backend() -> str:
    """Returns "torch" where it can use a GPU, and else "onnx". CASELIGHT_BACKEND overrides it."""
    backend = os.environ.get("CASELIGHT_BACKEND") or ("torch" if _has_gpu() else "onnx")
    if backend not in ("onnx", "torch"):
        raise CaselightError(f"CASELIGHT_BACKEND is '{backend}'. Set it to onnx or torch.")
    if backend == "torch":
        require("torch", "CASELIGHT_BACKEND=torch")
    return backend


def network_on(backend: str, transformer: Transformer) -> Network:
    """Returns the transformer as a function."""
    if backend == "torch":
        from caselight.features.vit_torch import torch_network

        return torch_network(transformer)
    return onnx_network(build_graph(transformer))


def onnx_network(graph: bytes) -> Network:
    has_vnni = "AVX512_ICL" in np.show_config("dicts")["SIMD Extensions"].get("found", ())
    # Without VNNI the quick 8-bit products can overflow. These give the same sums, slower.
    settings = {} if has_vnni else {"session.x64quantprecision": "1"}
    # An image on each core beats all cores on one image.
    session = onnx_session(graph, settings, threads=1)
    return lambda patches: [out[0] for out in session.run(None, {"patches": patches[None]})]


def build_graph(transformer: Transformer) -> bytes:
    from caselight.features.vit_onnx import onnx_graph  # importing onnx takes half a second

    return onnx_graph(transformer)


def _has_gpu() -> bool:
    # Looking for the driver first spares a clinic's computer the import of PyTorch.
    if not (shutil.which("nvidia-smi") and is_installed("torch")):
        return False
    import torch

    return torch.cuda.is_available()
