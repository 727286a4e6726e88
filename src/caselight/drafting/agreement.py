"""Expected agreement: how well a text would match a report that is not yet written.

Likely reports stand in for it, each with a weight. A text is compared with all of them at once,
in three ways: common n-grams (as BLEU), rare n-grams (as CIDEr) and word order (as ROUGE-L).
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from caselight.text.words import runs

ORDERS = 4
_RECALL = 1.44
"""How much more a missing word costs than a needless one, as in ROUGE-L."""
_SPREAD = 8.0
"""The width, in words, of the penalty on rare n-grams in a report of another length."""
# The weights of the three ways, and a lean towards longer texts, were chosen on held-out patients.
_RARE = 4.0
_COMMON = 2.0
_LONGER = 1.1
_IN_ORDER = 0.75
"""The share of the words that two reports have in common which stand in the same order."""
_MOST_REPEATS = 4
Scores = NDArray[np.float64]


def grams(said: Sequence[str]) -> list[str]:
    """Returns a text's n-grams. A second "the" is "the#2", which only a second one matches."""
    counts = Counter(runs(said, ORDERS))
    repeats = [
        f"{gram}#{n}" for gram, count in counts.items() if count > 1 for n in range(2, count + 1)
    ]
    return [*counts, *repeats]


class SharedGrams:
    """The n-grams that several patients share, by number. The last number stands for any other."""

    def __init__(self, rarities: Mapping[str, float]) -> None:
        """`rarities` go from 0, for what every report has, to 1."""
        self._numbers = {gram: number for number, gram in enumerate(rarities)}
        self.rarities = np.array([*rarities.values(), 1.0], np.float32)
        self.in_report = lru_cache(maxsize=20_000)(self._in_report)

    def numbers(self, grams: Sequence[str]) -> NDArray[np.intp]:
        return np.array([self._numbers.get(gram, len(self._numbers)) for gram in grams], np.intp)

    def _in_report(self, report: str) -> NDArray[np.intp]:
        return self.numbers(grams(report.split()))


class Expectation:
    """Likely reports with their weights, against which a text's agreement is scored."""

    def __init__(self, texts: Sequence[str], weights: ArrayLike, shared: SharedGrams) -> None:
        """`weights` sum to 1. Each text is a report's words with spaces between them."""
        distinct, which = np.unique(texts, return_inverse=True)
        self._weights, self._shared = np.bincount(which, weights), shared
        reports = [text.split() for text in distinct.tolist()]
        self._lengths = np.array([len(report) for report in reports])
        self.usual_length = float(self._weights @ self._lengths)
        held = [shared.in_report(text) for text in distinct.tolist()]
        self._norms = np.array([shared.rarities[own].sum() for own in held])
        known, rows = np.unique(np.concatenate(held), return_inverse=True)
        self._rows = np.full(len(shared.rarities), -1)
        self._rows[known] = np.arange(len(known))
        self._rows[-1] = -1
        self._holds = np.zeros((len(known) + 1, len(reports)), np.float32)
        self._holds[rows, np.repeat(range(len(held)), [len(own) for own in held])] = 1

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
        has, length = np.ones((1, len(own)), np.float32), np.array([len(said)])
        return float(self._scorer(own)(has, length, self._common_subsequences(said))[0])

    def of_parts(self, parts: Sequence[Sequence[str]]) -> Callable[[NDArray[np.bool_]], Scores]:
        """Returns a rough `agreement` for many texts at once, each given as the parts that it has.

        It knows no n-grams across two parts, and guesses word order from the words in common.
        """
        counts = [Counter(runs(part, ORDERS)) for part in parts]
        plain = list(dict.fromkeys(gram for own in counts for gram in own))
        columns = {gram: column for column, gram in enumerate(plain)}
        table = np.zeros((len(parts), len(plain)), np.float32)
        for row, own in enumerate(counts):
            table[row, [columns[gram] for gram in own]] = list(own.values())
        repeats = [(g, n) for g in plain if " " not in g for n in range(2, _MOST_REPEATS + 1)]
        every = [*plain, *(f"{gram}#{n}" for gram, n in repeats)]
        table = table[:, [*range(len(plain)), *(columns[gram] for gram, _ in repeats)]]
        needed = np.array([1] * len(plain) + [n for _, n in repeats], np.float32)
        single = np.flatnonzero([" " not in gram for gram in every])
        in_reports = self._holds[self._rows[self._shared.numbers(every)[single]]]
        lengths, score = np.array([len(part) for part in parts]), self._scorer(every)

        def roughly(chosen: NDArray[np.bool_]) -> Scores:
            has = (chosen.astype(np.float32) @ table >= needed).astype(np.float32)
            return score(
                has, np.maximum(chosen @ lengths, 1), _IN_ORDER * has[:, single] @ in_reports
            )

        return roughly

    def _scorer(self, own: list[str]) -> Callable[..., Scores]:
        """Returns a function of which of these n-grams each text has, its length and its order."""
        numbers = self._shared.numbers(own)
        holds, rarities = self._holds[self._rows[numbers]], self._shared.rarities[numbers]
        orders = np.eye(ORDERS)[[gram.count(" ") for gram in own]]
        expected = (orders * (holds @ self._weights)[:, None]).astype(np.float32)
        rare = holds * rarities[:, None]

        def score(has: NDArray[np.float32], lengths: NDArray[np.int64], in_order: Scores) -> Scores:
            length = lengths[:, None]
            precisions = (has @ expected + 0.01) / np.maximum(length - np.arange(ORDERS), 1)
            means = np.cumprod(precisions, axis=1) ** (1 / np.arange(1, ORDERS + 1))
            common = means.mean(axis=1) * np.exp(
                np.minimum(0, 1 - _LONGER * self.usual_length / lengths)
            )
            cosines = has @ rare / np.sqrt((has @ rarities)[:, None] * self._norms + 1e-9)
            cosines *= np.exp(-0.5 * ((length - self._lengths) / _SPREAD) ** 2)
            ordered = (1 + _RECALL) * in_order / (length + _RECALL * self._lengths)
            return np.asarray(_COMMON * common + (_RARE * cosines + ordered) @ self._weights)

        return score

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
