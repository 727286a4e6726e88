"""Choosing a drafter by its guarded drafts for patients that it has not seen."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from caselight.domain.extras import install_line, is_installed
from caselight.domain.progress import Progress
from caselight.drafting.base import Drafter, Example
from caselight.drafting.table import (
    AUTO,
    DRAFTERS,
    REPORTS_FOR_NETWORK,
    new_drafter,
    would_try_network,
)
from caselight.metrics.captions import caption_scores

PLAIN = "phrases"
_FEWEST_PATIENTS = 20
_HELD_OUT_SHARE = 0.15
_MOST_HELD_OUT = 200
_MARGIN = 1.25
"""How much better the network must be, since it reads worse than it scores, and is slower."""
_METRICS = ("bleu_avg", "cider", "rouge_l")

Judge = Callable[[Drafter, list[Example], list[Example]], list[str]]
"""A function that gives a drafter's guarded drafts for the second list, after the first."""


@dataclass(frozen=True)
class Choice:
    name: str
    drafter: Drafter
    summary: dict[str, Any]


def choose(
    name: str,
    examples: Sequence[Example],
    references: Sequence[str],
    judge: Judge,
    options: dict[str, Any],
    progress: Progress,
) -> Choice:
    held_out = _held_out(examples, options["seed"])
    train = [example for example, out in zip(examples, held_out, strict=True) if not out]
    valid = [example for example, out in zip(examples, held_out, strict=True) if out]
    truths = [reference for reference, out in zip(references, held_out, strict=True) if out]
    names = [name]
    if name == AUTO:
        can_try = valid and would_try_network(name, len(examples)) and is_installed("torch")
        names = [PLAIN, "attention"] if can_try else [PLAIN]

    fitted = {each: new_drafter(each, **options).fit(train, valid, progress) for each in names}
    scores = {}
    for each, drafter in fitted.items() if valid else ():
        measured = caption_scores(truths, judge(drafter, train, valid))
        scores[each] = {metric: round(measured[metric], 4) for metric in _METRICS}
    chosen, why = _best(name, names, scores, len(examples))
    drafter = fitted[chosen]
    if valid and not DRAFTERS[chosen].network:
        drafter = new_drafter(chosen, **options).fit(examples, [], progress)
    summary = {"chosen": chosen, "why": why, "candidates": scores, "held_out": len(valid)}
    return Choice(chosen, drafter, summary)


def _held_out(examples: Sequence[Example], seed: int) -> list[bool]:
    patients, patient_of, sizes = np.unique(
        [example.group or 0 for example in examples], return_inverse=True, return_counts=True
    )
    if len(patients) < _FEWEST_PATIENTS:
        return [False] * len(examples)
    order = np.random.default_rng(seed).permutation(len(patients))
    room = min(_HELD_OUT_SHARE * len(examples), _MOST_HELD_OUT)
    order = order[sizes[order] <= room]
    held_out: list[bool] = np.isin(patient_of, order[np.cumsum(sizes[order]) <= room]).tolist()
    return held_out


def _best(
    asked: str, names: list[str], scores: dict[str, dict[str, float]], reports: int
) -> tuple[str, str]:
    if asked != AUTO:
        return asked, "It was asked for."
    if not would_try_network(asked, reports):
        return (
            PLAIN,
            f"The network is tried from {REPORTS_FOR_NETWORK} reports; there are {reports}.",
        )
    if not is_installed("torch"):
        return PLAIN, f"Trying the network needs the extra 'torch'. {install_line('torch')}"
    if len(names) == 1:
        return PLAIN, "Too few patients could be held out to try the network."
    plain, network = (np.array(list(scores[name].values())) + 1e-3 for name in names)
    gain = float(np.exp(np.log(network / plain).mean()))
    why = f"On held-out patients the network scored {gain:.2f} times what phrases did"
    return (names[1] if gain > _MARGIN else PLAIN), f"{why}, and needs {_MARGIN}."
