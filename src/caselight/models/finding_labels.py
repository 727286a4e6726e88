"""Which findings each case has, by its keywords, its report and what was ticked at its signing."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from caselight.domain.case import Case
from caselight.domain.protocol import Protocol
from caselight.drafting.preparation import few_keywords
from caselight.findings.mention import Mention
from caselight.findings.reader import FindingReader, reader_of
from caselight.grading.base import Matrix
from caselight.models.case_words import mentions_of
from caselight.text.details import has_detail
from caselight.text.names import Names

FEWEST_PATIENTS = 8
"""A finding is learnt once this many patients have it, and as many do not."""
_MOST_FINDINGS = 100

Ticks = Mapping[int, Mapping[str, str]]
"""By case id, the status of each finding in the report that was signed for it."""


@dataclass(frozen=True)
class FindingLabels:
    names: list[str]
    table: Matrix
    """(cases, findings): 1 if present, 0 if not, and NaN where that is not known."""
    present: list[frozenset[str]]
    """All that each case has, the rare findings too."""


@dataclass(frozen=True)
class _Said:
    present: frozenset[str]
    unsure: frozenset[str]


def finding_labels(
    cases: Sequence[Case],
    groups: NDArray[Any],
    ticks: Ticks,
    protocol: Protocol,
) -> FindingLabels:
    """Labels the findings that enough patients have. One that a doctor left unsaid is absent."""
    reader, said = reader_of(protocol), _all_said(cases, ticks, protocol)
    in_use = np.array([not case.retired for case in cases], bool)
    columns = {
        name: column
        for name, column in _columns(sorted(_candidates(said, groups, reader)), said, reader)
        if all(_enough(groups[in_use & (column == label)]) for label in (0, 1))
    }
    commonest = sorted(columns, key=lambda name: -np.nansum(columns[name]))[:_MOST_FINDINGS]
    learnt = sorted(commonest)
    table = np.array([columns[name] for name in learnt]).reshape(len(learnt), len(cases)).T
    return FindingLabels(learnt, table, [each.present if each else frozenset() for each in said])


def labels_of(
    cases: Sequence[Case], names: Sequence[str], ticks: Ticks, protocol: Protocol
) -> Matrix:
    """Returns the `FindingLabels.table` of these findings, however rare they are."""
    reader, said = reader_of(protocol), _all_said(cases, ticks, protocol)
    labels = [column for _, column in _columns(names, said, reader)]
    return np.array(labels, float).reshape(len(names), len(cases)).T


def _enough(patients: NDArray[Any]) -> bool:
    return len(np.unique(patients)) >= FEWEST_PATIENTS


def _all_said(cases: Sequence[Case], ticks: Ticks, protocol: Protocol) -> list[_Said | None]:
    names = None
    if not protocol.terms.findings:
        keywords = [keyword for case in cases for keyword in few_keywords(case.keywords)]
        names = Names.learn((case.record for case in cases), keywords)
    return [_said(case, ticks.get(case.id), protocol, names) for case in cases]


def _said(
    case: Case,
    ticked: Mapping[str, str] | None,
    protocol: Protocol,
    names: Names | None,
) -> _Said | None:
    """Returns None for a case of which nothing was said, since that denies nothing."""
    site = case.organ if case.organ in protocol.organs else None
    typed, written = mentions_of(case, protocol)
    if not (typed or written or ticked is not None):
        return None
    statuses: dict[str, set[str]] = defaultdict(set)
    for mention in (*typed, *written):
        for name in mention.findings:
            statuses[name].add("suspected" if mention.ambiguous else mention.status)
    if names:
        statuses |= {word: {"present"} for word in _own_words(typed, case, names)}
    statuses |= {name: {status} for name, status in (ticked or {}).items()}
    statuses = {name: its for name, its in statuses.items() if protocol.can_have(site, name)}
    return _Said(
        frozenset(name for name, its in statuses.items() if "present" in its),
        frozenset(name for name, its in statuses.items() if its & {"suspected", "history"}),
    )


def _own_words(typed: Sequence[Mention], case: Case, names: Names) -> Iterator[str]:
    """Yields the keywords that stand for findings in a library with no terms."""
    for mention in typed:
        is_personal = has_detail(mention.text) or names.likely_in(mention.text, case.record)
        if mention.status == "present" and not (mention.claims or is_personal):
            yield mention.text.casefold()


def _candidates(
    said: Sequence[_Said | None], groups: NDArray[Any], reader: FindingReader
) -> set[str]:
    """Returns what is named, and wider findings with several kinds. A grade is no finding."""
    terms, patients, kinds = reader.terms, defaultdict(set), defaultdict(set)
    for each, patient in zip(said, groups, strict=True):
        for name in each.present if each else ():
            if not (reader.is_graded(name) or terms.kind(name).procedure):
                for wider in terms.lineage(name):
                    patients[wider].add(patient)
                    kinds[wider].add(name)
    return {
        name
        for name, its in kinds.items()
        if len(patients[name]) >= FEWEST_PATIENTS and (name in its or len(its) > 1)
        if not reader.is_graded(name)
    }


def _columns(
    names: Iterable[str], said: Sequence[_Said | None], reader: FindingReader
) -> Iterator[tuple[str, NDArray[np.float64]]]:
    """Yields each finding with every case's label."""
    lineage = reader.terms.lineage
    has, may_have, may_have_a_kind = (defaultdict[str, list[int]](list) for _ in range(3))
    for row, each in enumerate(said):
        if each is None:
            continue
        wider = {name for found in each.present for name in lineage(found)[1:]}
        for rows, its in (
            (has, each.present | wider),
            (may_have, {name for found in each.unsure for name in lineage(found)}),
            # Macular degeneration of no stated kind may be the wet one.
            (may_have_a_kind, (each.present - wider) | each.unsure),
        ):
            for name in its:
                rows[name].append(row)
    unsaid = np.array([np.nan if each is None else 0.0 for each in said])
    for name in names:
        column = unsaid.copy()
        for rows_in_doubt in (may_have[name], *(may_have_a_kind[n] for n in lineage(name))):
            column[rows_in_doubt] = np.nan
        column[has[name]] = 1
        yield name, column
