"""An LSTM with attention over image regions.

It stands in for the paper's "Li, et al.", a reference that cannot be identified from its text.
"""

import torch
from torch import Tensor, nn

from caselight.drafting.paper.decoders.base import Context, Decoder, Memory, Plan, attend, run_lstm


class LiDecoder(Decoder):
    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self.width = 2 * self.hidden
        self.first_state = nn.Linear(plan.settings.embedding, self.hidden)
        self.lstm = nn.LSTM(self.input_width, self.hidden, batch_first=True)
        self.query = nn.Linear(self.hidden, self.hidden)

    def start(self, context: Context) -> Memory:
        cell = self.first_state(context.image)
        return cell.tanh(), cell

    def read(self, context: Context, words: Tensor, memory: Memory) -> tuple[Tensor, Memory]:
        states, memory = run_lstm(self.lstm, self.inputs(context, words), memory)
        return torch.cat([states, attend(self.query(states), context.regions)], dim=2), memory
