"""The one training loop of every decoder and fusion."""

import copy
import math
from collections.abc import Iterator, Sequence
from itertools import islice

import torch

from caselight.domain.progress import Progress
from caselight.drafting.paper.network import Batch, Item, Network, batch_of
from caselight.drafting.paper.settings import Settings
from caselight.drafting.paper.vocabulary import PAD

_TASK = "Learning to draft (may stop early)"
# Validation comes after each round: an epoch, but within these numbers of steps.
_SHORTEST_ROUND, _LONGEST_ROUND = 20, 200
_MOST_ROUNDS = 40
_ROUNDS_WITHOUT_VALIDATION = 12
_PATIENCE = 2
_LEAST_GAIN = 0.003
"""The least fall in the validation loss that counts, in nats for each word."""
_SORTED_BATCHES = 8
_LONGEST_GRADIENT = 50.0


def train_network(
    network: Network,
    train: Sequence[Item],
    valid: Sequence[Item],
    settings: Settings,
    progress: Progress,
) -> int:
    """Leaves the network with its best weights, and returns the number of steps behind them."""
    steps = math.ceil(len(train) / settings.batch)
    if settings.epochs:
        rounds, valid = settings.epochs, []
    else:
        rounds = _MOST_ROUNDS if valid else _ROUNDS_WITHOUT_VALIDATION
        steps = min(max(steps, _SHORTEST_ROUND), _LONGEST_ROUND)

    optimiser = torch.optim.Adam(network.parameters(), lr=settings.rate, fused=True)
    batches = _endless_batches(train, settings)
    best_loss, best_round, best_weights = math.inf, 0, network.state_dict()
    for finished in range(1, rounds + 1):
        network.train()
        for step, batch in enumerate(islice(batches, steps)):
            progress(_TASK, (finished - 1) * steps + step, rounds * steps)
            _learn(network, optimiser, batch)
        network.eval()
        loss = _loss_per_word(network, valid, settings.batch) if valid else 0.0
        if not valid or loss < best_loss - _LEAST_GAIN:
            best_loss, best_round = loss, finished
            best_weights = copy.deepcopy(network.state_dict())
        elif finished - best_round >= _PATIENCE:
            break
    progress(_TASK, rounds * steps, rounds * steps)
    network.load_state_dict(best_weights)
    return best_round * steps


def _learn(network: Network, optimiser: torch.optim.Optimizer, batch: Batch) -> None:
    context = network.encode(batch)
    loss = network.report_loss(context, batch.words)
    loss = loss + network.decoder.side_loss(context, batch.words)
    optimiser.zero_grad()
    (loss / len(batch.words)).backward()
    torch.nn.utils.clip_grad_norm_(network.parameters(), _LONGEST_GRADIENT)
    optimiser.step()


def _endless_batches(items: Sequence[Item], settings: Settings) -> Iterator[Batch]:
    """Yields shuffled batches of reports of like length, since padding costs as much as words."""
    size = settings.batch
    while True:
        shuffled = [items[index] for index in torch.randperm(len(items)).tolist()]
        for start in range(0, len(items), size * _SORTED_BATCHES):
            pool = sorted(shuffled[start : start + size * _SORTED_BATCHES], key=_length)
            for place in torch.randperm(math.ceil(len(pool) / size)).tolist():
                batch = batch_of(pool[place * size : (place + 1) * size])
                batch.keywords[torch.rand(len(batch.keywords)) < settings.keyword_dropout] = PAD
                yield batch


@torch.no_grad()
def _loss_per_word(network: Network, items: Sequence[Item], size: int) -> float:
    ordered = sorted(items, key=_length)
    total = 0.0
    for start in range(0, len(ordered), size):
        batch = batch_of(ordered[start : start + size])
        total += float(network.report_loss(network.encode(batch), batch.words))
    return total / sum(_length(item) - 1 for item in items)


def _length(item: Item) -> int:
    return len(item.words)
