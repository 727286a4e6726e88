"""Vinyals et al.: an LSTM that reads the image as its first word."""

from torch import Tensor, nn

from caselight.drafting.paper.decoders.base import Context, Decoder, Memory, Plan, beside, run_lstm


class VinyalsDecoder(Decoder):
    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self.lstm = nn.LSTM(self.input_width, self.hidden, batch_first=True)

    def start(self, context: Context) -> Memory:
        first_word = beside(context.image[:, None], context.fused)
        return run_lstm(self.lstm, first_word, (self.blank(context), self.blank(context)))[1]

    def read(self, context: Context, words: Tensor, memory: Memory) -> tuple[Tensor, Memory]:
        return run_lstm(self.lstm, self.inputs(context, words), memory)
