"""Places in a picture, in fractions of its upright frame from the top left corner."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from numbers import Real
from typing import NamedTuple, Self

from caselight.domain.errors import InvalidValueError


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def checked(cls, given: Iterable[float]) -> Self:
        """Returns a box that a user gave, or says what is wrong with it."""
        edges = list(given) if isinstance(given, Iterable) else []
        if len(edges) != 4 or not all(isinstance(edge, Real) for edge in edges):
            raise InvalidValueError("A region is four numbers: left, top, right and bottom.")
        if not all(0 <= edge <= 1 for edge in edges):
            raise InvalidValueError(
                "A region's edges are fractions of the picture's width and height, from 0 to 1."
            )
        box = cls(*map(float, edges))
        if box.width <= 0 or box.height <= 0:
            raise InvalidValueError(
                "The region is empty: left must be less than right, and top less than bottom."
            )
        return box

    @classmethod
    def around(cls, x: float, y: float, width: float, height: float) -> Self:
        return cls(x - width / 2, y - height / 2, x + width / 2, y + height / 2)

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def centre(self) -> tuple[float, float]:
        return (self.left + self.right) / 2, (self.top + self.bottom) / 2

    def clipped(self) -> "Box":
        return Box(*(min(max(edge, 0.0), 1.0) for edge in self))

    def within(self, part: "Box") -> "Box":
        """Returns it in fractions of a part of the frame."""
        return Box(*((e - part[n % 2]) / part._size[n % 2] for n, e in enumerate(self)))

    def out_of(self, part: "Box") -> "Box":
        """Undoes `within`."""
        return Box(*(part[n % 2] + e * part._size[n % 2] for n, e in enumerate(self)))

    @property
    def _size(self) -> tuple[float, float]:
        return self.width, self.height


@dataclass(frozen=True)
class Spot:
    """A place that speaks for a grade or a finding."""

    x: float
    y: float
    radius: float
    """In fractions of the frame's width."""
    weight: float
    """About how much it adds to the log odds."""


@dataclass(frozen=True)
class Sighting:
    """Where a model sees a grade or a finding in one picture."""

    name: str
    probability: float
    """For a grade of disease on an ordered scale, that of it or a worse one."""
    caption: str
    """What the spots are, or why there are none."""
    spots: list[Spot] = field(default_factory=list)
    """The hottest first."""


@dataclass(frozen=True)
class SimilarRegion:
    """The place in another patient's case that is most like a marked region."""

    case: int
    grade: str | None
    box: Box
    similarity: float
    """A cosine, so at most 1."""


@dataclass(frozen=True)
class SimilarRegions:
    matches: list[SimilarRegion]
    """The most alike first."""
    waiting: int
    """Cases that were not searched, since their features are not computed yet."""
