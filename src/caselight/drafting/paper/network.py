"""Image features and keywords in, scores for the next word out: one fusion and one decoder."""

from collections.abc import Sequence
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from caselight.drafting.paper.decoders.base import Context, Decoder, Plan
from caselight.drafting.paper.fusions import Fusion
from caselight.drafting.paper.settings import DECODERS, FUSIONS, Settings
from caselight.drafting.paper.vocabulary import PAD, Vocabulary

# Features are scaled to the length of this many standard ones, so that one rate of learning suits
# a few hundred of them and many thousand.
_REFERENCE_WIDTH = 256


@dataclass(frozen=True)
class Item:
    """An example with its texts as numbers."""

    vector: NDArray[np.float32]
    grid: NDArray[np.float16]
    keywords: list[int]
    words: list[int]
    """START, the report, and END unless the report was cut."""


class Batch(NamedTuple):
    vectors: Tensor
    """(batch, features)"""
    grids: Tensor
    """(batch, regions, channels)"""
    keywords: Tensor
    """(batch, longest), padded"""
    words: Tensor
    """(batch, longest), padded"""


def batch_of(items: Sequence[Item]) -> Batch:
    def padded(texts: list[list[int]]) -> Tensor:
        longest = max(map(len, texts))
        return torch.tensor([t + [PAD] * (longest - len(t)) for t in texts], dtype=torch.int64)

    return Batch(
        torch.from_numpy(np.stack([item.vector for item in items])).float(),
        torch.from_numpy(np.stack([item.grid for item in items])).float(),
        padded([item.keywords for item in items]),
        padded([item.words for item in items]),
    )


class Projection(nn.Module):
    """Frozen features, standardised and then mapped by a learnt matrix: the paper's W_d."""

    mean: Tensor
    scale: Tensor

    def __init__(self, features: int, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(features))
        self.register_buffer("scale", torch.ones(features))
        self.linear = nn.Linear(features, width)

    def standardise(self, samples: Tensor) -> None:
        samples = samples.flatten(end_dim=-2)
        spread = samples.std(dim=0, correction=0)
        # A feature that hardly varies in training must not explode on a new image.
        spread = spread + 0.1 * spread.mean()
        length = (len(spread) / _REFERENCE_WIDTH) ** 0.5
        self.mean = samples.mean(dim=0)
        self.scale = torch.where(spread > 1e-6, 1 / (spread * length), 0)

    def forward(self, features: Tensor) -> Tensor:
        projected: Tensor = self.linear((features - self.mean) * self.scale)
        return projected


class Network(nn.Module):
    def __init__(
        self,
        decoder: str,
        fusion: str | None,
        settings: Settings,
        vocabulary: Vocabulary,
        features: int,
        channels: int,
    ) -> None:
        """With no `fusion` it takes no keywords, and with no `channels` no regions."""
        super().__init__()
        self.image = Projection(features, settings.embedding)
        self.regions = Projection(channels, settings.hidden) if channels else None
        self.fusion: Fusion | None = None
        if fusion:
            self.fusion = resolve_name(FUSIONS[fusion])(settings)
            self.keywords = nn.Embedding(len(vocabulary), settings.embedding, padding_idx=PAD)
        plan = Plan(settings, vocabulary, self.fusion.width if self.fusion else 0)
        self.decoder: Decoder = resolve_name(DECODERS[decoder])(plan)
        self.dropout = nn.Dropout(settings.dropout)
        self.output = nn.Linear(self.decoder.width, len(vocabulary))

    def standardise(self, sample: Batch) -> None:
        self.image.standardise(sample.vectors)
        if self.regions:
            self.regions.standardise(sample.grids)

    def encode(self, batch: Batch) -> Context:
        image = self.dropout(self.image(batch.vectors))
        fused = image[:, :0]
        if self.fusion:
            counts = (batch.keywords != PAD).sum(dim=1)
            fused = self.fusion(image, self.keywords(batch.keywords), counts)
        regions = self.regions(batch.grids).tanh() if self.regions else batch.grids
        return Context(image, fused, regions)

    def report_loss(self, context: Context, words: Tensor) -> Tensor:
        """Equation 7: the negative log-likelihood of every word, summed over the batch."""
        wanted = words[:, 1:]
        present = wanted != PAD
        outputs, _ = self.decoder.read(context, words[:, :-1], self.decoder.start(context))
        scores = self.output(self.dropout(outputs[present]))
        return nn.functional.cross_entropy(scores, wanted[present], reduction="sum")
