"""Training the network, until the held-out reports stop becoming likelier."""

import copy
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from caselight.domain.progress import Progress
from caselight.drafting.attention.network import Inputs, Network
from caselight.drafting.attention.tokens import PAD, UNKNOWN

_TASK = "Learning to draft with attention"
_BATCH = 16
_RATE = 0.002
_WARM_STEPS = 30
_FEWEST_STEPS, _MOST_STEPS = 10, 250
"""The bounds of a round, which is otherwise one pass over the reports."""
_MOST_ROUNDS = 30
_ROUNDS_WITHOUT_VALIDATION = 12
_PATIENCE = 3
_WITHOUT_KEYWORDS = 0.15
"""The share of examples shown without keywords, since a doctor may give none."""


@dataclass(frozen=True)
class Item:
    image: Tensor
    regions: Tensor
    grade: int
    keywords: list[int]
    report: list[int]


def inputs_of(items: Sequence[Item]) -> Inputs:
    return Inputs(
        torch.stack([item.image for item in items]),
        torch.stack([item.regions for item in items]).float(),
        torch.tensor([item.grade for item in items]),
        _padded([item.keywords or [PAD] for item in items]),
    )


def train_network(
    network: Network, train: Sequence[Item], valid: Sequence[Item], progress: Progress
) -> None:
    steps = min(max(len(train) // _BATCH, _FEWEST_STEPS), _MOST_STEPS)
    rounds = _MOST_ROUNDS if valid else _ROUNDS_WITHOUT_VALIDATION
    optimiser = torch.optim.AdamW(network.parameters(), _RATE, weight_decay=0.1, fused=True)
    warming = torch.optim.lr_scheduler.LinearLR(optimiser, 0.1, total_iters=_WARM_STEPS)
    # The running average of the weights is steadier than any one step's.
    average = copy.deepcopy(network).eval().requires_grad_(False)
    batches = _endless_batches(train)
    best_loss, best_round, best_weights = math.inf, 0, network.state_dict()
    for done in range(rounds):
        for step in range(steps):
            progress(_TASK, done * steps + step, rounds * steps)
            optimiser.zero_grad()
            _losses(network, next(batches), _WITHOUT_KEYWORDS).mean().backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimiser.step()
            warming.step()
            for mean, weight in zip(average.parameters(), network.parameters(), strict=True):
                mean.lerp_(weight.detach(), 1 / steps)
        loss = _mean_loss(average, valid) if valid else -done
        if loss < best_loss:
            best_loss, best_round, best_weights = loss, done, copy.deepcopy(average.state_dict())
        elif done - best_round >= _PATIENCE:
            break
    progress(_TASK, rounds * steps, rounds * steps)
    network.load_state_dict(best_weights)
    network.eval()


def _losses(network: Network, items: Sequence[Item], without_keywords: float = 0.0) -> Tensor:
    """Returns the negative log-likelihood of each word."""
    inputs = inputs_of(items)
    inputs.keywords[torch.rand(len(items)) < without_keywords] = PAD
    reports = _padded([item.report for item in items])
    can_copy = (reports[:, :, None] == inputs.keywords[:, None]).any(dim=2)
    reports = reports.masked_fill((reports >= network.word.num_embeddings) & ~can_copy, UNKNOWN)
    memory = network.encode(inputs)
    chances = network.chances(memory, network.decode(memory, reports[:, :-1]))
    wanted = reports[:, 1:]
    return -(chances.gather(2, wanted[:, :, None])[:, :, 0][wanted != PAD] + 1e-9).log()


def _mean_loss(network: Network, items: Sequence[Item]) -> float:
    ordered = sorted(items, key=lambda item: len(item.report))
    batches = (ordered[start : start + _BATCH] for start in range(0, len(ordered), _BATCH))
    return float(torch.cat([_losses(network, batch) for batch in batches]).mean())


def _endless_batches(items: Sequence[Item]) -> Iterator[list[Item]]:
    """Yields batches of reports of about one length, since padding costs as much as words."""
    lengths = torch.tensor([len(item.report) for item in items])
    while True:
        batches = torch.argsort(lengths * (1 + 0.5 * torch.rand(len(items)))).split(_BATCH)
        for number in torch.randperm(len(batches)).tolist():
            yield [items[row] for row in batches[number].tolist()]


def _padded(rows: list[list[int]]) -> Tensor:
    return pad_sequence([torch.tensor(row) for row in rows], batch_first=True, padding_value=PAD)
