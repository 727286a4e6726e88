"""Candidate drafts from the network."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
import torch
from numpy.typing import NDArray

from caselight.drafting.attention.network import Memory, Network
from caselight.drafting.attention.paths import Paths
from caselight.drafting.attention.tokens import END, FIRST_WORD, KEYWORD, MOST_WORDS, START

_TEMPERATURE = 0.7
_EAGERNESS = 3.0
"""The factor on a keyword's probability. Reports often omit keywords, but a draft never may."""


@dataclass
class _Draft:
    unsaid: list[list[int]]
    numbers: list[int] = field(default_factory=lambda: [START])
    path: list[int] = field(default_factory=lambda: [START])
    """The same numbers, with each copied keyword as one step."""
    copying: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class Sampler:
    network: Network
    paths: Paths
    filler: Collection[int]
    """The words that may come twice in a draft."""

    @torch.no_grad()
    def sample(
        self, memory: Memory, keywords: list[list[int]], count: int, length: float, seed: int
    ) -> list[list[int]]:
        """Returns paths that go on to `length` words if they can, so that they can be cut."""
        generator = np.random.default_rng(seed)
        drafts = [_Draft(list(keywords)) for _ in range(count)]
        while going := [d for d in drafts if d.numbers[-1] != END and len(d.numbers) < MOST_WORDS]:
            memories = memory.repeated(len(going))
            states = self.network.decode(memories, torch.tensor([d.numbers for d in going]))
            chances = self.network.chances(memories, states[:, -1:])[:, 0].double().numpy()
            for draft, row in zip(going, chances, strict=True):
                if not draft.copying:
                    step = self._step(draft, row, length, generator)
                    draft.path.append(step)
                    draft.copying = list(draft.unsaid.pop(0)) if step == KEYWORD else [step]
                draft.numbers.append(draft.copying.pop(0))
        return [draft.path for draft in drafts]

    def _step(
        self,
        draft: _Draft,
        chances: NDArray[np.float64],
        length: float,
        generator: np.random.Generator,
    ) -> int:
        used = {n for n in draft.numbers if n >= FIRST_WORD and n not in self.filler}
        steps = [n for n in self.paths.after(draft.path) if n not in used and n != KEYWORD]
        weights = [chances[n] * (n != END or len(draft.numbers) > length) for n in steps]
        if draft.unsaid and KEYWORD in self.paths.after(draft.path):
            steps.append(KEYWORD)
            weights.append(_EAGERNESS * chances[list(set(draft.unsaid[0]))].sum())
        if not steps:
            return END
        tempered = (np.array(weights) + 1e-12) ** (1 / _TEMPERATURE)
        return steps[generator.choice(len(steps), p=tempered / tempered.sum())]
