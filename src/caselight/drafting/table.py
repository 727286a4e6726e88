"""Drafters by name. A drafter's module, and PyTorch with it, loads only when it is used."""

from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any

from caselight.domain.errors import InvalidValueError
from caselight.domain.extras import require
from caselight.drafting.base import Drafter
from caselight.drafting.paper.settings import DECODERS, FEATURES, GRID_DECODERS

AUTO = "auto"
DEFAULT = "phrases"
_PAPER = "caselight.drafting.paper.drafter:PaperDrafter"


@dataclass(frozen=True)
class Row:
    """A drafter's class, and what it needs."""

    path: str
    features: str = "dinov2-small"
    grid: bool = False
    network: bool = False
    """Whether it needs PyTorch, and held-out reports to know when to stop learning."""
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
    """Refuses a drafter that does not exist, or that this install cannot run."""
    if name != AUTO and name not in DRAFTERS:
        raise InvalidValueError(
            f"There is no drafter '{name}'. Choose from {', '.join([AUTO, *DRAFTERS])}."
        )
    if name != AUTO and DRAFTERS[name].network:
        require("torch", f"The drafter '{name}'")


def default_features(name: str) -> str:
    return _row(name).features


def needs_grid(name: str) -> bool:
    return _row(name).grid


def drafter_class(name: str) -> type[Drafter]:
    found: type[Drafter] = resolve_name(_row(name).path)
    return found


def new_drafter(name: str, **options: Any) -> Drafter:
    row = _row(name)
    taken = {option: value for option, value in options.items() if option in row.options}
    return drafter_class(name)(**row.fixed, **taken)


def _row(name: str) -> Row:
    check_drafter(name)
    return DRAFTERS[DEFAULT if name == AUTO else name]
