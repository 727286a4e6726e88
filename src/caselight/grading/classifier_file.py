"""A user's scikit-learn classifier as bytes, by skops. It is opened only if all its parts are
scikit-learn's, or come from code that the user has handed to this process."""

import importlib
import sys
import warnings
from typing import Any

from caselight.domain.errors import CaselightError, NotHandedError

SUFFIX = ".skops"
_NO_PART_OF_A_MODEL = ("sklearn.datasets", "sklearn.externals", "sklearn.utils")
_PLAIN_DATA = {
    "builtins.object",
    "collections.OrderedDict",
    "collections.defaultdict",
    "numpy.dtype",
    "sklearn.utils._bunch.Bunch",
}
_handed: set[str] = set()
"""The classes and functions of every classifier that was handed over, and their packages."""


def hand_over(classifier: Any) -> None:
    """Lets this process open stored classifiers that are made of the same code."""
    foreign = _foreign(dumped(classifier))
    packages = {name.partition(".")[0] for name in foreign}
    # Fitting makes further objects of its own package, such as XGBoost's booster.
    _handed.update(foreign, packages - (sys.stdlib_module_names - {"__main__"}) - {"numpy"})


def dumped(classifier: Any) -> bytes:
    from skops.io import dumps

    try:
        return bytes(dumps(classifier))
    except Exception as error:
        raise CaselightError(f"skops cannot store this classifier: {error}") from error


def loaded(content: bytes) -> Any:
    from skops.io import get_untrusted_types, loads

    for name in _foreign(content):
        if not {name, name.partition(".")[0]} & _handed:
            raise NotHandedError(
                f"This model's classifier uses {name}, which is no part of scikit-learn. Open the "
                "library in Python with Library(folder, using=[classifier]), or use another model."
            )
    try:
        # scikit-learn warns of any other version. Whether it matters is checked on the scores.
        with warnings.catch_warnings(action="ignore"):
            return loads(content, trusted=get_untrusted_types(data=content))
    except Exception as error:
        raise CaselightError(
            f"The stored classifier cannot be opened ({error}). Each of its functions and classes "
            "must stand at the top level of a module, so none can be a lambda."
        ) from error


def _foreign(content: bytes) -> list[str]:
    from skops.io import get_untrusted_types

    names = get_untrusted_types(data=content)
    return [name for name in names if name not in _PLAIN_DATA and not _is_scikit_learns(name)]


def _is_scikit_learns(name: str) -> bool:
    """Goes by where it is defined, since scikit-learn's modules also hold what they import."""
    module, _, attribute = name.rpartition(".")
    if not module.startswith("sklearn.") or module.startswith(_NO_PART_OF_A_MODEL):
        return False
    try:
        return bool(getattr(importlib.import_module(module), attribute).__module__ == module)
    except (ImportError, AttributeError):
        return False
