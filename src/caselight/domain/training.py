"""What a training is asked for, and what it tells of itself."""

from dataclasses import dataclass
from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict


@dataclass(frozen=True)
class TrainOptions:
    """The options of `caselight train`."""

    grader: str = "auto"
    features: str = "auto"
    distance: str = "euclidean"
    drafter: str = "auto"
    drafter_features: str = "auto"
    fusion: str = "lstm"
    seed: int = 0
    sensitivity: float = 0.9


class Validation(TypedDict):
    metric: str
    score: float
    cases: int


class GradingSummary(TypedDict):
    chosen: str
    why: str
    candidates: dict[str, float]
    validation: Validation


class TrainingSummary(TypedDict):
    """What `train --json` prints. It is for people: what steers the program is in the manifest."""

    options: dict[str, str | int]
    cases: int
    features: dict[str, str]
    grading: GradingSummary | None
    drafting: dict[str, Any]
    network: NotRequired[Literal["tuned", "kept"]]
    notes: list[str]
    left_out: list[int]
    """The cases whose images are damaged."""
