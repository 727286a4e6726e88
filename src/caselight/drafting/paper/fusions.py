"""Table 2: four ways to make one vector of an image and its keywords.

image     (batch, embedding)
keywords  (batch, words, embedding), zero past each example's count
counts    (batch,), which may be 0
"""

import torch
from torch import Tensor, nn

from caselight.drafting.paper.settings import Settings


class Fusion(nn.Module):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.width = settings.embedding


class LSTMFusion(Fusion):
    """Equations 1 to 3: an LSTM reads the image, then each keyword, and gives its last state."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.width = settings.hidden
        self.lstm = nn.LSTM(settings.embedding, settings.hidden, batch_first=True)

    def forward(self, image: Tensor, keywords: Tensor, counts: Tensor) -> Tensor:
        states: Tensor = self.lstm(torch.cat([image[:, None], keywords], dim=1))[0]
        return states[torch.arange(len(counts)), counts]


class SumFusion(Fusion):
    def forward(self, image: Tensor, keywords: Tensor, counts: Tensor) -> Tensor:
        return image + keywords.sum(dim=1)


class ProductFusion(Fusion):
    def forward(self, image: Tensor, keywords: Tensor, counts: Tensor) -> Tensor:
        return torch.where(counts[:, None] > 0, image * _mean(keywords, counts), image)


class AverageFusion(Fusion):
    """The mean of the image and the mean keyword, as in DeepOpht."""

    def forward(self, image: Tensor, keywords: Tensor, counts: Tensor) -> Tensor:
        return torch.where(counts[:, None] > 0, (image + _mean(keywords, counts)) / 2, image)


def _mean(keywords: Tensor, counts: Tensor) -> Tensor:
    return keywords.sum(dim=1) / counts.clamp(min=1)[:, None]
