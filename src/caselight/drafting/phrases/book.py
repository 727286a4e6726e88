"""The phrases that a clinic's reports share, and which of them speak of the same thing."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass
from statistics import mean
from typing import Self

from scipy.sparse import csr_array

from caselight.domain.state import State
from caselight.drafting.base import Example
from caselight.drafting.incidence import incidence, incidence_from, incidence_state
from caselight.drafting.sharing import SEVERAL, SharedWording, patient_of
from caselight.text.negation import findings, reflects
from caselight.text.sentences import (
    beginnings,
    clauses,
    has_verb,
    is_dependent,
    is_finished,
    sentences,
    subject,
    without_joiner,
)
from caselight.text.words import is_unspaced, terms, words

SLOT = "\ue001"
"""Where a frame takes the keywords."""
_OPENING = re.compile(
    r".{2,}?\b(?:show(?:s|ing)?|demonstrat(?:es?|ing)|reveal(?:s|ing)?|depicts?|confirms?)\b"
)
_ONCE = 0.35
"""A subject is a topic if no more than this share of the reports with it come back to it."""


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
    keywords: tuple[str, ...]
    """The keywords that it expresses."""

    @property
    def text(self) -> str:
        return ", ".join(self.clauses)

    @property
    def is_frame(self) -> bool:
        return SLOT in self.text

    @property
    def leans(self) -> bool:
        """Whether it can only close another's sentence, as "suggesting glaucoma" does."""
        return is_dependent(self.clauses[0]) and self.opens < 0.5


@dataclass(frozen=True)
class _Use:
    """One occurrence of a phrase in a report."""

    clauses: tuple[str, ...]
    position: float
    opens: bool
    keywords: tuple[str, ...]
    """The keywords that it expresses, or that stood in its slot."""


@dataclass(frozen=True)
class PhraseBook:
    phrases: list[Phrase]
    by_case: csr_array
    """Which phrases each case's report has: (cases, phrases)."""
    topics: list[str]
    """Terms such as "disc", of which a report speaks once. Two phrases never share one."""

    @classmethod
    def learn(cls, examples: Sequence[Example]) -> Self:
        wording = SharedWording.learn(examples)
        uses: dict[tuple[str, ...], list[tuple[int, _Use]]] = defaultdict(list)
        for row, example in enumerate(examples):
            for use in _uses(example):
                parts = [part for clause in use.clauses for part in clause.split(SLOT)]
                if all(map(wording.has, parts)):
                    key = tuple(words(" ".join(use.clauses).replace(SLOT, " xslotx ")))
                    uses[key].append((row, use))
        kept = [found for found in uses.values() if _is_general(found, examples)]
        by_case: list[list[int]] = [[] for _ in examples]
        for number, found in enumerate(kept):
            for row, _ in found:
                by_case[row].append(number)
        phrases = [_phrase(found, examples) for found in kept]
        return cls(phrases, incidence(by_case, len(phrases)), _topics(examples, wording))

    def state(self) -> State:
        phrases = [astuple(phrase) for phrase in self.phrases]
        return incidence_state(self.by_case, phrases=phrases, topics=self.topics)

    @classmethod
    def from_state(cls, state: State) -> Self:
        phrases = [
            Phrase(tuple(said), position, opens, tuple(grades), tuple(keywords))
            for said, position, opens, grades, keywords in state.metadata["phrases"]
        ]
        return cls(phrases, incidence_from(state, len(phrases)), state.metadata["topics"])


def subjects(chain: Sequence[str]) -> set[str]:
    """Returns the terms in the subjects of a main clause and of those that depend on it."""
    own = [chain[0], *filter(has_verb, chain[1:])]
    return {term for clause in own for term in terms(subject(clause))}


def _statements(report: str) -> Iterator[tuple[list[str], bool]]:
    """Yields each main clause with those that depend on it, and whether it opens a sentence."""
    for sentence in sentences(report):
        chains: list[list[str]] = []
        for clause in clauses(sentence):
            if chains and is_dependent(clause):
                chains[-1].append(clause)
            else:
                chains.append([without_joiner(clause)])
        yield from ((chain, index == 0) for index, chain in enumerate(chains))


def _uses(example: Example) -> Iterator[_Use]:
    statements = list(_statements(example.report or ""))
    for index, (chain, opens) in enumerate(statements):
        position = index / max(len(statements) - 1, 1)
        for length, clause in enumerate(chain, start=1):
            said = _said(example, ", ".join(chain[:length]))
            if is_finished(clause):
                yield _Use(tuple(chain[:length]), position, opens, said)
            if length > 1 and _said(example, clause):
                yield _Use((clause,), 1.0, False, _said(example, clause))
        for beginning in beginnings(chain[0]):
            yield _Use((beginning,), position, opens, _said(example, beginning))
        if opens and (frame := _frame(chain[0], example.keywords)):
            yield _Use((frame,), position, True, example.keywords)
        if index == 0 and (opening := _OPENING.match(chain[0])):
            yield _Use((f"{opening[0]} {SLOT}",), 0.0, True, ())


def _said(example: Example, text: str) -> tuple[str, ...]:
    return tuple(k.casefold() for k in example.keywords if findings(k) and reflects(text, k))


def _frame(clause: str, keywords: tuple[str, ...]) -> str | None:
    """Returns the clause with a slot for its keywords, if they stand together and affirmed."""
    if not keywords or any(finding.denied for finding in findings(clause)):
        return None
    edge = "" if is_unspaced(clause) else r"\b"
    keyword = rf"{edge}(?:{'|'.join(map(re.escape, sorted(keywords, key=len)[::-1]))})s?{edge}"
    listed = rf"(?:\ban? )?{keyword}(?:(?:,? and |, |、|及|和)(?:an? )?{keyword})*"
    frame, count = re.subn(listed, SLOT, clause, flags=re.I)
    return frame if count == 1 and words(frame) else None


def _is_general(found: list[tuple[int, _Use]], examples: Sequence[Example]) -> bool:
    """Whether a phrase suits other reports. A frame does once it has held different keywords."""
    uses = [use for _, use in found]
    first = uses[0].clauses[0]
    if SLOT not in first:
        # Without a verb it may be a scrap of a sentence, unless several have written just that.
        stands = has_verb(first) or is_unspaced(first) or is_dependent(first)
        return stands or len({patient_of(examples[row], row) for row, _ in found}) >= SEVERAL
    if any(not use.keywords for use in uses):
        return True
    return len({use.keywords for use in uses}) >= SEVERAL


def _phrase(found: list[tuple[int, _Use]], examples: Sequence[Example]) -> Phrase:
    uses = [use for _, use in found]
    spelling = Counter(use.clauses for use in uses).most_common(1)[0][0]
    keywords = {keyword for use in uses for keyword in use.keywords if SLOT not in spelling[0]}
    return Phrase(
        spelling,
        round(mean(use.position for use in uses), 3),
        round(mean(use.opens for use in uses), 3),
        tuple(sorted({examples[row].grade or "" for row, _ in found})),
        tuple(sorted(keywords)),
    )


def _topics(examples: Sequence[Example], wording: SharedWording) -> list[str]:
    once: Counter[str] = Counter()
    twice: Counter[str] = Counter()
    for example in examples:
        chains = _statements(example.report or "")
        counts = Counter(term for chain, _ in chains for term in subjects(chain))
        once.update(counts.keys())
        twice.update(term for term, count in counts.items() if count > 1)
    shared = {term for run in wording.runs for term in terms(run)}
    return sorted(term for term in shared if once[term] and twice[term] <= _ONCE * once[term])
