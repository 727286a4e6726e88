"""What every feature extractor gives."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from caselight.features.lattice import Lattice
from caselight.features.weights import Weights
from caselight.images.field import crop_to_field

GRID_SIDE = 7
"""A grid has this many regions each way."""
SHARED_DECODED_SIDE = 588
"""The `decoded_side` of all that a default model uses, so that a reading decodes its file once."""


@dataclass(frozen=True)
class Features:
    """One image's features, in 16 bits so that cached and fresh ones are the same numbers."""

    vector: NDArray[np.float16]
    grid: NDArray[np.float16]
    """The features of each region: (regions, channels)."""
    scope_embedding: NDArray[np.float16]
    """A unit vector that says what kind of picture this is, rather than what is wrong in it."""
    extremes: NDArray[np.float16] = field(default_factory=lambda: np.empty((0, 0), np.float16))
    """Each feature's highest value in each region, and its lowest negated: (regions, channels)."""

    @classmethod
    def of(
        cls, vector: NDArray[np.floating], grid: NDArray[np.floating], scope: NDArray[np.floating]
    ) -> "Features":
        unit = scope / max(float(np.linalg.norm(scope)), 1e-9)
        return cls(vector.astype(np.float16), grid.astype(np.float16), unit.astype(np.float16))

    @classmethod
    def only(cls, vector: ArrayLike) -> "Features":
        """Returns a vector with no grid or scope."""
        return cls.of(np.asarray(vector), np.empty((0, 0)), np.ones(1))


class Omissions(NamedTuple):
    """What the vector would be without each place of a lattice."""

    lattice: Lattice
    vectors: NDArray[np.float32]
    """(places, features)"""


class Extractor(ABC):
    """A thread-safe source of features. It takes one picture, so that no batch can change them."""

    name: str
    key: str
    """What a model records of its features. It changes with the weights, crop or pooling."""
    side: int
    crop: bool
    weights: Weights | None = None
    tells_scope = False
    """Whether its scope embedding is good enough to be preferred for refusing foreign pictures."""
    has_extremes = False
    omitted_side = 8
    """How many regions each way a heat map leaves out in turn. Each may cost a whole pass."""

    @property
    def cache_key(self) -> str:
        """The key of cached features. It also tells apart back ends, whose numbers differ."""
        return self.key

    @property
    def decoded_side(self) -> int:
        """The least side at which a JPEG is decoded, given that its field is less than it all."""
        return max(self.side * 3 // 2, 336)

    @abstractmethod
    def extract(self, picture: Image.Image) -> Features: ...

    def without_each_region(self, picture: Image.Image, side: int) -> NDArray[np.float32]:
        """Returns the vector with each region of a side × side grid left out in turn.

        Its shape is (side², features). An extractor with `omissions` of its own needs none.
        """
        raise NotImplementedError

    def omissions(self, picture: Image.Image) -> Iterator[Omissions]:
        """Gives one or more views of what the vector rests on. A heat map is their mean."""
        side = self.omitted_side
        yield Omissions(Lattice.whole(side), self.without_each_region(picture, side))

    @abstractmethod
    def recipe(self) -> Callable[[], "Extractor"]:
        """Returns a picklable call that builds this extractor from another computer's weights."""

    def editions(self) -> list["Extractor"]:
        """Returns itself, and each earlier way of computing it that stored models may name."""
        return [self]

    def files_to_keep(self) -> dict[str, bytes]:
        """Returns further files, by name, that a library should keep beside the weights."""
        return {}

    def square(self, picture: Image.Image) -> Image.Image:
        if self.crop:
            return crop_to_field(picture, self.side)
        return picture.resize((self.side, self.side), Image.Resampling.BICUBIC, reducing_gap=2.0)


def regions_of(cells: int, side: int) -> NDArray[np.intp]:
    """Returns for each cell of a cells × cells lattice its region in a side × side grid."""
    line = ((np.arange(cells) + 0.5) * side / cells).astype(np.intp)
    return (line[:, None] * side + line).ravel()


def region_means(values: NDArray[np.float32], regions: NDArray[np.intp]) -> NDArray[np.float32]:
    """Returns the mean of (cells, channels) in each region of the grid; zero for an empty one."""
    members = (regions == np.arange(GRID_SIDE**2)[:, None]).astype(np.float32)
    means: NDArray[np.float32] = members @ values / np.maximum(members.sum(1, keepdims=True), 1)
    return means
