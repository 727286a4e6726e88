"""Whether to refer, from the probabilities of the grades and the protocol's rules."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import prod
from typing import Self

from caselight.domain.protocol import Condition, Protocol
from caselight.domain.reading import Prediction, SitePrediction
from caselight.domain.state import State
from caselight.grading.threshold import Threshold


@dataclass(frozen=True)
class Referral:
    conditions: list[Condition]
    """What called for a referral when the thresholds were set."""
    of_images: Threshold
    of_sites: Threshold

    def state(self) -> State:
        return State.of(
            rules=State({"conditions": self.conditions}),
            images=self.of_images.state(),
            sites=self.of_sites.state(),
        )

    @classmethod
    def from_state(cls, state: State) -> Self:
        thresholds = (Threshold.from_state(state.part(name)) for name in ("images", "sites"))
        return cls(state.part("rules").metadata["conditions"], *thresholds)


def risk_of(grades: Mapping[str, Prediction], protocol: Protocol) -> float | None:
    """Returns the chance that a condition is met, as if the scales were independent.

    `Threshold` corrects for their not being so. None means that no condition has a predicted scale.
    """
    chances = {
        protocol.slot(s): grades[s.key].probabilities for s in protocol.scales if s.key in grades
    }
    met = [
        prod(sum(chances[slot].get(grade, 0.0) for grade in its) for slot, its in condition.items())
        for condition in protocol.referral_conditions
        if condition.keys() <= chances.keys()
    ]
    return min(max(1 - prod(1 - chance for chance in met), 0.0), 1.0) if met else None


def by_grades(grades: Mapping[str, Prediction], protocol: Protocol) -> bool | None:
    return protocol.needs_referral({key: each.grade for key, each in grades.items()})


def decided(
    grades: dict[str, Prediction], protocol: Protocol, threshold: Threshold | None
) -> SitePrediction:
    """Returns the grades with their referral. A threshold only adds to what grades refer."""
    refer, risk = by_grades(grades, protocol), risk_of(grades, protocol)
    if risk is None or threshold is None:
        return SitePrediction(grades, refer, risk and round(risk, 8))
    probability = float(threshold.probabilities([risk])[0])
    return SitePrediction(grades, probability >= threshold.cut or refer, probability)
