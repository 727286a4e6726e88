"""Expected agreement: how well a text would match a report that is not yet written.

Likely reports stand in for it, each with a weight. A text is compared with all of them at once,
in three ways: common n-grams (as BLEU), rare n-grams (as CIDEr) and word order (as ROUGE-L).
"""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from caselight.text.words import runs

ORDERS = 4
_RECALL = 1.44
"""How much more a missing word costs than a needless one, as in ROUGE-L."""
_SPREAD = 8.0
"""The width, in words, of the penalty on rare n-grams in a report of another length."""


def grams(said: Sequence[str]) -> list[str]:
    """Returns a text's n-grams. A second "the" is "the#2", which only a second one matches."""
    counts = Counter(runs(said, ORDERS))
    repeats = [
        f"{gram}#{n}" for gram, count in counts.items() if count > 1 for n in range(2, count + 1)
    ]
    return [*counts, *repeats]


class Expectation:
    """Likely reports with their weights, against which a text's agreement is scored."""

    def __init__(
        self, reports: Sequence[Sequence[str]], weights: ArrayLike, rarities: Mapping[str, float]
    ) -> None:
        """`weights` sum to 1. `rarities` go from 0, for what every report has, to 1 (unlisted)."""
        self._weights = np.asarray(weights, np.float64)
        self._lengths = np.array([len(report) for report in reports])
        self.usual_length = float(self._weights @ self._lengths)
        self._rarities = rarities
        held = [grams(report) for report in reports]
        self._rows = {
            gram: row for row, gram in enumerate(dict.fromkeys(g for h in held for g in h))
        }
        self._holds = np.zeros((len(self._rows) + 1, len(reports)), np.float32)
        for column, own in enumerate(held):
            self._holds[[self._rows[gram] for gram in own], column] = 1
        self._norms = np.array([rarities.get(g, 1.0) for g in self._rows]) @ self._holds[:-1]

        # All the reports' words as the bits of one integer, with an idle bit after each report.
        self._bits: dict[str, int] = {}
        self._starts = np.cumsum([0, *(self._lengths + 1)])
        for start, report in zip(self._starts.tolist(), reports, strict=False):
            for bit, word in enumerate(report, start):
                self._bits[word] = self._bits.get(word, 0) | 1 << bit
        self._all_bits = sum(self._bits.values())

    def agreement(self, said: Sequence[str]) -> float:
        if not said:
            return 0.0
        own = grams(said)
        holds = self._holds[[self._rows.get(gram, -1) for gram in own]]
        in_order = (1 + _RECALL) * self._common_subsequences(said)
        in_order /= len(said) + _RECALL * self._lengths
        each_report = self._rare(own, holds, len(said)) + in_order
        return self._common(own, holds, len(said)) + float(self._weights @ each_report)

    def _common(self, own: list[str], holds: NDArray[np.float32], length: int) -> float:
        matches = np.bincount([gram.count(" ") for gram in own], holds @ self._weights, ORDERS)
        precisions = (matches + 0.01) / np.maximum(length - np.arange(ORDERS), 1)
        means = np.cumprod(precisions) ** (1 / np.arange(1, ORDERS + 1))
        return float(means.mean() * np.exp(min(0.0, 1 - self.usual_length / length)))

    def _rare(self, own: list[str], holds: NDArray[np.float32], length: int) -> NDArray[np.float64]:
        rarities = np.array([self._rarities.get(gram, 1.0) for gram in own], np.float32)
        cosines = rarities @ holds / np.sqrt(rarities.sum() * self._norms + 1e-9)
        return np.asarray(cosines * np.exp(-0.5 * ((length - self._lengths) / _SPREAD) ** 2))

    def _common_subsequences(self, said: Sequence[str]) -> NDArray[np.float64]:
        """Returns the length of the longest common subsequence with each report."""
        # Bit-parallel: this is a row of the usual table, with a 0 wherever it steps up.
        row = self._all_bits
        for word in said:
            matched = row & self._bits.get(word, 0)
            row = ((row + matched) | (row - matched)) & self._all_bits
        steps = (row ^ self._all_bits).to_bytes(int(self._starts[-1]) // 8 + 1, "little")
        bits = np.unpackbits(np.frombuffer(steps, np.uint8), bitorder="little")
        return np.add.reduceat(bits, self._starts[:-1], dtype=np.float64)
