"""Drafters by name. A drafter's module, and PyTorch with it, loads only when it is used."""

from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from caselight.domain.errors import InvalidValueError
from caselight.drafting.paper.settings import DECODERS, FEATURES, GRID_DECODERS

if TYPE_CHECKING:
    from caselight.drafting.base import Drafter

AUTO = "auto"
_PAPER = "caselight.drafting.paper.drafter:PaperDrafter"


@dataclass(frozen=True)
class Row:
    path: str
    features: str = "dinov2-small"
    grid: bool = False
    network: bool = False
    """Whether it needs held-out reports to know when to stop learning."""
    options: tuple[str, ...] = ()
    """Which of `train`'s options it takes."""
    fixed: dict[str, Any] = field(default_factory=dict)


DRAFTERS = {
    "phrases": Row("caselight.drafting.phrases.drafter:PhraseDrafter"),
    "attention": Row(
        "caselight.drafting.attention.drafter:AttentionDrafter",
        grid=True,
        network=True,
        options=("seed",),
    ),
    **{
        decoder: Row(
            _PAPER,
            features=FEATURES,
            grid=decoder in GRID_DECODERS,
            network=True,
            options=("fusion", "seed"),
            fixed={"decoder": decoder},
        )
        for decoder in DECODERS
    },
}


def check_drafter(name: str) -> None:
    if name != AUTO and name not in DRAFTERS:
        raise InvalidValueError(
            f"There is no drafter '{name}'. Choose from {', '.join([AUTO, *DRAFTERS])}."
        )


def default_features(name: str) -> str:
    return _row(name).features


def needs_grid(name: str) -> bool:
    return _row(name).grid


def drafter_class(name: str) -> "type[Drafter]":
    found: type[Drafter] = resolve_name(_row(name).path)
    return found


def new_drafter(name: str, **options: Any) -> "Drafter":
    row = _row(name)
    taken = {option: value for option, value in options.items() if option in row.options}
    return drafter_class(name)(**row.fixed, **taken)


def _row(name: str) -> Row:
    check_drafter(name)
    return DRAFTERS["attention" if name == AUTO else name]  # the most that `auto` can need
