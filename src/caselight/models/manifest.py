"""A model's manifest: the typed part of its JSON file, which says how it was made and from whom."""

from dataclasses import dataclass
from typing import Any, Literal, Self

from caselight.domain.errors import CaselightError
from caselight.domain.json_form import as_json, from_json
from caselight.domain.scale import Scale
from caselight.domain.training import TrainOptions
from caselight.models.upgrade import FORMAT_VERSION, upgraded_metadata
from caselight.store.models import ModelInfo
from caselight.store.store import Store

Job = Literal["grader", "drafter", "scope"]


@dataclass(frozen=True)
class FeatureRecipe:
    name: str
    key: str


@dataclass(frozen=True)
class TuningRecord:
    """What a network was tuned on."""

    grades: dict[str, list[str]]
    """By slot, in the order of the network's tasks. The findings are its last."""
    findings: list[str]
    tuned_on: list[int]
    said_then: dict[int, str]
    """Each case's grades and findings, by its id. The held-out cases are here too."""


@dataclass(frozen=True)
class Manifest:
    options: TrainOptions
    scale: Scale | None
    features: dict[Job, FeatureRecipe]
    weights: dict[str, str]
    """Each file of pretrained weights that it needs, with the start of its SHA-256."""
    learnt_from: tuple[int, ...]
    """Every case that left a trace in the model, by calibrating or tuning too."""
    tuning: TuningRecord | None = None
    starter_features: tuple[FeatureRecipe, ...] = ()
    """The frozen features that only its starter's estimates need."""
    format_version: int = FORMAT_VERSION

    def to_json(self) -> dict[str, Any]:
        return dict(as_json(Manifest, self))

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return from_json(cls, stored)


def read_manifest(store: Store, model: ModelInfo) -> Manifest | None:
    """Returns None where the model is damaged."""
    try:
        return Manifest.from_json(upgraded_metadata(store.model_files.metadata(model)))
    except CaselightError:
        return None


def current_manifest(store: Store) -> Manifest | None:
    with store.read() as db:
        return next((read_manifest(store, m) for m in db.models.all() if m.current), None)
