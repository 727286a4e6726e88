"""The paper's own decoder, equations 4 to 6: a bidirectional LSTM over [image, fused, word].

Run over the whole true report, the backward direction would see the word to be predicted. So at
step t it reads words t down to 0, and no others.
"""

import torch
from torch import Tensor, nn

from caselight.drafting.paper.decoders.base import (
    Context,
    Decoder,
    Memory,
    Plan,
    beside,
    lstm_step,
    run_lstm,
)
from caselight.drafting.paper.vocabulary import PAD


class ContextDecoder(Decoder):
    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        inputs, backward = plan.settings.embedding + self.input_width, plan.settings.backward_hidden
        self.width = self.hidden + backward
        self.forward_lstm = nn.LSTM(inputs, self.hidden, batch_first=True)
        self.backward_input = nn.Linear(inputs, 4 * backward)
        self.backward_hidden = nn.Linear(backward, 4 * backward, bias=False)

    def start(self, context: Context) -> Memory:
        no_words = torch.zeros(len(context.image), 0, self.backward_input.out_features)
        return self.blank(context), self.blank(context), no_words

    def read(self, context: Context, words: Tensor, memory: Memory) -> tuple[Tensor, Memory]:
        hidden, cell, earlier = memory
        inputs = beside(self.inputs(context, words), context.image)
        forward, (hidden, cell) = run_lstm(self.forward_lstm, inputs, (hidden, cell))
        projected = torch.cat([earlier, self.backward_input(inputs)], dim=1)
        backward = self._read_prefixes(projected, words != PAD)
        return torch.cat([forward, backward], dim=2), (hidden, cell, projected)

    def _read_prefixes(self, projected: Tensor, wanted: Tensor) -> Tensor:
        """Returns the backward state of each wanted prefix. `wanted` covers the last of the steps.

        All prefixes move together from the last word to the first. Each joins the batch when its
        own last word comes, so no work is spent on padding.
        """
        width = self.backward_hidden.in_features
        from_end, texts = wanted.flip(1).T.nonzero(as_tuple=True)
        joining = torch.bincount(from_end, minlength=projected.shape[1]).tolist()
        hidden = cell = projected.new_zeros(0, width)
        for word, count in zip(reversed(projected.unbind(dim=1)), joining, strict=True):
            if count:
                blank = projected.new_zeros(count, width)
                hidden, cell = torch.cat([hidden, blank]), torch.cat([cell, blank])
            gates = word.index_select(0, texts[: len(hidden)])
            hidden, cell = lstm_step(gates.addmm_(hidden, self.backward_hidden.weight.T), cell)
        states = projected.new_zeros(*wanted.shape, width)
        return states.index_put((texts, wanted.shape[1] - 1 - from_end), hidden)
