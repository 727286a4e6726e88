"""The product's tuning with every choice laid open, for `benchmarks.networks` to compare.

`Recipe()` is the plain recipe that the others are compared with: a network for one scale, with
shared attention. The product's is `recommended` there, with dust added to the views. Unlike the
product, this alters whole batches as tensors, and runs the frozen blocks in PyTorch, so that a GPU
tunes a network in a few seconds.
"""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
import timm
import torch
from safetensors.numpy import load_file
from torch import nn
from torch.nn import functional
from torch.utils.flop_counter import FlopCounterMode

from caselight.features.backbone import DINOV2_SMALL
from caselight.features.patches import Patches
from caselight.features.vit import Transformer
from caselight.features.vit_torch import best_device, torch_block
from caselight.features.weights import find_weights

DEVICE = best_device()
GRADE, DIAGNOSIS, FINDINGS = slice(0, 4), slice(4, 11), slice(11, 20)
"""The columns of all labels and outputs. A label is 0 or 1, or NaN where it is not known."""
OUTPUTS = FINDINGS.stop
_EAGER_STEPS = 3


@dataclass(frozen=True)
class Recipe:
    weights: tuple[float, float, float] = (1, 0, 0)
    """What the mean losses of the grade, the diagnosis and the findings count for."""
    side: int = 336
    tiles: int = 1
    """With 2, each quarter of the picture passes the blocks alone, and the head sees them all."""
    frozen: int = 6
    """The blocks that stay as they are. With none, the patch projection is tuned too."""
    depth: int = 9
    convolutional: str = ""
    """A timm network that is tuned whole, in the transformer's place."""
    pooling: str = "shared"
    """Four maps of attention `shared` by all outputs, or its `own` for each."""
    views: int = 8000
    batch: int = 8
    rate: float = 6e-5
    head_rate: float = 1e-3
    rate_decay: float = 1
    """Each block's rate against that of the block above."""
    rarity: float = 0.5
    """An image is shown in proportion to its class's size to the minus this."""
    rare_findings: bool = False
    """Whether an image's class is its rarest label of any kind, and not only its grade."""
    turn: float = 0
    """The greatest rotation, in degrees."""
    zoom: float = 0
    colour: float = 1
    blurred: float = 0.25
    kept: float = 1
    """The share of the patches that a training view keeps."""
    contrast: float = 0
    """How many times its departure from the local mean is added to each pixel, in reading too."""
    averaged: float = 0
    """The last share of the steps, over which the rate stands still and weights are averaged."""
    starter: "Recipe | None" = None

    @property
    def work(self):
        """The tuning's floating-point operations. Tuning a layer costs three times running it."""
        if self.convolutional:
            return self.views * 3 * _convolutional_work(self.convolutional, self.side)
        tokens = len(Patches(DINOV2_SMALL, self.side).in_circle) * self.kept / self.tiles**2 + 1
        block = self.tiles**2 * (24 * 384**2 * tokens + 4 * 384 * tokens**2)
        return self.views * block * (self.frozen + 3 * (self.depth - self.frozen))


class VisionTransformer(nn.Module):
    """Gives the tokens of a batch of standardised squares."""

    def __init__(self, recipe):
        super().__init__()
        patches = Patches(DINOV2_SMALL, recipe.side)
        source = Transformer(_pretrained(), patches, [recipe.depth])
        projection, offsets = map(torch.tensor, source.embedding())
        self.projection = nn.Parameter(projection, requires_grad=not recipe.frozen)
        self.blocks = nn.ModuleList(torch_block(source, index) for index in range(recipe.depth))
        self.blocks[: recipe.frozen].requires_grad_(False)
        self.width, self.tiles = source.width, recipe.tiles**2
        y, x = np.array(divmod(patches.in_circle, patches.cells)) * recipe.tiles // patches.cells
        by_tile = np.lexsort((x, y))
        fixed = {
            "places": torch.tensor(patches.in_circle[by_tile]),
            "offsets": offsets[by_tile],
            "class_token": torch.tensor(source.class_token),
        }
        for name, value in fixed.items():
            self.register_buffer(name, value, persistent=False)

    def layers(self):
        return [[self.projection], *(block.parameters() for block in self.blocks)]

    def embed(self, pixels, kept=None):
        size = DINOV2_SMALL.patch
        patches = pixels.unfold(2, size, size).unfold(3, size, size).permute(0, 2, 3, 1, 4, 5)
        patches, offsets = patches.flatten(3).flatten(1, 2)[:, self.places], self.offsets
        if kept is not None:
            patches, offsets = patches.take_along_dim(kept[..., None], 1), offsets[kept]
        tokens = patches @ self.projection.T + offsets
        tokens = tokens.reshape(len(pixels) * self.tiles, -1, self.width)
        return torch.cat([self.class_token.expand(len(tokens), 1, -1), tokens], 1)

    def forward(self, pixels, kept=None):
        tokens = self.embed(pixels, kept)
        for block in self.blocks:
            tokens = block(tokens)
        return tokens.reshape(len(pixels), -1, self.width)


class Convolutional(nn.Module):
    """Gives the last map's cells as tokens."""

    def __init__(self, recipe):
        super().__init__()
        self.network = _timm_network(recipe.convolutional).to(memory_format=torch.channels_last)
        self.width = self.network.num_features

    def layers(self):
        return [self.parameters()]

    def forward(self, pixels, kept=None):
        maps = self.network.forward_features(pixels.contiguous(memory_format=torch.channels_last))
        return maps.flatten(2).transpose(1, 2)


class Network(nn.Module):
    def __init__(self, recipe):
        super().__init__()
        self.recipe = recipe
        self.body = (Convolutional if recipe.convolutional else VisionTransformer)(recipe)
        width, shared = self.body.width, recipe.pooling == "shared"
        self.head = nn.ModuleDict(
            {
                "look": nn.Linear(width, 128),
                "attend": nn.Linear(128, 4 if shared else OUTPUTS),
                "decide": nn.Linear(4 * width if shared else width, OUTPUTS),
            }
        )
        usual = torch.tensor([DINOV2_SMALL.mean, DINOV2_SMALL.spread])
        self.register_buffer("usual", usual[..., None, None])

    def standardised(self, pixels):
        if self.recipe.contrast:
            pixels = pixels + self.recipe.contrast * _local_departures(pixels)
        return (pixels - self.usual[0]) / self.usual[1]

    def forward(self, pixels, kept=None):
        pixels = self.standardised(pixels)
        with torch.autocast(DEVICE.type, torch.bfloat16, cache_enabled=False):
            tokens = self.body(pixels, kept)
            tokens = functional.layer_norm(tokens, tokens.shape[-1:], eps=1e-6)
            attention = self.head["attend"](self.head["look"](tokens).tanh()).softmax(1)
            if self.recipe.pooling == "own":
                return (attention * self.head["decide"](tokens)).sum(1).float()
            return self.head["decide"]((attention.transpose(1, 2) @ tokens).flatten(1) / 4).float()

    @torch.no_grad()
    def estimates(self, squares):
        """Returns each output's probability, with all diagnoses taken as equally common."""
        self.eval()
        logits = torch.cat([self(resized(part, self.recipe.side)) for part in squares.split(32)])
        chances = logits.sigmoid()
        chances[:, DIAGNOSIS] = logits[:, DIAGNOSIS].softmax(1)
        return chances.cpu().numpy()


class Tuning:
    """One network's tuning. All that is random is drawn first, so a GPU can replay the step."""

    def __init__(self, recipe, squares, labels, rows, seed, start=None):
        torch.manual_seed(seed)
        rng = np.random.default_rng(seed)
        self.recipe, self.squares = recipe, squares
        self.network = Network(recipe).to(DEVICE)
        if start:
            self.network.load_state_dict(start.state_dict())
        self.steps = math.ceil(recipe.views / recipe.batch)
        count = self.steps * recipe.batch
        shown = rows[_order(labels[rows], recipe, count, rng)]
        views = {"rows": shown, "labels": labels[shown], **_alterations(recipe, count, rng)}
        if recipe.kept < 1:
            patches = np.arange(len(self.network.body.places), dtype=np.int32)
            shuffled = rng.permuted(np.tile(patches, (count, 1)), axis=1)
            views["kept"] = shuffled[:, : int(recipe.kept * len(patches))].astype(np.int64)
        self.plan = {
            name: _tensor(each).unflatten(0, (self.steps, -1)) for name, each in views.items()
        }
        self.plan["rate"], self.plan["pull"] = map(_tensor, _schedule(recipe, self.steps))
        self.done = torch.zeros(1, dtype=torch.long, device=DEVICE)
        # With the shares added in the loss, the bare logits treat all diagnoses as equally common.
        shares = (np.nansum(labels[shown], 0) + 0.5) / (np.isfinite(labels[shown]).sum(0) + 1)
        shares[GRADE] = 1
        self.log_shares = _tensor(np.log(shares))

        layers = [[p for p in each if p.requires_grad] for each in self.network.body.layers()]
        groups = [(list(self.network.head.parameters()), recipe.head_rate)]
        groups += [(p, recipe.rate * recipe.rate_decay**n) for n, p in enumerate(layers[::-1]) if p]
        self.tuned = [parameter for parameters, _ in groups for parameter in parameters]
        self.means = [parameter.detach().clone() for parameter in self.tuned]
        self.optimiser = torch.optim.AdamW(
            [{"params": p, "lr": _tensor(np.array(rate)), "peak": rate} for p, rate in groups],
            weight_decay=0.05,
            fused=True,
            capturable=DEVICE.type == "cuda",
        )

    def step(self):
        now = {name: table.index_select(0, self.done)[0] for name, table in self.plan.items()}
        pixels = _altered(resized(self.squares[now["rows"]], self.recipe.side), now)
        logits = self.network(pixels, now.get("kept")) + self.log_shares
        self.optimiser.zero_grad()
        _loss(logits, now["labels"], self.recipe.weights).backward()
        nn.utils.clip_grad_norm_(self.tuned, 1.0)
        for group in self.optimiser.param_groups:
            group["lr"].copy_(group["peak"] * now["rate"])
        self.optimiser.step()
        if self.recipe.averaged:
            for mean, parameter in zip(self.means, self.tuned, strict=True):
                mean.lerp_(parameter.detach(), now["pull"])
        self.done += 1

    def result(self):
        if self.recipe.averaged:
            for mean, parameter in zip(self.means, self.tuned, strict=True):
                parameter.data = mean
        return self.network


def tune_together(tunings):
    """Returns the tuned networks. One small batch cannot fill a GPU, so they share it."""
    steps = tunings[0].steps
    if DEVICE.type != "cuda" or steps <= _EAGER_STEPS:
        for tuning in tunings:
            for _ in range(steps):
                tuning.step()
        return [tuning.result() for tuning in tunings]
    graphs = [(torch.cuda.Stream(), torch.cuda.CUDAGraph()) for _ in tunings]
    torch.cuda.synchronize()
    for tuning, (stream, graph) in zip(tunings, graphs, strict=True):
        with torch.cuda.stream(stream):
            for _ in range(_EAGER_STEPS):
                tuning.step()
        tuning.optimiser.zero_grad()
        with torch.cuda.graph(graph, stream=stream):
            tuning.step()
    for _ in range(steps - _EAGER_STEPS):
        for stream, graph in graphs:
            with torch.cuda.stream(stream):
                graph.replay()
    torch.cuda.synchronize()
    return [tuning.result() for tuning in tunings]


@torch.no_grad()
def frozen_features(squares, side, taps):
    """Returns vectors that are pooled as those of `dinov2-small` are, computed in batches."""
    network = Network(Recipe(side=side, depth=max(taps))).to(DEVICE)

    def vectors(part):
        tokens, pooled = network.body.embed(network.standardised(resized(part, side))), []
        for number, block in enumerate(network.body.blocks, start=1):
            with torch.autocast(DEVICE.type, torch.bfloat16):
                tokens = block(tokens)
            if number in taps:
                unit = functional.layer_norm(tokens, tokens.shape[-1:], eps=1e-6)
                rest = unit[:, 1:]
                pooled += [unit[:, 0], rest.mean(1), rest.std(1), rest.amax(1), rest.amin(1)]
        return torch.cat(pooled, 1)

    return torch.cat([vectors(part) for part in squares.split(32)])


def resized(squares, side):
    """Returns (batch, 3, side, side) pixels from 0 to 1."""
    return functional.interpolate(squares / 255, side, mode="bicubic", antialias=True).clamp(0, 1)


def _order(labels, recipe, count, rng):
    """Returns rows to show. Each comes round at its own pace, the rarer its class the quicker."""
    grades = np.nan_to_num(labels[:, GRADE].sum(1), nan=-1)
    _, classes, sizes = np.unique(grades, return_inverse=True, return_counts=True)
    sizes = sizes[classes]
    if recipe.rare_findings:
        present = labels[:, GRADE.stop :] == 1
        sizes = np.minimum(sizes, np.where(present, present.sum(0), np.inf).min(1))
    pace = sizes.astype(float) ** -recipe.rarity
    rounds = math.ceil(count * pace.max() / pace.sum()) + 1
    times = (np.arange(rounds) + rng.random((len(labels), rounds))) / pace[:, None]
    return times.argsort(axis=None)[:count] // rounds


def _schedule(recipe, steps):
    """Returns each step's share of the peak rate, and its pull on the averaged weights."""
    time, still = np.linspace(0, 1, steps), 1 - recipe.averaged
    rates = np.interp(np.minimum(time, still), [0, 0.08, 1], [0.04, 1, 0])
    return rates, 1 / np.maximum(np.cumsum(time >= still), 1)


def _alterations(recipe, count, rng):
    angles = np.radians(rng.uniform(-1, 1, count) * recipe.turn)
    scales = rng.choice([-1, 1], (count, 1, 2)) * np.exp(
        rng.uniform(-1, 1, (count, 1, 1)) * recipe.zoom
    )
    turns = np.array([[np.cos(angles), -np.sin(angles)], [np.sin(angles), np.cos(angles)]])
    widths = np.where(rng.random(count) < recipe.blurred, rng.uniform(0.3, 1, count), 0.01)
    kernels = np.exp(-0.5 * (np.arange(-2, 3) / widths[:, None]) ** 2)
    gains = rng.normal(0, 0.1, (count, 1, 1, 1)) + rng.normal(0, 0.06, (count, 3, 1, 1))
    return {
        "warp": turns.transpose(2, 0, 1) * scales,
        "kernel": kernels / kernels.sum(1, keepdims=True),
        "gain": np.exp(gains * recipe.colour),
        "gamma": np.exp(rng.normal(0, 0.1, (count, 1, 1, 1)) * recipe.colour),
    }


def _altered(pixels, now):
    """Returns the batch blurred, recoloured, flipped, turned and zoomed."""
    side = pixels.shape[-1]
    kernels, planes = now["kernel"].repeat_interleave(3, 0)[:, None], pixels.flatten(0, 1)[None]
    for kernel in (kernels[:, :, None], kernels[..., None]):
        planes = functional.conv2d(planes, kernel, padding="same", groups=len(kernel))
    pixels = (planes.reshape(pixels.shape).clamp(0) ** now["gamma"] * now["gain"]).clamp(0, 1)
    line = (torch.arange(side, device=DEVICE) + 0.5) * 2 / side - 1
    warp = now["warp"][:, None, None]
    grid = warp[..., 0] * line[:, None] + warp[..., 1] * line[:, None, None]
    return functional.grid_sample(pixels, grid, "bicubic", align_corners=False).clamp(0, 1)


def _local_departures(pixels):
    """Returns each lit pixel less the mean of the lit ones within about a sixteenth of the side."""
    lit = (pixels.amax(1, keepdim=True) > 0.03).float()
    cells = functional.adaptive_avg_pool2d(torch.cat([pixels * lit, lit], 1), 28)
    near = functional.avg_pool2d(cells, 3, stride=1, padding=1)
    near = functional.interpolate(near, pixels.shape[-1], mode="bilinear")
    return (pixels - near[:, :3] / near[:, 3:].clamp(1e-3)) * lit


def _loss(logits, labels, weights):
    known, labels = labels.isfinite(), labels.nan_to_num()
    binary = functional.binary_cross_entropy_with_logits(logits, labels, reduction="none") * known
    diagnosis = -(logits[:, DIAGNOSIS].log_softmax(1) * labels[:, DIAGNOSIS]).sum(1)
    parts = binary[:, GRADE], diagnosis, binary[:, FINDINGS]
    return sum(weight * part.mean() for weight, part in zip(weights, parts, strict=True))


def _tensor(array):
    return torch.tensor(array, dtype=torch.float32 if array.dtype.kind == "f" else None).to(DEVICE)


@cache
def _pretrained():
    return load_file(find_weights(DINOV2_SMALL.name).path)


def _timm_network(name):
    source = {"file": str(find_weights(name).path)}
    return timm.create_model(name, pretrained=True, pretrained_cfg_overlay=source, num_classes=0)


@cache
def _convolutional_work(name, side):
    with FlopCounterMode(display=False) as counter, torch.no_grad():
        timm.create_model(name).eval()(torch.zeros(1, 3, side, side))
    return counter.get_total_flops()
