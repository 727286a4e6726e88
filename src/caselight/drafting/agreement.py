"""Expected agreement: how well a text would match a report that is not yet written.

The report is known only by each n-gram's chance of being in it, and by its likely length.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from caselight.text.words import runs, words

ORDERS = 4
RECALL = 2.0
"""How much more a missing word costs than a needless one."""
LONG_GRAMS = 1.0


def grams(said: list[str]) -> list[str]:
    """A text's n-grams. A second "the" is "the#2", so that only a second one can match it."""
    counts = Counter(runs(said, ORDERS))
    repeats = [f"{gram}#{n}" for gram, count in counts.items() for n in range(2, count + 1)]
    return [*counts, *repeats]


@dataclass(frozen=True)
class Expectation:
    chances: Mapping[str, float]
    length: float

    @classmethod
    def of(cls, texts: Sequence[str]) -> Self:
        """From texts that are equally likely."""
        said = [words(text) for text in texts]
        counts = Counter(gram for text in said for gram in grams(text))
        chances = {gram: count / len(texts) for gram, count in counts.items()}
        return cls(chances, sum(map(len, said)) / len(texts))

    def mixed(self, other: "Expectation") -> "Expectation":
        every = sorted({*self.chances, *other.chances})
        chances = {g: (self.chances.get(g, 0) + other.chances.get(g, 0)) / 2 for g in every}
        return Expectation(chances, (self.length + other.length) / 2)

    def matches(self, held: Iterable[str]) -> float:
        return sum(self.chances.get(gram, 0.0) for gram in held)

    def agreement(self, said: list[str]) -> float:
        """The F-measure of n-grams, with the expected matches in place of the true ones."""
        matches = self.matches(grams(said)) / ORDERS
        return (1 + RECALL) * matches / (len(said) + RECALL * self.length + 1e-9)
