"""Matplotlib, imported so that it writes nothing under the user's home. Take it from here."""

import os
import tempfile

# The import saves a list of fonts. With Matplotlib's own fonts alone it is quick to make afresh.
with tempfile.TemporaryDirectory() as _scratch:
    _settings = {"MPLCONFIGDIR": _scratch, "MPL_IGNORE_SYSTEM_FONTS": "1"}
    _ours = {} if "MPLCONFIGDIR" in os.environ else _settings
    os.environ.update(_ours)
    try:
        from matplotlib import rc_context
        from matplotlib.axes import Axes
        from matplotlib.figure import Figure
    finally:
        for _name in _ours:
            del os.environ[_name]

__all__ = ["Axes", "Figure", "rc_context"]
