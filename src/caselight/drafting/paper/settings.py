"""The names and numbers that describe a network. Importing them does not load PyTorch."""

from dataclasses import dataclass

FEATURES = "mobilenetv2_100.ra_in1k"
"""The ImageNet network that is used unless another is asked for."""

DECODERS = {
    "karpathy": "caselight.drafting.paper.decoders.karpathy:KarpathyDecoder",
    "vinyals": "caselight.drafting.paper.decoders.vinyals:VinyalsDecoder",
    "jing": "caselight.drafting.paper.decoders.jing:JingDecoder",
    "li": "caselight.drafting.paper.decoders.li:LiDecoder",
    "context": "caselight.drafting.paper.decoders.context:ContextDecoder",
}
GRID_DECODERS = ("jing", "li")
"""The decoders that attend to image regions."""

FUSIONS = {
    "sum": "caselight.drafting.paper.fusions:SumFusion",
    "product": "caselight.drafting.paper.fusions:ProductFusion",
    "average": "caselight.drafting.paper.fusions:AverageFusion",
    "lstm": "caselight.drafting.paper.fusions:LSTMFusion",
}


@dataclass(frozen=True)
class Settings:
    letters_only: bool = False
    """Whether digits, punctuation and capitals are thrown away."""
    max_words: int = 100
    """The longest text. Punctuation marks count as words."""
    embedding: int = 300
    hidden: int = 256
    backward_hidden: int = 64
    """The backward LSTM's width, which decides the cost of training: it rereads every prefix."""
    dropout: float = 0.5
    keyword_dropout: float = 0.15
    """The share of examples shown without their keywords, since doctors may give none."""
    rate: float = 0.002
    batch: int = 16
    epochs: int | None = None
    """The number of passes, or None to train until the validation loss stops falling."""
    plain_search: bool = False
    """Whether the likeliest text wins as it is, which favours short ones and allows loops."""


DEFAULT = Settings()
PAPER = Settings(
    letters_only=True,
    max_words=50,
    backward_hidden=256,
    keyword_dropout=0.0,
    rate=0.001,
    batch=64,
    epochs=2,
    plain_search=True,
)
PRESETS = {"default": DEFAULT, "paper": PAPER}
