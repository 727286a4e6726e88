"""Jing et al.: predicted tags, attention over regions and tags, a sentence LSTM above a word LSTM.

The tags are the report's own rarer words, so that the row without keywords never sees a keyword.
The word LSTM starts afresh after each full stop, and may then end the report.
"""

import torch
from torch import Tensor, nn

from caselight.drafting.paper.decoders.base import Context, Decoder, Memory, Plan, attend, lstm_step
from caselight.drafting.paper.vocabulary import FIRST_WORD, START

_TAGS = 10


class JingDecoder(Decoder):
    rarity: Tensor
    sentence_starts: Tensor

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        vocabulary = plan.vocabulary
        self.register_buffer("rarity", torch.tensor([0.0] * FIRST_WORD + list(vocabulary.rarity)))
        self.register_buffer("sentence_starts", torch.tensor([START, *vocabulary.sentence_ends]))
        self.tagger = nn.Linear(plan.settings.embedding, len(vocabulary))
        self.tag_embedding = nn.Embedding(len(vocabulary), self.hidden)
        self.region_query = nn.Linear(self.hidden, self.hidden)
        self.tag_query = nn.Linear(self.hidden, self.hidden)
        self.sentence_lstm = nn.LSTMCell(2 * self.hidden + plan.fused_width, self.hidden)
        self.from_input = nn.Linear(self.input_width, 4 * self.hidden)
        self.from_hidden = nn.Linear(self.hidden, 4 * self.hidden, bias=False)

    def start(self, context: Context) -> Memory:
        tags = self.tagger(context.image).topk(min(_TAGS, len(self.rarity))).indices
        blank = self.blank(context)
        return tags, blank, blank, blank, blank

    def read(self, context: Context, words: Tensor, memory: Memory) -> tuple[Tensor, Memory]:
        tags, topic, topic_cell, hidden, cell = memory
        starts = torch.isin(words, self.sentence_starts)
        sentence = starts.cumsum(dim=1)

        # Topics depend on no word, so all that these words need are made first.
        states = [torch.stack([topic, topic_cell], dim=1)]
        for _ in range(int(sentence.max())):
            topic, topic_cell = self._next_topic(context, tags, topic, topic_cell)
            states.append(torch.stack([topic, topic_cell], dim=1))
        state_by_word = torch.stack(states, dim=1)[torch.arange(len(words))[:, None], sentence]

        outputs = []
        projected = self.from_input(self.inputs(context, words))
        by_step = (part.unbind(dim=1) for part in (projected, starts[..., None], state_by_word))
        for gates, afresh, state in zip(*by_step, strict=True):
            topic, topic_cell = state.unbind(dim=1)
            hidden, cell = torch.where(afresh, topic, hidden), torch.where(afresh, topic_cell, cell)
            hidden, cell = lstm_step(gates + self.from_hidden(hidden), cell)
            outputs.append(hidden)
        return torch.stack(outputs, dim=1), (tags, topic, topic_cell, hidden, cell)

    def side_loss(self, context: Context, words: Tensor) -> Tensor:
        wanted = torch.zeros(len(words), len(self.rarity)).scatter(1, words, self.rarity[words])
        wanted = nn.functional.normalize(wanted, p=1)
        return nn.functional.cross_entropy(self.tagger(context.image), wanted, reduction="sum")

    def _next_topic(self, context: Context, tags: Tensor, topic: Tensor, cell: Tensor) -> Memory:
        seen = attend(self.region_query(topic)[:, None], context.regions)[:, 0]
        tagged = attend(self.tag_query(topic)[:, None], self.tag_embedding(tags))[:, 0]
        inputs = torch.cat([seen, tagged, context.fused], dim=1)
        return tuple(self.sentence_lstm(inputs, (topic, cell)))
