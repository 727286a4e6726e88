"""From two models' answers on the same cases to paired differences, by patient."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import Any, TypeVar

import numpy as np

from caselight.domain.protocol import Protocol
from caselight.domain.reading import Status
from caselight.domain.scale import Scale
from caselight.findings.reader import reader_of
from caselight.metrics.captions import PairScores, score_pairs
from caselight.metrics.grades import NO_GRADE, Graded, auc
from caselight.metrics.intervals import Rows, Scores
from caselight.metrics.meaning import count_meaning
from caselight.metrics.paired import Difference, paired
from caselight.metrics.referral import Decision
from caselight.studies.evaluate.answers import Answer, Scored
from caselight.studies.evaluate.figures import agreement, drafted, grade_arrays
from caselight.studies.evaluate.trials import FEWEST_PATIENTS

_Item = TypeVar("_Item")
_Scorer = Callable[[Rows], Scores]
_TEXT_METRICS = ("bleu_avg", "cider", "rouge_l")


@dataclass(frozen=True)
class Differences:
    cases: int
    compared: int
    """Those that both answered. Only `accuracy_of_all` and `ungradable` count the others."""
    overall: dict[str, Difference]


def grade_differences(
    first: Sequence[Scored], second: Sequence[Scored], scale: Scale, seed: int
) -> Differences | None:
    def scorer(scored: Sequence[Scored]) -> _Scorer:
        truth, given, probabilities = grade_arrays(scored, scale)

        def score(rows: Rows) -> Scores:
            graded = Graded(truth[rows], given[rows], len(scale.grades))
            return {"accuracy": graded.accuracy(), **agreement(graded, probabilities[rows], scale)}

        return score

    truth, given, _ = grade_arrays([*first, *second], scale)
    groups = [each.answer.group for each in first]
    of_all = {"accuracy_of_all": truth == given}
    return _differences([*first, *second], given != NO_GRADE, groups, scorer, of_all, seed)


def referral_differences(
    first: Sequence[Decision], second: Sequence[Decision], seed: int
) -> Differences | None:
    def scorer(decisions: Sequence[Decision]) -> _Scorer:
        needed = np.array([each.needed for each in decisions], bool)
        is_right = needed == np.array([each.referred for each in decisions], bool)
        chances = np.array([each.probability or 0.0 for each in decisions])
        return lambda rows: {
            "sensitivity": _mean(is_right[rows][needed[rows]]),
            "specificity": _mean(is_right[rows][~needed[rows]]),
            "auc": auc(needed[rows], chances[rows]),
        }

    refused = np.array([each.referred is None for each in (*first, *second)], bool)
    groups = [each.group for each in first]
    return _differences([*first, *second], ~refused, groups, scorer, {"ungradable": refused}, seed)


def draft_differences(
    first: Sequence[Answer], second: Sequence[Answer], protocol: Protocol, seed: int
) -> Differences | None:
    def scorer(answers: Sequence[Answer]) -> _Scorer:
        texts = [drafted(answer, bool(protocol.paired)) for answer in answers]
        meaning, half = count_meaning(texts, reader_of(protocol)), len(texts) // 2
        # Apart, since CIDEr weighs words by the references, and would count each one twice.
        halves = [
            score_pairs([text.reference for text in its], [text.draft for text in its])
            for its in (texts[:half], texts[half:])
        ]
        columns = ([getattr(its, field.name) for its in halves] for field in fields(PairScores))
        pairs = PairScores(*map(np.concatenate, columns))

        def score(rows: Rows) -> Scores:
            overlap = pairs.summary(rows)
            return meaning.summary(rows) | {name: overlap[name] for name in _TEXT_METRICS}

        return score

    both = [a for a in (*first, *second) if a.case.report and a.reading.status != Status.UNREADABLE]
    has_draft = np.array([answer.reading.draft is not None for answer in both], bool)
    groups = [answer.group for answer in both[: len(both) // 2]]
    return _differences(both, has_draft, groups, scorer, {}, seed)


def _differences(
    answers: Sequence[_Item],
    is_answered: Any,
    groups: Sequence[int],
    scorer: Callable[[Sequence[_Item]], _Scorer],
    shares_of_all: dict[str, Any],
    seed: int,
) -> Differences | None:
    """All but `groups` hold the first model's rows and then the second's. None is for too few."""
    count, patients = len(groups), np.array(groups)
    kept = np.flatnonzero(is_answered[:count] & is_answered[count:])
    if len(set(patients[kept])) < FEWEST_PATIENTS:
        return None
    overall = paired(scorer([answers[row] for row in (*kept, *kept + count)]), patients[kept], seed)
    if shares_of_all:
        overall |= paired(
            lambda rows: {name: _mean(hits[rows]) for name, hits in shares_of_all.items()},
            patients,
            seed,
        )
    return Differences(count, len(kept), overall)


def _mean(hits: Any) -> float | None:
    return np.count_nonzero(hits) / len(hits) if len(hits) else None
