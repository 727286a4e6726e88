"""What a clinic's reports say, and when. It needs no protocol.

A term is a protocol's finding or structure, or else the stem of a word. Each case is three sets of
terms: those of its keywords, those that its report affirms, and those that it denies or calls
normal. Only terms that several patients share are kept.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from itertools import chain, compress
from statistics import median
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from caselight.domain.state import State
from caselight.drafting.base import Example
from caselight.drafting.incidence import Incidence
from caselight.drafting.sharing import SEVERAL, shared_by_several
from caselight.findings.mention import Mention
from caselight.findings.reader import FindingReader
from caselight.text.sentences import chains, sentences, subject, whole_clauses

_TABLES = ("keyworded", "affirmed", "reassured")
_STANDS_FOR = 0.3
"""The least Dice coefficient between a report's word and the keyword's that it stands for."""
_NEARLY_AS_WELL = 0.6
_MEANS = 0.7
"""The share of the reports with some wording that must have a keyword, for it to say that."""
_IMPLIES = 0.8
"""The same, where no one word stands for it."""
_ONCE = 0.35
"""A term is a topic if no more than this share of the reports with it come back to it."""
_RARER = 0.6
_TELLING = 0.1
_LIFT = 3.0


@dataclass(frozen=True)
class Usage:
    terms: list[str]
    keyworded: Incidence
    """Which cases have each term: (terms, cases). So are the next two."""
    affirmed: Incidence
    reassured: Incidence
    stands_for: dict[str, list[str]]
    """For a word of the reports, the keywords' terms that it is written in place of."""
    topics: list[str]
    """The terms of which a report speaks once."""
    places: dict[str, float]
    """Where in a report each term is affirmed as a rule, from 0 to 1."""

    @classmethod
    def learn(cls, examples: Sequence[Example], reader: FindingReader) -> Self:
        split = [sentences(example.report or "") for example in examples]
        read = {each: _statements(each, reader) for each in set(chain.from_iterable(split))}
        reports = [[said for each in own for said in read[each]] for own in split]
        mentions = [[mention for said in report for mention in said] for report in reports]
        keywords = [
            [m for each in e.statements for m in each.mentions if not m.claims] for e in examples
        ]
        held = [
            [_terms(each, "present") for each in keywords],
            [_terms(each, "present") for each in mentions],
            [_terms(each, "absent", "normal") for each in mentions],
        ]
        terms = shared_by_several(map(set.union, *held), examples)
        numbers = {term: number for number, term in enumerate(terms)}
        by_case = (
            Incidence.of(([numbers[t] for t in own if t in numbers] for own in cases), len(terms))
            for cases in held
        )
        keyworded, affirmed, reassured = (table.transposed() for table in by_case)
        details = {term for own in (*mentions, *keywords) for each in own for term in each.details}
        fixed = {*details, *reader.terms.findings, *reader.terms.structures}
        stands_for = _alignment(terms, (keyworded, affirmed), fixed)
        topics = [
            term for term in _said_once(split, reader) if term in numbers and term not in details
        ]
        return cls(
            terms, keyworded, affirmed, reassured, stands_for, topics, _places(reports, numbers)
        )

    def is_keyword(self, term: str) -> bool:
        return term in self._keyword_terms

    def is_sign(self, term: str) -> bool:
        """Tells whether a word names a finding: it is a keyword's, or is written for one."""
        return term in self._keyword_terms or term in self.stands_for

    def is_mostly_abnormal(self, term: str) -> bool:
        affirmed, reassured = (len(table.row(self.numbers[term])) for table in self._reported)
        return bool(affirmed > 4 * reassured)

    def speaks_in(self, terms: Collection[str]) -> bool:
        """Tells whether most reports have any of these terms, as they do in their language."""
        rows = [number for term, number in self.numbers.items() if term in terms]
        holders = self.affirmed.total(rows) + self.reassured.total(rows)
        return bool(2 * np.count_nonzero(holders) > len(holders))

    def shares(self, cases: NDArray[np.intp]) -> NDArray[np.float64]:
        """Returns for each term the share of these cases that affirm it, erring low where few."""
        return self.affirmed.among(cases) / (len(cases) + 1)

    def cases_with(self, keyword_term: str) -> NDArray[np.intp]:
        return self.keyworded.row(self.numbers[keyword_term])

    def meant_by(self, words: frozenset[str]) -> frozenset[str]:
        """Returns the keywords' terms that nearly always go with these words in a report."""
        hits, cases = self._keywords_beside(words)
        implied = np.flatnonzero(hits >= max(SEVERAL, _IMPLIES * cases))
        stood_for = (term for word in words for term in self.stands_for.get(word, ()))
        meant = (term for term in stood_for if self.goes_with(words, [term]))
        return frozenset([*(self.terms[number] for number in implied), *meant])

    def goes_with(self, words: frozenset[str], keyword_terms: Iterable[str]) -> bool:
        """Tells whether most reports with these words have any of these terms in their keywords."""
        hits, cases = self._keywords_beside(words)
        counts = (hits[self.numbers[term]] for term in keyword_terms if term in self.numbers)
        return bool(max(counts, default=0) >= _MEANS * cases > 0)

    def _count_beside(self, words: frozenset[str]) -> tuple[NDArray[np.int64], int]:
        """Returns how often each keyword's term goes with these words, and of how many cases."""
        rows = [self.numbers[word] for word in words if word in self.numbers]
        cases = np.flatnonzero(self.affirmed.total(rows) == max(len(rows), 1))
        return self.keyworded.among(cases), len(cases)

    def at_odds_with(self, keyword_term: str) -> frozenset[str]:
        """Returns the terms that may not be denied, or called normal, beside a keyword's term.

        They are those in which the clinic describes it, and those that it then calls normal far
        less often than beside other keywords. That is how a finding's structure is learnt.
        """
        if keyword_term not in self._at_odds:
            cases = self.cases_with(keyword_term)
            share = len(cases) / len(self._keyworded_cases)
            usual = [counts * share for counts in self._beside_any_keyword]
            affirmed, reassured = (table.among(cases) for table in self._reported)
            describes = (affirmed >= max(2, _TELLING * len(cases))) & (affirmed > _LIFT * usual[0])
            is_missed = reassured < _RARER * usual[1] - np.sqrt(usual[1]) / 2
            found = np.flatnonzero(describes | is_missed)
            synonyms = (word for word, terms in self.stands_for.items() if keyword_term in terms)
            self._at_odds[keyword_term] = frozenset([*(self.terms[n] for n in found), *synonyms])
        return self._at_odds[keyword_term]

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {term: number for number, term in enumerate(self.terms)}

    @cached_property
    def _keywords_beside(self) -> Callable[[frozenset[str]], tuple[NDArray[np.int64], int]]:
        return lru_cache(maxsize=512)(self._count_beside)

    @cached_property
    def _at_odds(self) -> dict[str, frozenset[str]]:
        return {}

    @property
    def _reported(self) -> tuple[Incidence, Incidence]:
        return self.affirmed, self.reassured

    @cached_property
    def _keyword_terms(self) -> frozenset[str]:
        return frozenset(compress(self.terms, self.keyworded.sizes >= SEVERAL))

    @cached_property
    def _keyworded_cases(self) -> NDArray[np.intp]:
        return np.flatnonzero(np.bincount(self.keyworded.columns))

    @cached_property
    def _beside_any_keyword(self) -> list[NDArray[np.int64]]:
        """Returns how many cases with keywords affirm each term, and how many reassure of it."""
        return [table.among(self._keyworded_cases) for table in self._reported]

    def state(self) -> State:
        own = {name: getattr(self, name) for name in ("terms", "stands_for", "topics", "places")}
        tables = {name: getattr(self, name).state() for name in _TABLES}
        return State.of(own=State(own), **tables)

    @classmethod
    def from_state(cls, state: State, cases: int) -> Self:
        tables: dict[str, Any] = {
            name: Incidence.from_state(state.part(name), cases) for name in _TABLES
        }
        return cls(**state.part("own").metadata, **tables)


def _statements(sentence: str, reader: FindingReader) -> list[tuple[Mention, ...]]:
    return [reader.sentence(clause) for clause in whole_clauses(sentence)]


def _terms(mentions: Iterable[Mention], *statuses: str) -> set[str]:
    return {term for mention in mentions if mention.status in statuses for term in mention.terms}


@lru_cache(maxsize=20_000)
def subjects(statement: str, reader: FindingReader) -> frozenset[str]:
    """Returns the terms in the subject of a statement's main clause, and its others' structures."""
    mentions = (m for main, *_ in chains(statement) for m in reader.sentence(subject(main)))
    later = (m for _, *rest in chains(statement) for part in rest for m in reader.sentence(part))
    terms = (term for mention in mentions for term in mention.terms - mention.details)
    return frozenset([*terms, *(name for mention in later for name in mention.structures)])


def _said_once(reports: list[list[str]], reader: FindingReader) -> list[str]:
    @cache
    def subjects_in(sentence: str) -> list[str]:
        return [term for main, *_ in chains(sentence) for term in subjects(main, reader)]

    once: Counter[str] = Counter()
    twice: Counter[str] = Counter()
    for report in reports:
        counts = Counter(chain.from_iterable(map(subjects_in, report)))
        once.update(counts.keys())
        twice.update(term for term, count in counts.items() if count > 1)
    return sorted(term for term in once if twice[term] <= _ONCE * once[term])


def _places(reports: list[list[tuple[Mention, ...]]], terms: Collection[str]) -> dict[str, float]:
    places = defaultdict(list)
    for report in reports:
        for at, said in enumerate(report):
            for term in _terms(said, "present"):
                places[term].append((at + 0.5) / len(report))
    return {term: round(median(places[term]), 2) for term in sorted(places) if term in terms}


def _alignment(
    terms: list[str], tables: Iterable[Incidence], fixed: Collection[str]
) -> dict[str, list[str]]:
    """Pairs the words that only the report has with those that only its keywords have.

    A qualifier, and whatever the protocol knows, is `fixed`: it only ever stands for itself.
    """
    from scipy.sparse import csr_array  # reading does not pay for its import

    keyworded, affirmed = (
        csr_array((np.ones(len(t.columns), int), t.columns, t.starts), (len(terms), t.width))
        for t in tables
    )
    shared = keyworded.multiply(affirmed)
    free = np.array([term not in fixed for term in terms], int)[:, None]
    unsaid, extra = keyworded - shared, csr_array((affirmed - shared).multiply(free))
    pairs = (extra @ unsaid.T).tocoo()
    with_word, with_term = extra.sum(axis=1)[pairs.row], unsaid.sum(axis=1)[pairs.col]
    elsewhere = (with_word - pairs.data) / np.maximum(keyworded.shape[1] - with_term, 1)
    dice = 2 * pairs.data / np.maximum(with_word + with_term, 1)
    dice *= pairs.data > _LIFT * elsewhere * with_term  # two common words meet often by chance
    best = np.zeros(len(terms))
    np.maximum.at(best, pairs.row, dice)
    least = np.maximum(_STANDS_FOR, _NEARLY_AS_WELL * best[pairs.row])
    kept = (pairs.data >= SEVERAL) & (dice >= least)
    stands_for: dict[str, list[str]] = {}
    for word, term in sorted(zip(pairs.row[kept].tolist(), pairs.col[kept].tolist(), strict=True)):
        stands_for.setdefault(terms[word], []).append(terms[term])
    return stands_for
