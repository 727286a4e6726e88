"""Measuring a library's accuracy, and the papers'. The names in `__init__.pyi` load on use."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
