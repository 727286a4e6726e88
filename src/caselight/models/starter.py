"""A predictor that another library made, for this one to begin with."""

from dataclasses import dataclass

from caselight.domain.card import Card
from caselight.domain.hashing import content_hash
from caselight.domain.protocol import Protocol
from caselight.domain.scale import MAIN, Scale
from caselight.models.learnt_scale import LearntScale
from caselight.models.predictor import Predictor

FEWEST_TO_RECALIBRATE = 24
"""With fewer graded patients of its own, a library gives a starter's grades as unchecked."""


@dataclass(frozen=True)
class Starter:
    card: Card
    predictor: Predictor
    """Each of its scales is unchecked, and is a prior with its calibration."""

    @property
    def mark(self) -> str:
        """Returns a fingerprint of its main scale's weights."""
        prior = self.predictor.scales[MAIN].prior
        assert prior
        return content_hash(b"".join(each.tobytes() for each in prior.weights.values()))

    def suits(self, protocol: Protocol) -> bool:
        """Tells whether a library has its main scale, and so presumably its kind of picture."""
        return any(map(self.has_as_main, protocol.scales))

    def has_as_main(self, scale: Scale) -> bool:
        return self.on(scale) is self.predictor.scales[MAIN]

    def on(self, scale: Scale) -> LearntScale | None:
        """Returns what it knows of this very scale. A grade is never converted from another."""
        for learnt in self.predictor.scales.values():
            theirs = learnt.scale
            if (theirs.name or theirs.key) == (scale.name or scale.key) and learnt.holds_for(scale):
                return learnt
        return None
