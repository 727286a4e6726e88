"""What a model makes of an image, and of a site."""

from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import Any

from caselight.domain.decisions import FindingStatus
from caselight.domain.outcome import Outcome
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
    """Whether the doctor must confirm it: it is borrowed, proposed or not understood."""


@dataclass(frozen=True, slots=True)
class Finding:
    """A finding of the protocol, as a draft has it."""

    name: str
    status: FindingStatus
    ground: Ground
    qualifiers: tuple[str, ...] = ()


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
    unchecked: bool = False


@dataclass(frozen=True)
class SitePrediction:
    """What a model makes of all of a site's usable images together."""

    grades: dict[str, Prediction] = field(default_factory=dict)
    """By scale."""
    refer: bool | None = None
    refer_probability: float | None = None
    finding_probabilities: dict[str, float] = field(default_factory=dict)
    """Each finding that was learnt, the likeliest first."""


@dataclass(frozen=True)
class SiteReading:
    """A site's prediction and draft, each with a fingerprint of what it was made from."""

    evidence: str
    prediction: SitePrediction
    request: str = ""
    draft: Draft | None = None
    """The drafter's part. Without one, the assessment alone gives a plain draft."""
    suggested_keywords: tuple[str, ...] = ()
    warning: str | None = None


@dataclass(frozen=True)
class SiteSummary:
    """A site as `read --by-visit` gives it. Keywords may have changed its grades."""

    name: str | None
    """None for an eye whose side is not known."""
    gradable: bool
    grade: str | None
    grades: dict[str, Prediction]
    refer: bool | None
    refer_probability: float | None
    draft: str | None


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
    grades: dict[str, Prediction] = field(default_factory=dict)
    """By scale, for each that the model has learnt. The fields above are the main scale's."""
    refer: bool | None = None
    refer_probability: float | None = None
    predicted_site: str | None = None
    """The eye or organ that the picture shows, where the model has learnt that and is sure."""
    site: SiteSummary | None = None
    outcome: Outcome | None = None
    findings: tuple[Finding, ...] = ()
    finding_probabilities: dict[str, float] = field(default_factory=dict)
    unchecked: bool = False
    """Whether the grade and referral are a starter's, not yet recalibrated on local patients."""

    @property
    def prediction(self) -> Prediction | None:
        if self.grade is None:
            return None
        return Prediction(
            self.grade, self.probabilities, self.plausible, self.or_worse, self.unchecked
        )

    def to_json(self) -> dict[str, Any]:
        return asdict(self)
