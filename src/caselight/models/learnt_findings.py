"""What a model has learnt of findings: how likely an image is to show each."""

from dataclasses import dataclass
from typing import Self

from caselight.domain.odds import expit
from caselight.domain.state import State
from caselight.domain.terms import Terms
from caselight.grading.linear import Linear, Vectors


@dataclass(frozen=True)
class LearntFindings:
    names: list[str]
    log_odds: Linear

    def predict(self, vectors: Vectors, terms: Terms) -> dict[str, float]:
        """Returns the probabilities for one image, the likeliest first."""
        found = expit(self.log_odds.of(vectors)[0]).round(4).tolist()
        chances = dict(zip(self.names, found, strict=True))
        for name in self.names:  # a finding is at least as likely as any kind of it
            for wider in chances.keys() & terms.lineage(name):
                chances[wider] = max(chances[wider], chances[name])
        return dict(sorted(chances.items(), key=lambda pair: -pair[1]))

    def only(self, names: list[str]) -> "LearntFindings":
        return LearntFindings(names, self.log_odds.rearranged(self.names, names))

    def beside(self, other: "LearntFindings") -> "LearntFindings":
        """Returns these, and those of the other's that these lack."""
        theirs = other.only([name for name in other.names if name not in self.names])
        if not theirs.names:
            return self
        names = sorted(self.names + theirs.names)
        return LearntFindings(names, self.only(names).log_odds.plus(theirs.only(names).log_odds))

    def state(self) -> State:
        return State.of(about=State({"names": self.names}), log_odds=self.log_odds.state())

    @classmethod
    def from_state(cls, state: State) -> Self:
        names = state.part("about").metadata["names"]
        return cls(names, Linear.from_state(state.part("log_odds")))
