"""The optional parts of an install, and the line that installs each."""

from importlib.util import find_spec
from typing import Literal

from caselight.domain.errors import CaselightError

Extra = Literal["torch", "video", "ray"]

_MODULES: dict[Extra, tuple[str, ...]] = {
    "torch": ("torch", "timm"),
    "video": ("av",),
    "ray": ("ray",),
}
_CPU_WHEELS = "https://download.pytorch.org/whl/cpu"


def is_installed(extra: Extra) -> bool:
    return all(map(find_spec, _MODULES[extra]))


def install_line(extra: Extra) -> str:
    # PyPI's own PyTorch for Linux is the CUDA build, which is five times the rest of the install.
    source = f" --extra-index-url {_CPU_WHEELS}" if extra == "torch" else ""
    return f"In caselight's folder, run: pip install '.[{extra}]'{source}"


def require(extra: Extra, purpose: str) -> None:
    if not is_installed(extra):
        raise CaselightError(f"{purpose} needs the extra '{extra}'. {install_line(extra)}")
