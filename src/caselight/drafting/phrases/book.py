"""The statements that a clinic's reports share, and where in a report each stands."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass
from functools import cache, partial
from statistics import fmean
from typing import Self

from caselight.domain.state import State
from caselight.drafting.base import Example
from caselight.drafting.incidence import Incidence
from caselight.drafting.sharing import SEVERAL, SharedWording, patient_of
from caselight.text.sentences import (
    chains,
    has_verb,
    is_dependent,
    is_finished,
    joined,
    lead_in,
    sentences,
    without_joiner,
)
from caselight.text.words import is_unspaced, words

SLOT = "\ue001"
"""Where a frame takes the keywords."""


@dataclass(frozen=True)
class Phrase:
    """Wording that several patients share. It is a frame if it has a slot for the keywords."""

    clauses: tuple[str, ...]
    """A main clause, and any that depend on it."""
    position: float
    """Where it stands in a report, from 0 to 1."""
    opens: float
    """The share of its uses that begin a sentence."""
    grades: tuple[str, ...]
    """The grades of the cases that have it."""

    @property
    def text(self) -> str:
        return joined(self.clauses)

    @property
    def is_frame(self) -> bool:
        return SLOT in self.clauses[0]

    @property
    def leans(self) -> bool:
        """Tells whether it can only close another's sentence, as "suggesting glaucoma" does."""
        return is_dependent(self.clauses[0]) and self.opens < 0.5


@dataclass(frozen=True)
class _Use:
    """One occurrence of a phrase in a report."""

    clauses: tuple[str, ...]
    position: float
    opens: bool
    filling: tuple[str, ...] = ()
    """The keywords that stood in its slot."""


@dataclass(frozen=True)
class PhraseBook:
    phrases: list[Phrase]
    by_case: Incidence
    """Which phrases each case's report has: (cases, phrases)."""

    @classmethod
    def learn(cls, examples: Sequence[Example]) -> Self:
        wording = SharedWording.learn(examples)
        uses: dict[tuple[str, ...], list[tuple[int, _Use]]] = defaultdict(list)
        key_of, chains_of = cache(partial(_key, wording)), cache(_chains)
        for row, example in enumerate(examples):
            statements = [each for s in sentences(example.report or "") for each in chains_of(s)]
            for use in _uses(statements, example.affirmed):
                if (key := key_of(use.clauses)) is not None:
                    uses[key].append((row, use))
        kept = [found for found in uses.values() if _is_general(found, examples)]
        by_case: list[list[int]] = [[] for _ in examples]
        for number, found in enumerate(kept):
            for row, _ in found:
                by_case[row].append(number)
        phrases = [_phrase(found, examples) for found in kept]
        return cls(phrases, Incidence.of(by_case, len(phrases)))

    def state(self) -> State:
        return self.by_case.state(phrases=[astuple(phrase) for phrase in self.phrases])

    @classmethod
    def from_state(cls, state: State) -> Self:
        phrases = [
            Phrase(tuple(said), position, opens, tuple(grades))
            for said, position, opens, grades in state.metadata["phrases"]
        ]
        return cls(phrases, Incidence.from_state(state, len(phrases)))


def _key(wording: SharedWording, clauses: tuple[str, ...]) -> tuple[str, ...] | None:
    """Returns what a phrase's spellings have in common, or None if its wording is not shared."""
    if not all(wording.has(part) for clause in clauses for part in clause.split(SLOT)):
        return None
    return tuple(words(" ".join(clauses).replace(SLOT, " xslotx ")))


def _chains(sentence: str) -> list[tuple[list[str], bool]]:
    """Returns its statements, each with whether it opens the sentence."""
    return [
        ([without_joiner(chain[0]), *chain[1:]], at == 0)
        for at, chain in enumerate(chains(sentence))
    ]


def _uses(statements: list[tuple[list[str], bool]], keywords: tuple[str, ...]) -> Iterator[_Use]:
    for index, (chain, opens) in enumerate(statements):
        position = index / max(len(statements) - 1, 1)
        for length, clause in enumerate(chain, start=1):
            if is_finished(clause):
                yield _Use(tuple(chain[:length]), position, opens)
        if len(chain) > 1:
            yield _Use((chain[-1],), 1.0, False)
        if opens and (frame := _frame(chain[0], keywords)):
            yield _Use((frame,), position, True, keywords)
        if index == 0 and (opening := lead_in(chain[0])):
            yield _Use((f"{opening} {SLOT}",), 0.0, True)


def _frame(clause: str, keywords: tuple[str, ...]) -> str | None:
    """Returns the clause with a slot for its keywords, if they stand together."""
    if not any(keyword.casefold() in clause.casefold() for keyword in keywords):
        return None
    edge = "" if is_unspaced(clause) else r"\b"
    keyword = rf"{edge}(?:{'|'.join(map(re.escape, sorted(keywords, key=len)[::-1]))})s?{edge}"
    listed = rf"(?:\ban? )?{keyword}(?:(?:,? and |, |、|及|和)(?:an? )?{keyword})*"
    frame, count = re.subn(listed, SLOT, clause, flags=re.I)
    return frame if count == 1 and words(frame) else None


def _is_general(found: list[tuple[int, _Use]], examples: Sequence[Example]) -> bool:
    """Tells whether a phrase suits other reports. A frame does once it has held several things."""
    uses = [use for _, use in found]
    first = uses[0].clauses[0]
    if SLOT not in first:
        # Without a verb it may be a scrap of a sentence, unless it has been one by itself.
        stands = has_verb(first) or is_unspaced(first) or is_dependent(first)
        is_common = len({patient_of(examples[row], row) for row, _ in found}) >= SEVERAL
        return stands or is_common or any(use.opens for use in uses)
    fillings = {use.filling for use in uses}
    return () in fillings or len(fillings) >= SEVERAL


def _phrase(found: list[tuple[int, _Use]], examples: Sequence[Example]) -> Phrase:
    uses = [use for _, use in found]
    return Phrase(
        Counter(use.clauses for use in uses).most_common(1)[0][0],
        round(fmean(use.position for use in uses), 3),
        round(fmean(use.opens for use in uses), 3),
        tuple(sorted({examples[row].grade or "" for row, _ in found})),
    )
