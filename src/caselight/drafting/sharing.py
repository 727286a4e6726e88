"""The wording that several patients' reports share. No other may reach a draft."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache, partial
from itertools import chain, compress
from typing import Self

import numpy as np
from numpy.typing import NDArray

from caselight.domain.state import State
from caselight.drafting.base import Example
from caselight.drafting.incidence import Incidence
from caselight.text.sentences import all_clauses, sentences
from caselight.text.words import is_unspaced, runs, words

SEVERAL = 3
"""The fewest patients whose reports must have a run of words before it is reused."""
_SURPRISING_ABSENCE = 5.0
"""Wording is foreign to a grade, eye or sex that never has it, though this many were expected."""
_TRAITS = ("grade", "eye", "sex")


def patient_of(example: Example, row: int) -> int:
    """Returns a number for the example's patient. One without a group is a patient of its own."""
    return -1 - row if example.group is None else example.group


def shared_by_several(holdings: Iterable[Iterable[str]], examples: Sequence[Example]) -> list[str]:
    """Returns, in sorted order, the things that the examples of several patients hold."""
    by_patient: dict[int, set[str]] = defaultdict(set)
    for row, (held, example) in enumerate(zip(holdings, examples, strict=True)):
        by_patient[patient_of(example, row)].update(held)
    counts = Counter(chain.from_iterable(by_patient.values()))
    return sorted(thing for thing, count in counts.items() if count >= SEVERAL)


@dataclass(frozen=True)
class SharedWording:
    """The shared runs: words and pairs within a clause, and in Chinese up to three characters."""

    runs: list[str]
    longest: int
    holders: Incidence
    """Which examples have each run: (runs, examples)."""
    traits: dict[str, list[str | None]]
    """Each example's grade, eye and sex."""

    @classmethod
    def learn(cls, examples: Sequence[Example]) -> Self:
        reports = [example.report or "" for example in examples]
        longest = 3 if is_unspaced(" ".join(reports)) else 2
        runs_in = cache(partial(_runs_in, longest=longest))
        held = [set[str]().union(*map(runs_in, sentences(report))) for report in reports]
        shared = set(shared_by_several(held, examples))
        # Common words about findings tell of nobody, in whatever order one report has them.
        for clause in {clause for example in examples for clause in example.about_findings}:
            if shared.issuperset(said := words(clause)):
                shared.update(runs(said, longest))
        holders: dict[str, list[int]] = {run: [] for run in sorted(shared)}
        for row, own in enumerate(held):
            for run in own & holders.keys():
                holders[run].append(row)
        traits = {trait: [_trait(example, trait) for example in examples] for trait in _TRAITS}
        return cls(list(holders), longest, Incidence.of(holders.values(), len(examples)), traits)

    def has(self, clause: str, own: Collection[str] = ()) -> bool:
        """Whether every run is shared, but for those with one of this case's `own` words."""
        return all(run in self.numbers for run in self._borrowed(clause, own))

    def is_foreign(self, clause: str, example: Example, own: Collection[str] = ()) -> bool:
        """Whether the clinic writes this only of another grade, eye or sex than the example's.

        It needs no knowledge of the language, so it also works where the other checks are blind.
        """
        traits = tuple(_trait(example, trait) for trait in _TRAITS)
        if traits not in self._foreign:
            self._foreign[traits] = self._foreign_runs(example)
        return not self._foreign[traits].isdisjoint(self._borrowed(clause, own))

    def _foreign_runs(self, example: Example) -> frozenset[str]:
        uses, is_foreign = self.holders.sizes, np.zeros(len(self.runs), bool)
        for trait, values in self.traits.items():
            value = _trait(example, trait)
            for name in filter(None, set(values)):
                if value == name or (value is None and trait != "grade"):
                    cases = np.flatnonzero([each == name for each in values])
                    expected = _SURPRISING_ABSENCE / (len(cases) / len(values))
                    is_foreign |= (uses >= expected) & (self.holders.among(cases) == 0)
        return frozenset(compress(self.runs, is_foreign))

    @cached_property
    def _foreign(self) -> dict[tuple[str | None, ...], frozenset[str]]:
        return {}

    def coverage(self, text: str) -> NDArray[np.int16]:
        """Returns for each example how many of the text's shared runs its report has."""
        shared = [run for run in runs(words(text), self.longest) if run in self.numbers]
        return self.holders.total([self.numbers[run] for run in shared]).astype(np.int16)

    def _borrowed(self, clause: str, own: Collection[str]) -> list[str]:
        return [run for run, its in _runs_of(clause, self.longest) if its.isdisjoint(own)]

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {run: number for number, run in enumerate(self.runs)}

    def state(self) -> State:
        return self.holders.state(runs=self.runs, longest=self.longest, traits=self.traits)

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(
            holders=Incidence.from_state(state, len(state.metadata["traits"]["grade"])),
            **state.metadata,
        )


def _runs_in(text: str, longest: int) -> list[str]:
    return [run for clause in all_clauses(text) for run in runs(words(clause), longest)]


@lru_cache(maxsize=20_000)
def _runs_of(text: str, longest: int) -> list[tuple[str, frozenset[str]]]:
    return [(run, frozenset(run.split())) for run in _runs_in(text, longest)]


def _trait(example: Example, trait: str) -> str | None:
    value = example.grade if trait == "grade" else getattr(example.record, trait)
    return None if value is None else str(value)
