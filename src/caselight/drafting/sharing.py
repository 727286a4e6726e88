"""The wording that several patients' reports share. No other may reach a draft."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from caselight.domain.state import State
from caselight.drafting.base import Example
from caselight.text.sentences import all_clauses
from caselight.text.words import is_unspaced, runs, words

SEVERAL = 3
"""The fewest patients whose reports must have a run of words before it is reused."""
_SURPRISING_ABSENCE = 5.0
"""Wording is foreign to a grade, eye or sex that chance would have given it this often."""
_TRAITS = ("grade", "eye", "sex")


def patient_of(example: Example, place: int) -> int:
    """An example without a group counts as a patient of its own."""
    return -1 - place if example.group is None else example.group


def shared_by_several(holdings: Iterable[Iterable[str]], examples: Sequence[Example]) -> list[str]:
    """Of the things that each example holds, those that several patients do, in sorted order."""
    by_patient: dict[int, set[str]] = defaultdict(set)
    for place, (held, example) in enumerate(zip(holdings, examples, strict=True)):
        by_patient[patient_of(example, place)].update(held)
    counts = Counter(thing for held in by_patient.values() for thing in held)
    return sorted(thing for thing, count in counts.items() if count >= SEVERAL)


@dataclass(frozen=True)
class Holdings:
    """Which rows hold which columns: a sparse table that NumPy alone can read."""

    starts: NDArray[np.int64]
    columns: NDArray[np.int32]

    @classmethod
    def of(cls, rows: Iterable[Iterable[int]]) -> Self:
        listed = [sorted(set(row)) for row in rows]
        starts = np.cumsum([0, *map(len, listed)], dtype=np.int64)
        return cls(starts, np.array([column for row in listed for column in row], np.int32))

    def __getitem__(self, row: int) -> NDArray[np.int32]:
        return self.columns[self.starts[row] : self.starts[row + 1]]

    def totals(self, weights: NDArray[np.floating], width: int) -> NDArray[np.floating]:
        """For each column, the summed weights of the rows that hold it."""
        each = np.repeat(weights, np.diff(self.starts))
        return np.bincount(self.columns, each, width).astype(np.float64)

    def state(self) -> State:
        return State({}, {"starts": self.starts, "columns": self.columns})

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(state.arrays["starts"], state.arrays["columns"])


@dataclass(frozen=True)
class SharedWording:
    """Words, and pairs of neighbours within a clause; in Chinese, up to three characters."""

    runs: list[str]
    longest: int
    holders: Holdings
    """For each run, the places of the examples that have it."""
    traits: dict[str, list[str | None]]
    """Each example's grade, eye and sex."""

    @classmethod
    def learn(cls, examples: Sequence[Example]) -> Self:
        reports = [example.report or "" for example in examples]
        longest = 3 if is_unspaced(" ".join(reports)) else 2
        held = [
            {run for clause in all_clauses(report) for run in runs(words(clause), longest)}
            for report in reports
        ]
        holders: dict[str, list[int]] = {run: [] for run in shared_by_several(held, examples)}
        for place, own in enumerate(held):
            for run in own & holders.keys():
                holders[run].append(place)
        traits = {trait: [_trait(example, trait) for example in examples] for trait in _TRAITS}
        return cls(list(holders), longest, Holdings.of(holders.values()), traits)

    def has(self, clause: str, own: Collection[str] = ()) -> bool:
        """Whether every run is shared, but for those with one of this case's `own` words."""
        return all(run in self.numbers for run in self._borrowed(clause, own))

    def is_foreign(self, clause: str, example: Example, own: Collection[str] = ()) -> bool:
        """Whether the clinic writes this only of another grade, eye or sex than the example's.

        It needs no knowledge of the language, so it also works where the other checks are blind.
        """
        held = [self.holders[self.numbers[run]] for run in self._borrowed(clause, own)]
        for trait, cases_of in self._cases_by_trait.items():
            value = _trait(example, trait)
            for name, cases in cases_of.items():
                if value == name or (value is None and trait != "grade"):
                    expected = _SURPRISING_ABSENCE / cases.mean()
                    if any(len(rows) >= expected and not cases[rows].any() for rows in held):
                        return True
        return False

    def coverage(self, text: str) -> NDArray[np.float64]:
        """For each example, how many of the text's shared runs its report has."""
        counts = np.zeros(len(self.traits["grade"]))
        for run in runs(words(text), self.longest):
            if run in self.numbers:
                counts[self.holders[self.numbers[run]]] += 1
        return counts

    def _borrowed(self, clause: str, own: Collection[str]) -> list[str]:
        every = runs(words(clause), self.longest)
        return [run for run in every if not any(word in own for word in run.split())]

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {run: number for number, run in enumerate(self.runs)}

    @cached_property
    def _cases_by_trait(self) -> dict[str, dict[str, NDArray[np.bool_]]]:
        return {
            trait: {name: np.array(values, object) == name for name in set(values) if name}
            for trait, values in self.traits.items()
        }

    def state(self) -> State:
        facts = {"runs": self.runs, "longest": self.longest, "traits": self.traits}
        return State(facts, self.holders.state().arrays)

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(holders=Holdings.from_state(state), **state.metadata)


def _trait(example: Example, trait: str) -> str | None:
    value = example.grade if trait == "grade" else getattr(example.record, trait)
    return None if value is None else str(value)
