"""From answers to figures, each with its interval by patient."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from caselight.domain.scale import Scale
from caselight.metrics.captions import score_pairs
from caselight.metrics.faults import FAULTS, Drafted, against_inputs, against_reference, identical
from caselight.metrics.grades import NO_GRADE, Graded
from caselight.metrics.intervals import Figure, Rows, bootstrap, share
from caselight.studies.evaluate.trials import Answer
from caselight.text.sides import Side, own_part, sides_in

_GRADING_RESAMPLES = 400  # each costs several calls to scikit-learn; enough for two decimals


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


def grading_figures(answers: Sequence[Answer], scale: Scale, seed: int) -> GradingFigures:
    """Scores the grades. Every answer has a true grade, and some have been given one."""
    grades = len(scale.grades)
    everyone = Graded(
        np.array([rank(answer.entry.grade, scale) for answer in answers]),
        np.array([rank(answer.reading.grade, scale) for answer in answers]),
        grades,
    )
    all_groups = np.array([answer.group for answer in answers])
    kept = np.flatnonzero(everyone.given != NO_GRADE)
    truth, given, groups = everyone.truth[kept], everyone.given[kept], all_groups[kept]
    probabilities = np.zeros((len(kept), grades))
    for row, index in enumerate(kept.tolist()):
        for grade, probability in answers[index].reading.probabilities.items():
            probabilities[row, rank(grade, scale)] = probability

    def agreement(rows: Rows) -> dict[str, float | None]:
        graded = Graded(truth[rows], given[rows], grades)
        return {
            "balanced_accuracy": graded.balanced_accuracy(),
            **({"weighted_kappa": graded.weighted_kappa()} if scale.ordered else {}),
            "mcc": graded.mcc(),
            "auc": graded.auc(probabilities[rows]),
        }

    graded = Graded(truth, given, grades)
    overall = {
        "accuracy": replace(share(truth == given, groups), value=graded.accuracy()),
        "accuracy_of_all": share(everyone.truth == everyone.given, all_groups),
        **bootstrap(agreement, groups, seed, _GRADING_RESAMPLES),
    }
    per_grade = dict(zip(scale.grades, _per_grade(graded, groups), strict=True))
    return GradingFigures(len(answers), len(kept), overall, per_grade, everyone.confusion())


def draft_figures(
    answers: Sequence[Answer], scale: Scale | None, paired: bool, seed: int
) -> DraftFigures:
    """Scores the drafts. Every answer has a true report, and some have a draft."""
    kept = [answer for answer in answers if answer.reading.draft is not None]
    texts = [drafted(answer, paired) for answer in kept]
    groups = np.array([answer.group for answer in kept])
    drafts = [text.draft for text in texts]
    pairs = score_pairs([text.reference for text in texts], drafts)
    overall = bootstrap(pairs.summary, groups, seed)
    overall["identical"] = share(identical(drafts), groups)

    def counted(found: list[dict[str, bool]]) -> dict[str, Count]:
        by_fault = {fault: [faults[fault] for faults in found] for fault in FAULTS}
        if scale is None:
            del by_fault["grade"]
        return {fault: Count(sum(hits), share(hits, groups)) for fault, hits in by_fault.items()}

    return DraftFigures(
        len(answers),
        len(kept),
        overall,
        counted([against_inputs(text, scale) for text in texts]),
        counted([against_reference(text, scale) for text in texts]),
    )


def drafted(answer: Answer, paired: bool) -> Drafted:
    """Pairs a draft with its reference: of a report on both eyes, the part on its own."""
    entry, reading = answer.entry, answer.reading
    reference = entry.report or ""
    if paired and {Side.LEFT, Side.RIGHT} <= sides_in(reference):
        reference = own_part(reference, entry.record.eye) or reference
    draft = reading.draft or ""
    return Drafted(draft, reference, entry.record, entry.keywords, reading.grade, entry.grade)


def rank(grade: str | None, scale: Scale) -> int:
    """Returns a grade's rank, however the model spelt it when it was trained."""
    return NO_GRADE if grade is None else scale.rank(scale.parse(grade))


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
