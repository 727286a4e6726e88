"""Karpathy and Fei-Fei: a plain recurrent network, with the image added to its first state."""

import torch
from torch import Tensor, nn

from caselight.drafting.paper.decoders.base import Context, Decoder, Memory, Plan


class KarpathyDecoder(Decoder):
    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self.from_image = nn.Linear(plan.settings.embedding, self.hidden)
        self.from_input = nn.Linear(self.input_width, self.hidden)
        self.from_hidden = nn.Linear(self.hidden, self.hidden, bias=False)

    def start(self, context: Context) -> Memory:
        """Returns the image as the first memory, which is what is added to the next state."""
        return (self.from_image(context.image),)

    def read(self, context: Context, words: Tensor, memory: Memory) -> tuple[Tensor, Memory]:
        (past,) = memory
        outputs = []
        for projected in self.from_input(self.inputs(context, words)).unbind(dim=1):
            outputs.append(torch.relu(projected + past))
            past = self.from_hidden(outputs[-1])
        return torch.stack(outputs, dim=1), (past,)
