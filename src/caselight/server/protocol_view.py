"""What the reading page needs of a library's protocol."""

from dataclasses import dataclass

from caselight.assessment.outcome import usual_days
from caselight.domain.protocol import Protocol
from caselight.domain.record import Eye
from caselight.domain.scale import Scale


@dataclass(frozen=True)
class ScaleView:
    key: str
    title: str | None
    grades: tuple[str, ...]
    ordered: bool
    healthy: list[str]
    definitions: dict[str, str]


@dataclass(frozen=True)
class OutcomeChoice:
    action: str
    title: str
    routine: bool
    referral: bool
    within_days: int | None
    """The interval that it has unless the doctor gives another."""


@dataclass(frozen=True)
class ProtocolView:
    scales: list[ScaleView]
    """The main scale first."""
    organs: dict[str, str]
    """The title of each, by its name. A library of eyes has none."""
    eyes: dict[str, str]
    outcomes: list[OutcomeChoice]
    """The least urgent first."""
    findings: list[str]
    """All that the protocol's terms name, for completing keywords."""


def view_protocol(protocol: Protocol) -> ProtocolView:
    eyes = () if protocol.paired is False else (Eye.RIGHT, Eye.LEFT)
    return ProtocolView(
        scales=[_scale_view(scale) for scale in protocol.scales],
        organs={organ: protocol.site(organ).title for organ in protocol.organs},
        eyes={eye.value: protocol.site(eye.value).title for eye in eyes},
        outcomes=[
            OutcomeChoice(o.name, o.title, o.routine, o.referral, usual_days(o.name, protocol))
            for o in protocol.outcomes
        ],
        findings=list(protocol.terms.findings),
    )


def _scale_view(scale: Scale) -> ScaleView:
    healthy = [grade for grade in scale.grades if grade in scale.healthy]
    definitions = dict(scale.definitions)
    return ScaleView(scale.key, scale.title, scale.grades, scale.ordered, healthy, definitions)
