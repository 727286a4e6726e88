"""What the decoders share. One method reads a whole report in training and one word in search."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn

from caselight.drafting.paper.settings import Settings
from caselight.drafting.paper.vocabulary import Vocabulary

Memory = tuple[Tensor, ...]
"""What a decoder keeps of the words so far. Each tensor has a row for each text."""


class Context(NamedTuple):
    """What stays the same from word to word."""

    image: Tensor
    """(batch, embedding)"""
    fused: Tensor
    """(batch, fused width), which is 0 in a network without keywords."""
    regions: Tensor
    """(batch, regions, hidden), with no regions for a decoder that has no use for them."""


@dataclass(frozen=True)
class Plan:
    settings: Settings
    vocabulary: Vocabulary
    fused_width: int


class Decoder(nn.Module, ABC):
    def __init__(self, plan: Plan) -> None:
        super().__init__()
        self.hidden = self.width = plan.settings.hidden
        self.embedding = nn.Embedding(len(plan.vocabulary), plan.settings.embedding)
        self.input_width = plan.settings.embedding + plan.fused_width

    @abstractmethod
    def start(self, context: Context) -> Memory: ...

    @abstractmethod
    def read(self, context: Context, words: Tensor, memory: Memory) -> tuple[Tensor, Memory]:
        """Returns (batch, steps, width) outputs for the words. No step sees a later one."""

    def side_loss(self, context: Context, words: Tensor) -> Tensor:
        """Returns the loss of what is learnt besides the next word, summed over the batch."""
        return torch.zeros(())

    def blank(self, context: Context) -> Tensor:
        return context.image.new_zeros(len(context.image), self.hidden)

    def inputs(self, context: Context, words: Tensor) -> Tensor:
        """Returns each word beside the fused vector, by which keywords reach the cited decoders."""
        return beside(self.embedding(words), context.fused)


def beside(steps: Tensor, constant: Tensor) -> Tensor:
    return torch.cat([steps, constant[:, None].expand(-1, steps.shape[1], -1)], dim=2)


def run_lstm(lstm: nn.LSTM, inputs: Tensor, memory: Memory) -> tuple[Tensor, Memory]:
    hidden, cell = memory
    outputs, (hidden, cell) = lstm(inputs, (hidden[None], cell[None]))
    return outputs, (hidden[0], cell[0])


def lstm_step(gates: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
    """Returns the next hidden and cell state, for loops that project their inputs beforehand."""
    enter, keep, update, show = gates.chunk(4, dim=1)
    cell = keep.sigmoid() * cell + enter.sigmoid() * update.contiguous().tanh()
    return show.sigmoid() * cell.tanh(), cell


def attend(queries: Tensor, items: Tensor) -> Tensor:
    """Returns for each query (batch, steps, width) a weighted mean of (batch, count, width)."""
    scores: Tensor = queries @ items.transpose(1, 2) / items.shape[2] ** 0.5
    return scores.softmax(dim=2) @ items
