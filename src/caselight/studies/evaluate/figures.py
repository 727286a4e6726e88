"""From answers to figures, each with its interval by patient."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from caselight.domain.protocol import Protocol
from caselight.domain.scale import Scale
from caselight.findings.reader import reader_of
from caselight.metrics.captions import score_pairs
from caselight.metrics.faults import FAULTS, Drafted, against_inputs, against_reference, identical
from caselight.metrics.grades import NO_GRADE, Graded
from caselight.metrics.intervals import Figure, Rows, Scores, bootstrap, share
from caselight.metrics.meaning import count_meaning
from caselight.studies.evaluate.answers import Answer, Scored
from caselight.text.sides import Side, own_part, sides_in

_GRADING_RESAMPLES = 400  # enough for two decimals


@dataclass(frozen=True)
class GradingFigures:
    """`accuracy_of_all` and `confusion` count refused images. The rest are of those graded."""

    cases: int
    graded: int
    overall: dict[str, Figure]
    per_grade: dict[str, dict[str, Figure]]
    confusion: list[list[int]]
    """A row for each true grade; a column for each grade given, and a last one for none."""


@dataclass(frozen=True)
class Count:
    count: int
    share: Figure


@dataclass(frozen=True)
class DraftFigures:
    cases: int
    drafted: int
    overall: dict[str, Figure]
    contradicts_inputs: dict[str, Count]
    differs_from_reference: dict[str, Count]


def grading_figures(scored: Sequence[Scored], scale: Scale, seed: int) -> GradingFigures:
    """Scores the grades, of which some have been predicted."""
    grades = len(scale.grades)
    all_truth, all_given, chances = grade_arrays(scored, scale)
    everyone = Graded(all_truth, all_given, grades)
    all_groups = np.array([each.answer.group for each in scored])
    kept = np.flatnonzero(all_given != NO_GRADE)
    truth, given = all_truth[kept], all_given[kept]
    probabilities, groups = chances[kept], all_groups[kept]

    def score(rows: Rows) -> Scores:
        return agreement(Graded(truth[rows], given[rows], grades), probabilities[rows], scale)

    graded = Graded(truth, given, grades)
    overall = {
        "accuracy": replace(share(truth == given, groups), value=graded.accuracy()),
        "accuracy_of_all": share(all_truth == all_given, all_groups),
        **bootstrap(score, groups, seed, _GRADING_RESAMPLES),
    }
    per_grade = dict(zip(scale.grades, _per_grade(graded, groups), strict=True))
    return GradingFigures(len(scored), len(kept), overall, per_grade, everyone.confusion())


def grade_arrays(scored: Sequence[Scored], scale: Scale) -> tuple[Rows, Rows, NDArray[np.float64]]:
    """Returns the true ranks, those that were given, and the (cases, grades) probabilities."""
    chances = [each.prediction.probabilities if each.prediction else {} for each in scored]
    return (
        np.array([scale.rank(each.truth) for each in scored]),
        np.array([scale.rank(s.prediction.grade) if s.prediction else NO_GRADE for s in scored]),
        np.array([[its.get(grade, 0.0) for grade in scale.grades] for its in chances]),
    )


def agreement(graded: Graded, probabilities: NDArray[np.float64], scale: Scale) -> Scores:
    return {
        "balanced_accuracy": graded.balanced_accuracy(),
        **({"weighted_kappa": graded.weighted_kappa()} if scale.ordered else {}),
        "mcc": graded.mcc(),
        "auc": graded.auc(probabilities),
    }


def draft_figures(answers: Sequence[Answer], protocol: Protocol, seed: int) -> DraftFigures:
    """Scores the drafts. Every answer has a true report, and some have a draft."""
    kept = [answer for answer in answers if answer.reading.draft is not None]
    texts = [drafted(answer, bool(protocol.paired)) for answer in kept]
    groups = np.array([answer.group for answer in kept])
    drafts = [text.draft for text in texts]
    pairs = score_pairs([text.reference for text in texts], drafts)
    reader = reader_of(protocol)
    meaning = count_meaning(texts, reader)
    overall = bootstrap(meaning.summary, groups, seed) | bootstrap(pairs.summary, groups, seed)
    overall["identical"] = share(identical(drafts), groups)

    def counted(found: list[dict[str, bool]]) -> dict[str, Count]:
        by_fault = {fault: [faults[fault] for faults in found] for fault in FAULTS}
        if protocol.scale is None:
            del by_fault["grade"]
        return {fault: Count(sum(hits), share(hits, groups)) for fault, hits in by_fault.items()}

    return DraftFigures(
        len(answers),
        len(kept),
        overall,
        counted([against_inputs(text, reader) for text in texts]),
        counted([against_reference(text, reader) for text in texts]),
    )


def drafted(answer: Answer, paired: bool) -> Drafted:
    """Pairs a draft with its reference: of a report on both eyes, the part on its own."""
    case, reading = answer.case, answer.reading
    reference = case.report or ""
    if paired and {Side.LEFT, Side.RIGHT} <= sides_in(reference):
        reference = own_part(reference, case.record.eye) or reference
    draft = reading.draft or ""
    return Drafted(draft, reference, case.record, case.keywords, reading.grade, case.grade)


def _per_grade(graded: Graded, groups: Rows) -> list[dict[str, Figure]]:
    values = graded.per_grade()
    figures = []
    for label in range(graded.grades):
        is_grade, is_given = graded.truth == label, graded.given == label
        agrees = is_grade == is_given
        among = {"precision": is_given, "sensitivity": is_grade, "specificity": ~is_grade}
        figures.append(
            {
                metric: replace(share(agrees[rows], groups[rows]), value=values[metric][label])
                for metric, rows in among.items()
            }
        )
    return figures
