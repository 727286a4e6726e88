"""How a network in a file is written after `--features`: FILE,arch=NAME,size=224,pool=avg."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Self

from caselight.domain.errors import CaselightError
from caselight.features.weights import Weights, hash_in_name, kept_weights

Colours = tuple[float, float, float]
IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
LEAST_SIZE, MOST_SIZE = 16, 2048

_ENDINGS = (".onnx", ".safetensors", ".pth", ".pt", ".pth.tar", ".ckpt", ".bin")
_SETTING = re.compile(r"\s*(\w+)\s*=(.*)", re.DOTALL)
_OF_ONNX = ("size", "pool", "mean", "std", "output")
_OF_A_CHECKPOINT = ("arch", "size", "pool", "mean", "std", "key")


@dataclass(frozen=True)
class NetworkFile:
    """What the user left unsaid is None."""

    path: Path
    arch: str | None = None
    size: int | None = None
    pool: str | None = None
    mean: Colours | None = None
    std: Colours | None = None
    output: str | None = None
    key: str | None = None
    """Which of a checkpoint's networks is meant."""

    @classmethod
    def parse(cls, text: str) -> Self:
        path, given = _split(text)
        file = cls(Path(path))
        if path.startswith("~/"):  # a shell leaves it alone after an equals sign
            file = cls(file.path.expanduser())
        known, settings = _OF_ONNX if file.is_onnx else _OF_A_CHECKPOINT, {}
        for each in given:
            name, _, value = (part.strip() for part in each.partition("="))
            if name not in known or not value or name in settings:
                raise CaselightError(
                    f"Cannot use '{each.strip()}' after {file.path.name}. It takes each of "
                    f"{', '.join(known)} once, written as in {file.path.name},size=224."
                )
            settings[name] = _PARSERS.get(name, _as_written)(name, value)
        return replace(file, **settings)

    @property
    def is_onnx(self) -> bool:
        return self.path.suffix.lower() == ".onnx"

    def kept_in(self, weights_folder: Path | None) -> Weights | None:
        """Returns the library's own copy if that is what is named, and None for a user's file."""
        if hash_in_name(name := str(self.path)) and (
            not self.path.is_file() or (weights_folder and (weights_folder / name).is_file())
        ):
            return kept_weights(name, weights_folder)
        if not self.path.is_file():
            raise CaselightError(f"There is no file {self.path}. Check the name.")
        return None

    def recorded(self, weights: Weights) -> str:
        """Returns the text that names the library's copy, with the same settings."""
        written = [weights.file]
        for name in (each.name for each in fields(self) if each.name not in ("path", "key")):
            if (value := getattr(self, name)) is not None:
                parts = value if isinstance(value, tuple) else [value]
                written.append(f"{name}={'/'.join(map(str, parts))}")
        return ",".join(written)


def names_a_file(text: str) -> bool:
    return _split(text)[0].lower().endswith(_ENDINGS)


def _split(text: str) -> tuple[str, list[str]]:
    """Returns the path, which may hold commas itself, and what follows it."""
    parts = text.split(",")
    for end in range(len(parts), 0, -1):
        path = ",".join(parts[:end]).strip()
        is_setting = end > 1 and _SETTING.fullmatch(parts[end - 1]) and not Path(path).is_file()
        if path.lower().endswith(_ENDINGS) and not is_setting:
            return path, [part for part in parts[end:] if part.strip()]
    return "", []


def _as_written(name: str, value: str) -> str:
    return value


def _size(name: str, value: str) -> int:
    if not (re.fullmatch("[0-9]{1,4}", value) and LEAST_SIZE <= int(value) <= MOST_SIZE):
        raise CaselightError(
            f"Give {name} as the picture's side, from {LEAST_SIZE} to {MOST_SIZE}, not '{value}'."
        )
    return int(value)


def _colours(name: str, value: str) -> Colours:
    try:
        numbers = [float(part) for part in value.split("/")]
        red, green, blue = numbers * 3 if len(numbers) == 1 else numbers
        if all(math.isfinite(each) and (each > 0 or name == "mean") for each in numbers):
            return red, green, blue
    except ValueError:
        pass
    raise CaselightError(
        f"Give {name} as one number{' above 0' * (name == 'std')}, or as three for red, green "
        f"and blue (0.48/0.46/0.41), not '{value}'."
    )


_PARSERS: dict[str, Callable[[str, str], Any]] = {"size": _size, "mean": _colours, "std": _colours}
