"""Regions and keywords attend to each other; a decoder attends to both, and writes or copies.

Shapes: b examples, r image regions (the whole image first), k keyword words, t report words,
d the width, v the vocabulary. The copying is See, Liu and Manning's pointer-generator (2017).
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from caselight.drafting.attention.tokens import MOST_KEYWORD_WORDS, MOST_WORDS, PAD, UNKNOWN

_WIDTH = 128
_HEADS = 4
_DECODER_LAYERS = 2
_DROPOUT = 0.2


@dataclass(frozen=True)
class Inputs:
    images: Tensor
    """(b, dimensions)"""
    regions: Tensor
    """(b, r - 1, channels)"""
    grades: Tensor
    """(b,), 0 where there is none"""
    keywords: Tensor
    """(b, k)"""


@dataclass(frozen=True)
class Memory:
    states: Tensor
    """(b, 1 + r + k, d): the grade, the regions, the keywords"""
    padding: Tensor
    keywords: Tensor

    def repeated(self, times: int) -> "Memory":
        """Returns one example's memory, repeated for each of several drafts."""
        return Memory(*(part.expand(times, *part.shape[1:]) for part in vars(self).values()))


class Network(nn.Module):
    def __init__(
        self, words: int, grades: int, dimensions: int, regions: int, channels: int
    ) -> None:
        super().__init__()
        self.word = nn.Embedding(words, _WIDTH)
        self.grade = nn.Embedding(grades + 1, _WIDTH)
        self.image = nn.Linear(dimensions, _WIDTH)
        self.region = nn.Sequential(nn.LayerNorm(channels), nn.Linear(channels, _WIDTH))
        self.source_places = nn.Parameter(torch.empty(2 + regions + MOST_KEYWORD_WORDS, _WIDTH))
        self.target_places = nn.Parameter(torch.empty(MOST_WORDS, _WIDTH))
        for table in (self.word.weight, self.grade.weight, self.source_places, self.target_places):
            nn.init.normal_(table, std=_WIDTH**-0.5)
        # Dropout inside attention would cost a third of the training time on a CPU.
        layer: dict[str, Any] = {"dropout": 0.0, "batch_first": True, "norm_first": True}
        self.encoder = nn.TransformerEncoderLayer(_WIDTH, _HEADS, 2 * _WIDTH, **layer)
        self.decoder = nn.ModuleList(
            nn.TransformerDecoderLayer(_WIDTH, _HEADS, 2 * _WIDTH, **layer)
            for _ in range(_DECODER_LAYERS)
        )
        self.dropout = nn.Dropout(_DROPOUT)
        self.source_norm, self.target_norm = nn.LayerNorm(_WIDTH), nn.LayerNorm(_WIDTH)
        self.bias = nn.Parameter(torch.zeros(words))
        self.pointer = nn.Linear(_WIDTH, _WIDTH)
        self.gate = nn.Linear(_WIDTH, 1)

    def encode(self, inputs: Inputs) -> Memory:
        image = self.image(self.dropout(inputs.images))
        parts = [self.grade(inputs.grades)[:, None], image[:, None], self.region(inputs.regions)]
        states = torch.cat([*parts, self._embed(inputs.keywords)], dim=1)
        states = self.dropout(states + self.source_places[: states.shape[1]] * _WIDTH**0.5 / 2)
        padding = torch.zeros(states.shape[:2], dtype=torch.bool)
        padding[:, -inputs.keywords.shape[1] :] = inputs.keywords == PAD
        states = self.source_norm(self.encoder(states, src_key_padding_mask=padding))
        return Memory(states, padding, inputs.keywords)

    def decode(self, memory: Memory, so_far: Tensor) -> Tensor:
        """Returns the (b, t, d) states. The state at a word has seen no later one."""
        length = so_far.shape[1]
        states = self._embed(so_far) + self.target_places[:length] * _WIDTH**0.5 / 2
        later = torch.ones(length, length, dtype=torch.bool).triu(1)
        for layer in self.decoder:
            states = layer(
                self.dropout(states), memory.states, later, memory_key_padding_mask=memory.padding
            )
        decoded: Tensor = self.dropout(self.target_norm(states))
        return decoded

    def chances(self, memory: Memory, states: Tensor) -> Tensor:
        """Returns each next word's probability, written or copied: (b, t, v + copyable words)."""
        absent = (memory.keywords == PAD)[:, None]
        keywords = memory.states[:, -memory.keywords.shape[1] :]
        pointing = self.pointer(states) @ keywords.transpose(1, 2) / _WIDTH**0.5
        copying = torch.sigmoid(self.gate(states)) * ~absent.all(dim=2, keepdim=True)
        copied = copying * pointing.masked_fill(absent, -1e9).softmax(dim=2)
        written = (1 - copying) * (states @ self.word.weight.T + self.bias).softmax(dim=2)
        written = nn.functional.pad(written, (0, MOST_KEYWORD_WORDS))
        return written.scatter_add(2, memory.keywords[:, None].expand_as(copied), copied)

    def _embed(self, numbers: Tensor) -> Tensor:
        known = numbers.masked_fill(numbers >= self.word.num_embeddings, UNKNOWN)
        embedded: Tensor = self.word(known) * _WIDTH**0.5
        return embedded
