"""What a training is asked for, and what it tells of itself."""

from dataclasses import dataclass
from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

from caselight.domain.quality import QualitySummary

LEAST_SENSITIVITY, MOST_SENSITIVITY = 0.5, 0.999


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
    """The share of the sites that need referral which are to get one."""


class Validation(TypedDict):
    metric: str
    score: float
    cases: int


class GradingSummary(TypedDict):
    chosen: str
    why: str
    candidates: dict[str, float]
    validation: Validation
    image_helpers: NotRequired[list[str]]
    """What is blended with the grader's opinion of an image."""
    site_helpers: NotRequired[list[str]]
    """What is blended with a site's worst image."""


class ReferralSummary(TypedDict):
    """The figures are of held-out sites. Without a `threshold`, `why` says what it takes."""

    wanted: float
    sites: int
    referable: int
    threshold: float | None
    image_threshold: NotRequired[float]
    sensitivity: NotRequired[float]
    specificity: NotRequired[float]
    why: NotRequired[str]


class TellingSummary(TypedDict):
    """How often the eye or organ was told from a held-out picture."""

    of: Literal["eye", "organ"]
    cases: int
    told: int
    wrong: int


class FindingSummary(TypedDict):
    patients: int
    """Those who have it."""
    auc: float | None
    """On held-out patients."""


class Growth(TypedDict):
    """The main scale's held-out score when half of the graded patients teach, and when all do."""

    patients: int
    with_half: float
    with_all: float
    advice: str


class TrainingSummary(TypedDict):
    """What `train --json` prints. It is for people: what steers the program is in the manifest."""

    options: dict[str, str | int | float]
    cases: int
    features: dict[str, str]
    grading: GradingSummary | None
    other_scales: NotRequired[dict[str, GradingSummary]]
    referral: NotRequired[ReferralSummary]
    site: NotRequired[TellingSummary]
    findings: NotRequired[dict[str, FindingSummary]]
    starter: NotRequired[list[str]]
    """The lines of its card."""
    unchecked: NotRequired[list[str]]
    """The scales that are the starter's, as they came."""
    growth: NotRequired[Growth]
    grade_next: NotRequired[list[int]]
    """Ungraded cases, the most useful patient's first."""
    quality: NotRequired[QualitySummary]
    drafting: dict[str, Any]
    network: NotRequired[Literal["tuned", "kept"]]
    notes: list[str]
    left_out: list[int]
    """The cases whose images are damaged."""
