"""The one beam search of every decoder, over many images at once.

Row `image * beams + beam` of every tensor belongs to one candidate text.
"""

import torch
from torch import Tensor

from caselight.drafting.paper.decoders.base import Context
from caselight.drafting.paper.network import Batch, Network
from caselight.drafting.paper.settings import Settings
from caselight.drafting.paper.vocabulary import END, PAD, START, UNKNOWN


@torch.no_grad()
def beam_search(
    network: Network, batch: Batch, beams: int, settings: Settings, loop_length: int
) -> list[list[int]]:
    """Returns each image's best text: START, its words, END if it got that far, and padding."""
    images = len(batch.vectors)
    context = Context(*(part.repeat_interleave(beams, dim=0) for part in network.encode(batch)))
    memory = network.decoder.start(context)
    texts = torch.full((images * beams, 1), START)
    first_rows = torch.arange(images) * beams
    # The beams begin alike, so only the first may grow.
    totals = torch.full((images * beams,), -torch.inf).index_fill(0, first_rows, 0)
    ended = torch.zeros(images * beams, dtype=torch.bool)

    for step in range(settings.max_words):
        outputs, memory = network.decoder.read(context, texts[:, -1:], memory)
        scores = network.output(outputs[:, 0]).log_softmax(dim=1)
        scores[:, [PAD, START, UNKNOWN] if step else [PAD, START, UNKNOWN, END]] = -torch.inf
        if not settings.plain_search:
            _forbid_loops(scores, texts, loop_length)
        # An ended text stays in its beam, unchanged, until a better one pushes it out.
        scores[ended] = -torch.inf
        scores[ended, PAD] = 0

        candidates = merit = totals[:, None] + scores
        if not settings.plain_search:
            lengths = (texts != PAD).sum(dim=1) - ended.long()
            merit = candidates / lengths[:, None]
        best = merit.view(images, -1).topk(beams).indices
        parents = (first_rows[:, None] + best // scores.shape[1]).flatten()
        words = (best % scores.shape[1]).flatten()

        totals = candidates[parents, words]
        texts = torch.cat([texts[parents], words[:, None]], dim=1)
        memory = tuple(part[parents] for part in memory)
        ended = ended[parents] | (words == END) | totals.isinf()
        if ended.all():
            break
    return texts[first_rows].tolist()


def _forbid_loops(scores: Tensor, texts: Tensor, length: int) -> None:
    """Rule out each word that would complete a run of `length` words for the second time."""
    if texts.shape[1] >= length:
        runs = texts.unfold(1, length, 1)
        same_start = (runs[:, :, :-1] == texts[:, None, 1 - length :]).all(dim=2)
        rows, places = same_start.nonzero(as_tuple=True)
        scores[rows, runs[rows, places, -1]] = -torch.inf
