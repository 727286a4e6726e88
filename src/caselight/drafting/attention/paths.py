"""Which word may come next. A small network left to itself writes "a mass in the of the mass".

So a draft keeps to runs of three words that several patients' reports share, and copies a keyword
whole and once, in a place where the clinic has put keywords.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from caselight.drafting.attention.tokens import END, KEYWORD, START, STOP, UNKNOWN, Vocabulary
from caselight.drafting.base import Example
from caselight.drafting.sharing import shared_by_several
from caselight.text.words import runs


@dataclass(frozen=True)
class Paths:
    steps: list[list[int]]
    """The allowed runs of two or three word numbers. Those with a keyword have two."""

    @classmethod
    def learn(cls, examples: Sequence[Example], vocabulary: Vocabulary) -> Self:
        held = [list(_steps(example, vocabulary)) for example in examples]
        return cls([list(map(int, step.split())) for step in shared_by_several(held, examples)])

    def after(self, path: Sequence[int]) -> list[int]:
        """Returns what may follow a path, with KEYWORD among the words where one may stand."""
        last = path[-1]
        near = self._followers[(last,)]
        if last in (START, STOP):
            return [*near, END]
        if KEYWORD in path[-2:]:
            return [*near, STOP] if last == KEYWORD else near
        far = self._followers[tuple(path[-2:])]
        return [*(far or [word for word in near if word == STOP]), *({KEYWORD} & {*near})]

    @cached_property
    def _followers(self) -> dict[tuple[int, ...], list[int]]:
        followers = defaultdict(list)
        for *before, last in self.steps:
            followers[tuple(before)].append(last)
        return followers


def _steps(example: Example, vocabulary: Vocabulary) -> Iterator[str]:
    source = vocabulary.source(example.keywords)
    plain = " ".join(map(str, vocabulary.target(example.report or "", source))) + " "
    slotted = plain
    for keyword in source.keywords:
        slotted = slotted.replace(f" {' '.join(map(str, keyword))} ", f" {KEYWORD} ")
    for article in filter(None, map(vocabulary.numbers.get, ("a", "an"))):
        # Whether a new keyword takes an article cannot be known, and none reads well enough.
        slotted = slotted.replace(f" {article} {KEYWORD} ", f" {KEYWORD} ")
    for run in {*runs(plain.split(), 3), *runs(slotted.split(), 2)}:
        numbers = list(map(int, run.split()))
        if len(numbers) > 1 and UNKNOWN not in numbers and max(numbers) < len(vocabulary):
            yield run
