"""What a model makes of one image."""

from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import Any

from caselight.domain.record import Eye

BLANK = "[___]"
"""Stands in a draft for something that only the doctor can fill in. It blocks signing."""


class Status(StrEnum):
    READ = "read"
    OUT_OF_SCOPE = "out_of_scope"
    UNGRADABLE = "ungradable"
    UNREADABLE = "unreadable"


class Ground(StrEnum):
    """What a sentence rests on."""

    RECORD = "record"
    KEYWORD = "keyword"
    GRADE = "grade"
    CASES = "cases"


@dataclass(frozen=True, slots=True)
class Sentence:
    text: str
    ground: Ground
    cases: tuple[int, ...] = ()
    check: bool = False
    """Whether only similar cases support it, so that the doctor must confirm it."""


@dataclass(frozen=True, slots=True)
class Draft:
    text: str
    sentences: tuple[Sentence, ...] = ()
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Prediction:
    """The fields are those of the same names in `Reading`."""

    grade: str
    probabilities: dict[str, float]
    plausible: tuple[str, ...]
    or_worse: dict[str, float]


def runner_up(probabilities: dict[str, float], grade: str | None) -> str | None:
    """Returns the likeliest grade other than the one given."""
    others = (other for other in probabilities if other != grade)
    return max(others, key=probabilities.__getitem__, default=None)


@dataclass(frozen=True, slots=True)
class Neighbour:
    case: int
    source: str
    patient: str | None
    grade: str | None
    distance: float


@dataclass(frozen=True, slots=True)
class Reading:
    """The fields are the keys of `read --json`."""

    source: str
    status: Status
    reason: str | None = None
    patient: str | None = None
    eye: Eye | None = None
    grade: str | None = None
    probabilities: dict[str, float] = field(default_factory=dict)
    plausible: tuple[str, ...] = ()
    or_worse: dict[str, float] = field(default_factory=dict)
    """On an ordered scale, the chance of each grade or a worse one."""
    nearest: tuple[Neighbour, ...] = ()
    runner_up: Neighbour | None = None
    """The nearest case of the second most likely grade."""
    suggested_keywords: tuple[str, ...] = ()
    draft: str | None = None
    sentences: tuple[Sentence, ...] = ()
    warnings: tuple[str, ...] = ()
    model: int | None = None
    visit: int | None = None
    """With `--by-visit`: the same number for one visit's images, and their one draft."""
    visit_draft: str | None = None

    def to_json(self) -> dict[str, Any]:
        return asdict(self)
