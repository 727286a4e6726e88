"""Tuning a few of DINOv2's middle blocks to a library's grades and findings, all in one network.

The blocks below stay frozen and run in 8 bits, so each step can afford a freshly altered view of
each image, and memory does not grow with the library. The blocks above are dropped.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image, ImageFilter
from torch import nn
from torch.nn import functional

from caselight.domain.progress import Progress
from caselight.features.backend import choose_backend, network_on
from caselight.features.patches import Patches
from caselight.features.tuned import TUNED_BACKBONE, Task
from caselight.features.vit import Array, Transformer
from caselight.features.vit_torch import best_device, torch_block
from caselight.images.field import crop_to_field

_BATCH = 8
_ATTENTION_WIDTH = 128
_WARM_UP_SHARE = 0.08


@dataclass(frozen=True)
class Schedule:
    side: int = 336
    frozen_blocks: int = 6
    depth: int = 9
    epochs: float = 8
    most_views: int = 8000
    block_rate: float = 3e-5
    head_rate: float = 3e-3


@dataclass(frozen=True)
class TrainingSet:
    """The cases to tune on. `picture` decodes a row, and `spread` maps work over the cores."""

    picture: Callable[[int], Image.Image]
    tasks: Sequence[Task]
    targets: NDArray[np.floating]
    """(cases, outputs): 1, 0 or NaN for unknown. An ordered scale asks if it is worse than each."""
    sizes: NDArray[np.intp]
    """How many cases share each one's rarest grade or finding."""
    spread: Callable[[Callable[[int], Array], Iterable[int]], Iterator[Array]]


def tune(
    pretrained: dict[str, Array],
    training_set: TrainingSet,
    schedule: Schedule,
    seed: int,
    progress: Progress,
) -> dict[str, Array]:
    """Returns the weights that changed, under the names that `TunedNetwork` reads."""
    patches = Patches(TUNED_BACKBONE, schedule.side)
    trunk = Transformer(pretrained, patches, [schedule.frozen_blocks])
    run_trunk = network_on(choose_backend(), trunk)
    views = min(int(schedule.epochs * len(training_set.targets)), schedule.most_views)
    steps = math.ceil(views / _BATCH)
    rows = _rare_cases_more_often(training_set.sizes, steps * _BATCH, seed)

    def tokens_of(view: int) -> Array:
        square = crop_to_field(training_set.picture(int(rows[view])), schedule.side)
        return run_trunk(patches.of(_altered(square, np.random.default_rng([seed, view]))))[0]

    device = best_device()
    torch.manual_seed(seed)
    blocks = {str(i): torch_block(trunk, i) for i in range(schedule.frozen_blocks, schedule.depth)}
    targets = torch.tensor(training_set.targets[rows], dtype=torch.float32, device=device)
    shares = (targets.nansum(0) + 0.5) / (targets.isfinite().sum(0) + 1)
    network = _Top(blocks, trunk.width, len(shares)).to(device)
    optimiser = torch.optim.AdamW(
        [{"params": network.blocks.parameters()}, {"params": network.head.parameters()}],
        weight_decay=0.05,
        fused=True,
    )
    rates = torch.optim.lr_scheduler.OneCycleLR(
        optimiser,
        [schedule.block_rate, schedule.head_rate],
        total_steps=steps,
        pct_start=_WARM_UP_SHARE,
        anneal_strategy="linear",
        cycle_momentum=False,
    )
    stream = training_set.spread(tokens_of, range(len(rows)))
    for step in range(steps):
        tokens = torch.tensor(np.stack(list(islice(stream, _BATCH))), device=device)
        with torch.autocast(device.type, torch.bfloat16, enabled=_has_quick_bfloat16(device)):
            logits = network(tokens)
        loss = _loss(logits.float(), targets[step * _BATCH :][:_BATCH], shares, training_set.tasks)
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        rates.step()
        progress("Tuning the network", step + 1, steps)
    return {name: value.cpu().numpy() for name, value in network.state_dict().items()}


class _Top(nn.Module):
    """The tuned blocks, and a map of attention for each output. `TunedNetwork.votes` mirrors it."""

    def __init__(self, blocks: dict[str, nn.Module], width: int, outputs: int) -> None:
        super().__init__()
        self.blocks = nn.ModuleDict(blocks)
        self.head = nn.ModuleDict(
            {
                "look": nn.Linear(width, _ATTENTION_WIDTH),
                "attend": nn.Linear(_ATTENTION_WIDTH, outputs),
                "decide": nn.Linear(width, outputs),
            }
        )

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        for block in self.blocks.values():
            tokens = block(tokens)
        tokens = functional.layer_norm(tokens, tokens.shape[-1:], eps=1e-6)
        attention = self.head["attend"](self.head["look"](tokens).tanh()).softmax(dim=1)
        logits: torch.Tensor = (attention * self.head["decide"](tokens)).sum(dim=1)
        return logits


def _loss(
    logits: torch.Tensor, targets: torch.Tensor, shares: torch.Tensor, tasks: Sequence[Task]
) -> torch.Tensor:
    """Returns a batch's mean of the cross-entropies of all that is known of a case."""
    losses, counts = [], [task.outputs for task in tasks]
    by_task = (each.split(counts, dim=-1) for each in (logits, targets, shares))
    for task, odds, wanted, usual in zip(tasks, *by_task, strict=True):
        known, wanted = wanted.isfinite(), wanted.nan_to_num()
        # With the shares added here, the bare logits treat all classes as equally common.
        odds = odds if task.kind == "ordered" else odds + usual.log()
        if task.kind == "unordered":
            losses.append(-odds.log_softmax(dim=1) * wanted)
        else:
            each = functional.binary_cross_entropy_with_logits(odds, wanted, reduction="none")
            losses.append(each * known)
    return torch.cat(losses, dim=1).sum(dim=1).mean()


def _rare_cases_more_often(sizes: NDArray[np.intp], count: int, seed: int) -> NDArray[np.intp]:
    """Returns the rows to show. Each comes round once in a time that is the root of its size."""
    periods = np.sqrt(sizes)
    rounds = math.ceil(count / (periods.min() * (1 / periods).sum())) + 1
    turns = np.arange(rounds) + np.random.default_rng(seed).random((len(sizes), rounds))
    return np.asarray((turns * periods[:, None]).argsort(axis=None)[:count] // rounds)


def _altered(square: Image.Image, rng: np.random.Generator) -> Image.Image:
    """Returns an augmented picture: dusty, blurred, recoloured and flipped at random."""
    if rng.random() < 0.5:
        square = _dusty(square, rng)
    if rng.random() < 0.25:
        square = square.filter(ImageFilter.GaussianBlur(rng.uniform(0.3, 1.0)))
    gains = np.exp(rng.normal(0, 0.1) + rng.normal(0, 0.06, (3, 1)))
    curves = 255 * np.linspace(0, 1, 256) ** np.exp(rng.normal(0, 0.1)) * gains
    square = square.point(curves.clip(0, 255).round().astype(int).ravel().tolist())
    for flip in (Image.Transpose.FLIP_LEFT_RIGHT, Image.Transpose.FLIP_TOP_BOTTOM):
        if rng.random() < 0.5:
            square = square.transpose(flip)
    return square


def _dusty(square: Image.Image, rng: np.random.Generator) -> Image.Image:
    """Adds the grey shadows of dust on the optics, which would otherwise pass for small lesions."""
    pixels, line = np.asarray(square, np.float32), np.linspace(0, 1, square.width, dtype=np.float32)
    for _ in range(rng.integers(1, 4)):
        width = rng.uniform(0.003, 0.006)
        down, across = (
            np.exp(-0.5 * ((line - at) / width) ** 2) for at in rng.uniform(0.1, 0.9, 2)
        )
        pixels *= 1 - rng.uniform(0.1, 0.45) * np.outer(down, across)[..., None]
    return Image.fromarray(pixels.round().astype(np.uint8))


def _has_quick_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
