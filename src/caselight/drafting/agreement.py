"""Expected agreement: how well a text would match a report that is not yet written.

Likely reports stand in for it, each with a weight. A text is compared with all of them at once,
in three ways: common n-grams (as BLEU), rare n-grams (as CIDEr) and word order (as ROUGE-L).
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import chain, count, repeat

import numpy as np
from numpy.typing import ArrayLike, NDArray

from caselight.drafting.incidence import Numbers
from caselight.drafting.similarity import Floats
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
    repeats = [f"{gram}#{n + 1}" for gram, its in counts.items() if its > 1 for n in range(1, its)]
    return [*counts, *repeats]


class SharedGrams:
    """The n-grams that several patients share, by number. The last number stands for any other."""

    def __init__(self, rarities: Mapping[str, float]) -> None:
        """`rarities` go from 0, for what every report has, to 1."""
        self._numbers = dict(zip(rarities, count(), strict=False))
        self.other = len(rarities)
        self.rarities = np.array([*rarities.values(), 1.0], np.float32)
        self.in_report = lru_cache(maxsize=10_000)(self._in_report)

    def numbers(self, grams: Iterable[str]) -> Numbers:
        return np.fromiter(map(self._numbers.get, grams, repeat(self.other)), np.intp)

    def _in_report(self, report: str) -> tuple[Numbers, Numbers]:
        """Returns its words, with one more that matches nothing, and its n-grams."""
        said = report.split()
        return self.numbers([*said, ""]), self.numbers(grams(said))


class Expectation:
    """Likely reports with their weights, against which a text's agreement is scored."""

    def __init__(self, texts: Sequence[str], weights: ArrayLike, shared: SharedGrams) -> None:
        """`weights` sum to 1. Each text is a report's words with spaces between them."""
        distinct = dict(zip(dict.fromkeys(texts), count(), strict=False))
        self._weights = np.bincount([distinct[text] for text in texts], weights)
        self._shared = shared
        said, held = zip(*map(shared.in_report, distinct), strict=True)
        self._lengths = np.array([len(own) - 1 for own in said])
        self.usual_length = float(self._weights @ self._lengths)

        numbers, reports = np.concatenate(held), np.repeat(range(len(held)), [*map(len, held)])
        self._norms = np.bincount(reports, shared.rarities[numbers], len(held))
        is_known = np.bincount(numbers, minlength=shared.other + 1) > 0
        # Row 0 is that of every n-gram that none of these reports is known to have.
        self._rows = np.cumsum(is_known) * is_known
        self._rows[shared.other] = 0
        self._holds = np.zeros((is_known.sum() + 1, len(held)), bool)
        self._holds[self._rows[numbers], reports] = True
        self._holds[0] = False

        # All the reports' words as the bits of one integer, with an idle bit after each report.
        self._words, self._starts = np.concatenate(said), np.cumsum([0, *(self._lengths + 1)])
        is_word = np.ones(len(self._words), bool)
        is_word[self._starts[1:] - 1] = False
        self._all_bits, self._bits = _as_bits(is_word), {shared.other: 0}

    def agreements(self, texts: Sequence[Sequence[str]]) -> Scores:
        """Returns the agreement of each text, which is given as its words."""
        owns = [grams(said) for said in texts]
        columns = dict(zip(dict.fromkeys(chain(*owns)), count(), strict=False))
        has = np.zeros((len(texts), len(columns)))
        for row, own in enumerate(owns):
            has[row, [columns[gram] for gram in own]] = 1
        lengths = np.array([len(said) for said in texts])
        in_order = np.array([self._common_subsequences(said) for said in texts], float)
        scores = self._scores(has @ self._worth(list(columns)), np.maximum(lengths, 1), in_order)
        # Rounded, so that the order of a sum cannot settle a tie.
        return np.asarray(np.round(scores, 9) * (lengths > 0))

    def of_parts(self, parts: Sequence[Sequence[str]]) -> Callable[[NDArray[np.bool_]], Scores]:
        """Returns rough `agreements` for many more texts, each given as the parts that it has.

        It knows no n-grams across two parts, and guesses word order from the words in common.
        """
        alike = _by_source(parts)
        table, needed = np.zeros((len(parts), len(alike)), np.float32), [n for _, n in alike]
        for column, (rows, _) in enumerate(alike):
            for row in rows:
                table[row, column] += 1
        every = [*chain(*alike.values())]
        members = np.repeat(np.eye(len(alike), dtype=np.float32), [*map(len, alike.values())], 1)
        single = np.flatnonzero([" " not in gram for gram in every])
        in_reports = members[:, single] @ self._holders([every[at] for at in single])
        worth, lengths = members @ self._worth(every), np.array([len(part) for part in parts])

        def roughly(chosen: NDArray[np.bool_]) -> Scores:
            has = (chosen.astype(np.float32) @ table >= needed).astype(np.float32)
            in_order = _IN_ORDER * has @ in_reports
            return self._scores(has @ worth, np.maximum(chosen @ lengths, 1), in_order)

        return roughly

    def _holders(self, grams: Sequence[str]) -> Floats:
        """Returns which reports have each n-gram: (n-grams, reports)."""
        return self._holds[self._rows[self._shared.numbers(grams)]].astype(np.float32)

    def _worth(self, grams: Sequence[str]) -> Floats:
        """Returns what each n-gram adds to the sums that a text is scored from.

        They are its expected matches by order, its rarity, and that in each report which has it.
        """
        holds = self._holders(grams)
        rarities = self._shared.rarities[self._shared.numbers(grams), None]
        orders = np.eye(ORDERS, dtype=np.float32)[[gram.count(" ") for gram in grams]]
        expected = holds @ self._weights.astype(np.float32)
        return np.hstack([orders * expected[:, None], rarities, holds * rarities])

    def _scores(self, sums: NDArray[np.floating], lengths: Numbers, in_order: Scores) -> Scores:
        matches, rarity, rare = sums[:, :ORDERS], sums[:, ORDERS], sums[:, ORDERS + 1 :]
        precisions = (matches + 0.01) / np.maximum(lengths[:, None] - np.arange(ORDERS), 1)
        means = np.cumprod(precisions, axis=1) ** (1 / np.arange(1, ORDERS + 1))
        brevity = np.exp(np.minimum(0, 1 - _LONGER * self.usual_length / lengths))
        # What depends on the lengths alone is worked out once for each length.
        distinct, which = np.unique(lengths, return_inverse=True)
        length = distinct[:, None]
        nearness = np.exp(-0.5 * ((length - self._lengths) / _SPREAD) ** 2)
        of_rare = nearness * (self._weights / np.sqrt(self._norms + 1e-9))
        of_order = (1 + _RECALL) * self._weights / (length + _RECALL * self._lengths)
        cosines = (rare * of_rare[which]).sum(axis=1) / np.sqrt(rarity + 1e-9)
        ordered = (in_order * of_order[which]).sum(axis=1)
        return np.asarray(_COMMON * means.mean(axis=1) * brevity + _RARE * cosines + ordered)

    def _common_subsequences(self, said: Sequence[str]) -> NDArray[np.int32]:
        """Returns the length of the longest common subsequence with each report."""
        # Bit-parallel: this is a row of the usual table, with a 0 wherever it steps up.
        row = self._all_bits
        for word in self._shared.numbers(said).tolist():
            if word not in self._bits:
                self._bits[word] = _as_bits(self._words == word)
            matched = row & self._bits[word]
            row = ((row + matched) | (row ^ matched)) & self._all_bits
        steps = (row ^ self._all_bits).to_bytes(len(self._words) // 8 + 1, "little")
        bits = np.unpackbits(np.frombuffer(steps, np.uint8), bitorder="little")
        return np.add.reduceat(bits, self._starts[:-1], dtype=np.int32)


def _by_source(parts: Sequence[Sequence[str]]) -> dict[tuple[tuple[int, ...], int], list[str]]:
    """Groups the n-grams that come and go together.

    A key is the parts that have them, once for each time, and how many of those a text needs.
    """
    sources = defaultdict(list)
    for row, part in enumerate(parts):
        for gram in runs(part, ORDERS):
            sources[gram].append(row)
    alike = defaultdict(list)
    for gram, rows in sources.items():
        alike[tuple(rows), 1].append(gram)
        for n in range(2, min(len(rows), _MOST_REPEATS) + 1) if " " not in gram else ():
            alike[tuple(rows), n].append(f"{gram}#{n}")
    return alike


def _as_bits(flags: NDArray[np.bool_]) -> int:
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")
