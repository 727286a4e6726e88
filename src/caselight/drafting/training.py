"""Training one drafter. A network has some patients held out, to know when to stop."""

from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np

from caselight.domain.progress import Progress
from caselight.drafting.base import Drafter, Example
from caselight.drafting.table import AUTO, DEFAULT, DRAFTERS, new_drafter

_FEWEST_PATIENTS = 20
_HELD_OUT_SHARE = 0.15
_MOST_HELD_OUT = 200


def train_drafter(
    asked: str, examples: Sequence[Example], fusion: str, seed: int, progress: Progress
) -> tuple[Drafter, dict[str, Any]]:
    """Returns the drafter, and what the training's summary says of it."""
    name = DEFAULT if asked == AUTO else asked
    held_out = _held_out(examples, seed) if DRAFTERS[name].network else [False] * len(examples)
    train = [example for example, out in zip(examples, held_out, strict=True) if not out]
    valid = list(compress(examples, held_out))
    drafter = new_drafter(name, fusion=fusion, seed=seed).fit(train, valid, progress)
    why = "It is the default." if asked == AUTO else "It was asked for."
    return drafter, {"chosen": name, "why": why, "held_out": len(valid)}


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
