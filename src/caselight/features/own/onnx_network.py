"""A user's ONNX network as features. Its input and output say how it is fed and pooled."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NoReturn, Self

import numpy as np
from PIL import Image

from caselight.domain.errors import CaselightError
from caselight.features.base import Extractor
from caselight.features.own.network_file import (
    IMAGENET_MEAN,
    IMAGENET_STD,
    LEAST_SIZE,
    MOST_SIZE,
    NetworkFile,
)
from caselight.features.own.onnx_file import checked_session, read_onnx
from caselight.features.unknown import Floats, UnknownExtractor, checked
from caselight.features.weights import Weights

_TYPES = {
    "tensor(float)": np.float32,
    "tensor(float16)": np.float16,
    "tensor(double)": np.float64,
    "tensor(uint8)": np.uint8,
}


class OnnxNetwork(UnknownExtractor):
    weights: Weights

    def __init__(self, file: NetworkFile, weights: Weights, crop: bool) -> None:
        self._file, self.weights, self.crop = file, weights, crop
        self._session = checked_session(weights.read(), file.path.name)
        self._take_input()
        self._output = self._chosen_output()
        self.name = replace(file, size=self.side).recorded(weights)
        self.key = f"{self.name}-1-{'field' if crop else 'frame'}"
        trial = Image.radial_gradient("L").convert("RGB").resize((self.side, self.side))
        self.length = len(checked(self.run(trial)[0], file.path.name))

    @classmethod
    def open(cls, file: NetworkFile, kept: Weights | None, crop: bool) -> Self:
        return cls(file, kept or read_onnx(file.path), crop)

    def run(self, square: Image.Image) -> tuple[Floats, Floats | None]:
        pixels: Any = np.atleast_3d(np.asarray(square.convert("L") if self._is_grey else square))
        if self._type is not np.uint8:
            mean, std = self._file.mean or IMAGENET_MEAN, self._file.std or IMAGENET_STD
            pixels = (pixels / 255 - mean) / std
            pixels = pixels.mean(axis=2, keepdims=True) if self._is_grey else pixels
        batch = (pixels if self._channels_last else pixels.transpose(2, 0, 1))[None]
        try:
            fed = {self._input: np.ascontiguousarray(batch, self._type)}
            [given] = self._session.run([self._output], fed)
        except Exception as error:  # ONNX Runtime's errors share no other base
            self._refuse(f"fails on a picture of {self.side} pixels: {error}")
        return self._pooled(given)

    def recipe(self) -> Callable[[], Extractor]:
        weights = replace(self.weights, content=self.weights.read())
        return partial(OnnxNetwork, self._file, weights, self.crop)

    def _take_input(self) -> None:
        if len(inputs := self._session.get_inputs()) != 1:
            names = ", ".join(each.name for each in inputs)
            self._refuse(f"has {len(inputs)} inputs ({names}). It must take one picture alone.")
        [taken] = inputs
        sizes = [size if isinstance(size, int) and size > 0 else None for size in taken.shape]
        if (
            taken.type not in _TYPES
            or len(sizes) != 4
            or sizes[0] not in (1, None)
            or not {1, 3} & {sizes[1], sizes[3]}
        ):
            self._refuse(
                f"takes a {taken.type} of the shape {taken.shape}. It must take one picture, as "
                "floats or bytes: [1, 3, side, side] or [1, side, side, 3], or the same in grey."
            )
        self._input, self._type = taken.name, _TYPES[taken.type]
        self._channels_last = sizes[1] not in (1, 3)
        self._is_grey = sizes.pop(3 if self._channels_last else 1) == 1
        if self._type is np.uint8 and (self._file.mean or self._file.std):
            self._refuse("takes bytes from 0 to 255, so mean and std do not apply.")
        self.side = self._side({size for size in sizes[1:] if size})

    def _side(self, fixed: set[int]) -> int:
        if not (sides := fixed | ({self._file.size} if self._file.size else set())):
            self._refuse(f"takes pictures of any size. Give one: {self._file.path.name},size=224.")
        if len(fixed) > 1 or not LEAST_SIZE <= max(sides) <= MOST_SIZE:
            self._refuse(f"must take a square picture of {LEAST_SIZE} to {MOST_SIZE} pixels.")
        if len(sides) > 1:
            self._refuse(f"takes only pictures of {max(fixed)} pixels. Leave out size.")
        return max(sides)

    def _chosen_output(self) -> str:
        outputs = {each.name: each.shape for each in self._session.get_outputs()}
        chosen = self._file.output or (next(iter(outputs)) if len(outputs) == 1 else "")
        if chosen not in outputs:
            listed = "; ".join(f"{name} {shape}" for name, shape in outputs.items())
            self._refuse(f"has these outputs: {listed}. Name the features' with output=NAME.")
        return chosen

    def _pooled(self, given: Any) -> tuple[Floats, Floats | None]:
        """Returns the vector and the map, from a vector, a row of tokens or a map."""
        is_numbers = isinstance(given, np.ndarray) and given.dtype.kind == "f" and given.size
        if not (is_numbers and 1 <= given.ndim <= 4 and (given.ndim == 1 or len(given) == 1)):
            what = f"{given.dtype} {list(given.shape)}" if hasattr(given, "shape") else "a list"
            self._refuse(
                f"gives {what}. Features are floats: a vector [1, n], tokens [1, count, n], or a "
                "map that is laid out as the picture is."
            )
        values, pool = given.astype(np.float32), self._file.pool
        if values.squeeze().ndim <= 1:
            if pool:
                self._refuse("gives a vector, which is pooled already. Leave out pool.")
            return values.ravel(), None
        if values.ndim == 4:
            cells = values[0] if self._channels_last else values[0].transpose(1, 2, 0)
            pools, pool = ["avg", "max"], pool or "avg"
        else:
            side = math.isqrt(values.shape[1])
            cells = values[0, -side * side :].reshape(side, side, -1)
            pools = ["token"] * (values.shape[1] > side * side) + ["avg", "max"]
        if pool not in pools:
            choices = " or ".join(f"pool={each}" for each in pools)
            self._refuse(f"gives {list(values.shape)}, which must be pooled. Give {choices}.")
        if pool == "token":
            return values[0, 0], cells
        return cells.mean(axis=(0, 1)) if pool == "avg" else cells.max(axis=(0, 1)), cells

    def _refuse(self, fault: str) -> NoReturn:
        raise CaselightError(f"{self._file.path.name} {fault}")
