"""Tuning a few of DINOv2's middle blocks to a library's grades and findings, all in one network.

The blocks below stay frozen and run in 8 bits, so each step can afford a freshly altered view of
each image, and memory does not grow with the library. The blocks above are dropped.
"""

import math
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import nn
from torch.nn import functional

from caselight.domain.state import State
from caselight.features.backend import choose_backend, network_on
from caselight.features.patches import Patches
from caselight.features.tuned import TUNED_BACKBONE, Task
from caselight.features.views import altered, rare_cases_more_often
from caselight.features.vit import Array, Transformer
from caselight.features.vit_torch import best_device, torch_block
from caselight.features.workers import core_count, in_threads
from caselight.images.field import crop_to_field

_BATCH = 8
_VIEWS_FOR_A_CORE = 2
_ATTENTION_WIDTH = 128
_WARM_UP_SHARE, _FIRST_RATE = 0.08, 0.04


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
    """The cases to tune on. `picture` decodes a row."""

    picture: Callable[[int], Image.Image]
    tasks: Sequence[Task]
    targets: NDArray[np.floating]
    """(cases, outputs): 1, 0 or NaN for unknown. An ordered scale asks if it is worse than each."""
    sizes: NDArray[np.intp]
    """How many cases share each one's rarest grade or finding."""


class Tuner:
    """All that is random follows from the seed and the step, so a stop changes no result."""

    def __init__(
        self, pretrained: Mapping[str, Array], cases: TrainingSet, schedule: Schedule, seed: int
    ) -> None:
        self._cases, self._schedule, self._seed = cases, schedule, seed
        views = min(int(schedule.epochs * len(cases.targets)), schedule.most_views)
        self.done, self.steps = 0, math.ceil(views / _BATCH)
        self._rows = rare_cases_more_often(cases.sizes, self.steps * _BATCH, seed)
        self._patches = Patches(TUNED_BACKBONE, schedule.side)
        trunk = Transformer(pretrained, self._patches, [schedule.frozen_blocks])
        self._trunk = network_on(choose_backend(), trunk)

        self._device = device = best_device()
        self._in_bfloat16 = _has_quick_bfloat16(device)
        self._targets = torch.tensor(cases.targets[self._rows], dtype=torch.float32, device=device)
        self._shares = (self._targets.nansum(0) + 0.5) / (self._targets.isfinite().sum(0) + 1)
        torch.manual_seed(seed)
        # A processor learns a third more slowly through the fused attention, in 16 bits.
        fused = device.type != "cpu" or not self._in_bfloat16
        tuned = range(schedule.frozen_blocks, schedule.depth)
        blocks = {str(index): torch_block(trunk, index, fused=fused) for index in tuned}
        self._top = top = _Top(blocks, trunk.width, len(self._shares)).to(device)
        self._optimiser = torch.optim.AdamW(
            [{"params": top.blocks.parameters()}, {"params": top.head.parameters()}],
            weight_decay=0.05,
            fused=True,
        )

    def run(self) -> Generator[int, None, None]:
        """Takes the steps that are left, and gives the number of each once it is done."""
        stream = in_threads(self._tokens_of, range(self.done * _BATCH, len(self._rows)))
        piece = _VIEWS_FOR_A_CORE if self._device.type == "cpu" else _BATCH
        parameters = list(self._top.parameters())
        with _one_thread_each(), ThreadPoolExecutor(core_count()) as cores:
            while self.done < self.steps:
                tokens = torch.tensor(np.stack(list(islice(stream, _BATCH))), device=self._device)
                targets = self._targets[self.done * _BATCH :][:_BATCH]
                pieces = cores.map(self._gradients, tokens.split(piece), targets.split(piece))
                for parameter, first, *others in zip(parameters, *pieces, strict=True):
                    parameter.grad = sum(others, first)
                nn.utils.clip_grad_norm_(parameters, 1.0)
                self._step()
                yield self.done

    def weights(self) -> dict[str, Array]:
        """Returns those that changed, under the names that `TunedNetwork` reads."""
        return _arrays(self._top.state_dict())

    def state(self) -> State:
        moments = self._optimiser.state_dict()["state"]
        return State.of(
            weights=State({"done": self.done}, self.weights()),
            **{f"moments {number}": State({}, _arrays(its)) for number, its in moments.items()},
        )

    def resume(self, state: State) -> None:
        def tensors(part: str) -> dict[str, torch.Tensor]:
            return {name: torch.tensor(array) for name, array in state.part(part).arrays.items()}

        self.done = state.metadata["weights"]["done"]
        self._top.load_state_dict(tensors("weights"))
        moments = {n: tensors(f"moments {n}") for n, _ in enumerate(self._top.parameters())}
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": moments})

    def _tokens_of(self, view: int) -> Array:
        square = crop_to_field(self._cases.picture(int(self._rows[view])), self._schedule.side)
        shown = altered(square, np.random.default_rng([self._seed, view]))
        return self._trunk(self._patches.of(shown))[0]

    def _gradients(self, tokens: torch.Tensor, targets: torch.Tensor) -> Sequence[torch.Tensor]:
        with torch.autocast(self._device.type, torch.bfloat16, enabled=self._in_bfloat16):
            logits = self._top(tokens)
        loss = _loss(logits.float(), targets, self._shares, self._cases.tasks) / _BATCH
        return torch.autograd.grad(loss, list(self._top.parameters()))

    def _step(self) -> None:
        share = np.interp(self.done / self.steps, [0, _WARM_UP_SHARE, 1], [_FIRST_RATE, 1, 0])
        peaks = self._schedule.block_rate, self._schedule.head_rate
        for group, peak in zip(self._optimiser.param_groups, peaks, strict=True):
            group["lr"] = peak * float(share)
        self._optimiser.step()
        self.done += 1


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
    """Returns the sum of the cross-entropies of all that is known of these cases."""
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
    return torch.cat(losses, dim=1).sum()


def _arrays(tensors: Mapping[str, torch.Tensor]) -> dict[str, Array]:
    return {name: tensor.cpu().numpy() for name, tensor in tensors.items()}


@contextmanager
def _one_thread_each() -> Iterator[None]:
    """PyTorch's threads spin while they wait for each other, so one busy core stalls them all."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def _has_quick_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
