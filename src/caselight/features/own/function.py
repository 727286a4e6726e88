"""A Python function as features.

Its code cannot be stored. A library keeps what it gives for a few drawn pictures, and knows it
again by that when it is handed over in a later run.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from threading import Lock
from typing import Any, Self

import numpy as np
from PIL import Image
from safetensors.numpy import load, save

from caselight.domain.errors import CaselightError, NotHandedError
from caselight.features.base import Extractor
from caselight.features.unknown import Floats, UnknownExtractor, checked
from caselight.features.weights import Weights, kept_weights, new_weights

Function = Callable[[Image.Image], Any]

PREFIX = "python:"
"""Begins a function's name, and the key of its cached features."""
_SIDE = 512
_TOLERANCE = 0.01  # room for another processor's rounding
_calling = Lock()  # a user's function need not be thread-safe


class FunctionFeatures(UnknownExtractor):
    side = _SIDE
    weights: Weights
    """What the function gives for the drawn pictures."""

    def __init__(self, function: Function, weights: Weights, crop: bool) -> None:
        self._function, self.weights, self.crop = function, weights, crop
        self.name = PREFIX + weights.name
        self.key = f"{self.name}-1-{'field' if crop else 'frame'}"
        self.length = load(weights.read())["vectors"].shape[1]

    @classmethod
    def of(cls, function: Function, crop: bool) -> Self:
        if not callable(function):
            raise CaselightError(
                "Features are a name, a file, or a function from a picture to a vector, not a "
                f"{type(function).__name__}."
            )
        first, second = _samples(function), _samples(function)
        if _gap(first, second) > _TOLERANCE:
            raise CaselightError(
                f"{_label(function)} gives other numbers each time for the same picture. Turn off "
                "what is random in it: call a PyTorch network's eval(), and use no augmentation."
            )
        weights = new_weights(_label(function), ".safetensors", save({"vectors": first}))
        return cls(function, weights, crop)

    @classmethod
    def named(
        cls, name: str, crop: bool, weights_folder: Path | None, handed: Sequence[Function]
    ) -> Self:
        """Finds the function that gives the kept numbers: of equals, the latest of that name."""
        weights = kept_weights(f"{name.removeprefix(PREFIX)}.safetensors", weights_folder)
        label, kept = weights.name.rpartition("-")[0], load(weights.read())["vectors"]
        gaps = ((_gap(kept, _samples(function)), function) for function in reversed(handed))
        if alike := [(gap, function) for gap, function in gaps if gap <= _TOLERANCE]:
            _, function = min(alike, key=lambda each: (_label(each[1]) != label, each[0]))
            return cls(function, weights, crop)
        fault = "those that were handed over give other numbers" if handed else "it is not here"
        raise NotHandedError(
            f"This model's features come from the Python function {label}, and {fault}. Open the "
            f"library in Python with Library(folder, using=[function]), or use another model."
        )

    @property
    def cache_key(self) -> str:
        """Is this very function's, since two may agree on the drawn pictures and on no other."""
        return f"{self.key}-{id(self._function)}"

    def run(self, square: Image.Image) -> tuple[Floats, None]:
        return _vector(self._function, square), None

    def recipe(self) -> Callable[[], Extractor]:
        raise CaselightError("A Python function is not sent to a cluster. Leave out the cluster.")


def is_function_name(name: str) -> bool:
    return name.startswith(PREFIX)


def _label(function: Function) -> str:
    named = getattr(function, "func", function)  # as in a partial
    return str(getattr(named, "__name__", type(named).__name__)).strip("<>")


def _vector(function: Function, square: Image.Image) -> Floats:
    try:
        with _calling:
            given = function(square)
            if hasattr(given, "detach"):
                given = given.detach().float().cpu().numpy()
            numbers = np.array(given)  # a copy, since the function may use its array again
    except Exception as error:
        raise CaselightError(
            f"{_label(function)} failed on a {_SIDE} × {_SIDE} RGB picture from Pillow: "
            f"{type(error).__name__}: {error}"
        ) from error
    if numbers.dtype.kind not in "biuf" or numbers.squeeze().ndim > 1:
        what = f"the shape {numbers.shape}" if numbers.ndim > 1 else type(given).__name__
        raise CaselightError(f"{_label(function)} must give one vector of numbers, not {what}.")
    return checked(numbers.astype(np.float32).ravel(), _label(function))


def _samples(function: Function) -> Floats:
    vectors = [_vector(function, _drawn(number)) for number in range(4)]
    if len(lengths := sorted({len(vector) for vector in vectors})) > 1:
        raise CaselightError(
            f"{_label(function)} gave {lengths[0]} numbers for one picture and {lengths[-1]} for "
            "another. It must give as many for each."
        )
    return np.stack(vectors)


def _drawn(number: int) -> Image.Image:
    """Returns a textured disc. Stored models rest on these, so they must never change."""
    y, x = np.mgrid[:_SIDE, :_SIDE]
    colour = ((190, 90, 40), (110, 45, 25), (140, 140, 140), (170, 150, 190))[number]
    grain = (x * x * (3 + number) + y * y * 5 + x * y * (1 + 2 * number)) // 97 % 41
    bands = abs((x * (1 + number) + y * (4 - number)) // 3 % 120 - 60)
    inside = (2 * x + 1 - _SIDE) ** 2 + (2 * y + 1 - _SIDE) ** 2 < _SIDE**2
    shade = (70 + grain + bands) * inside
    return Image.fromarray((shade[..., None] * colour // 130).astype(np.uint8))


def _gap(kept: Floats, found: Floats) -> float:
    """Returns the greatest change of a feature, against its own size and the usual one."""
    if kept.shape != found.shape:
        return np.inf
    sizes = np.abs(kept).max(axis=0)
    usual = np.median(sizes[sizes > 0]) if sizes.any() else 1e-6
    return float((np.abs(found - kept) / (sizes + usual / 2)).max())
