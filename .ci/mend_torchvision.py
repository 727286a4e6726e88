"""Lets timm be imported in a test environment that has PyPI's torchvision beside a CPU PyTorch.

That torchvision's compiled operators need CUDA, and its import fails on registering their shapes.
timm calls none of them. PyTorch's own index has a matching torchvision, which is left alone.
"""

from importlib.util import find_spec
from pathlib import Path

try:
    import torchvision  # noqa: F401
except RuntimeError as error:
    if "operator torchvision::" not in str(error):
        raise
    Path(find_spec("torchvision").origin).with_name("_meta_registrations.py").write_text("")
