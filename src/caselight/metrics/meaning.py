"""Whether drafts have their references' findings, and how much of them a doctor would retype.

A finding is one of the protocol's that a text affirms. In a library with no protocol it is a word
of the cases' keywords. Each pair is reduced to counts once, so that a resample costs only a sum.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from caselight.findings.mention import Mention
from caselight.findings.reader import FindingReader
from caselight.metrics.faults import Drafted
from caselight.text.scoring import scoring_words

_RATIOS = ("finding_precision", "finding_recall", "borrowed_precision", "words_to_change")


@dataclass(frozen=True)
class MeaningCounts:
    counts: NDArray[np.int64]
    """Each ratio's numerator and denominator: (pairs, ratios, 2)."""

    def summary(self, rows: NDArray[np.int64] | slice = slice(None)) -> dict[str, float | None]:
        totals = self.counts[rows].sum(axis=0).tolist()
        return {
            name: part / whole if whole else None
            for name, (part, whole) in zip(_RATIOS, totals, strict=True)
        }


def count_meaning(cases: Sequence[Drafted], reader: FindingReader) -> MeaningCounts:
    typed = [
        [m for each in reader.keywords(case.keywords) for m in each.mentions] for case in cases
    ]
    plain = (
        mention for own in typed for mention in own if not mention.findings and mention.unknown
    )
    keyword_words = {term for each in plain for term in each.terms - each.details}

    def findings(mentions: Iterable[Mention]) -> set[str]:
        affirmed = [mention for mention in mentions if mention.status == "present"]
        return {
            n for m in affirmed for n in m.findings or (m.terms - {*m.structures}) & keyword_words
        }

    counts = []
    for case, keywords in zip(cases, typed, strict=True):
        drafted, true = findings(reader.prose(case.draft)), findings(reader.prose(case.reference))
        borrowed = drafted - findings(keywords) - reader.terms_of_grades
        draft, reference = scoring_words(case.draft), scoring_words(case.reference)
        counts.append(
            [
                (len(drafted & true), len(drafted)),
                (len(drafted & true), len(true)),
                (len(borrowed & true), len(borrowed)),
                (edit_distance(draft, reference), max(len(draft), len(reference))),
            ]
        )
    return MeaningCounts(np.array(counts, np.int64))


def edit_distance(draft: Sequence[str], reference: Sequence[str]) -> int:
    """Returns how many words must be typed, deleted or replaced to turn one into the other."""
    wanted, steps = np.array(reference, str), np.arange(len(reference) + 1)
    row = steps
    for word in draft:
        best = np.concatenate([row[:1] + 1, np.minimum(row[1:] + 1, row[:-1] + (wanted != word))])
        row = np.minimum.accumulate(best - steps) + steps
    return int(row[-1])
