"""A model: features, grader, drafter and what they were learnt from."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from caselight.domain.errors import CaselightError
from caselight.domain.scale import Scale
from caselight.domain.state import State
from caselight.drafting.writer import Writer
from caselight.features.base import Extractor
from caselight.features.dino import Dino
from caselight.features.table import load_extractor
from caselight.features.tuned import TunedNetwork, load_tuned_network
from caselight.grading.calibrated import CalibratedGrader
from caselight.grading.scope import Scope
from caselight.store.cases import existing_ids
from caselight.store.files import write_file
from caselight.store.settings import set_setting
from caselight.store.store import Store


@dataclass(frozen=True)
class TrainOptions:
    grader: str = "auto"
    features: str = "auto"
    distance: str = "euclidean"
    drafter: str = "auto"
    drafter_features: str = "auto"
    fusion: str = "lstm"
    seed: int = 0


@dataclass(frozen=True)
class Model:
    options: TrainOptions
    scale: Scale | None
    extractors: Mapping[str, Extractor]
    """By job: "grader", "drafter" and "scope". One extractor often has several."""
    network: TunedNetwork | None
    """Kept even if another grader won, so that the next training need not tune again."""
    grader: CalibratedGrader | None
    writer: Writer
    scope: Scope
    case_ids: NDArray[np.int64]
    places: NDArray[np.floating]
    """Where each of `case_ids` lies in the space of nearest cases."""
    learnt_from: tuple[int, ...]
    """Every case that left a trace in the model, by calibrating or tuning too."""
    summary: dict[str, Any]
    number: int | None = None

    @property
    def grading_extractors(self) -> list[Extractor]:
        """The grader's vector joins their vectors, in this order."""
        if self.network and self.grader and self.grader.name == "tuned":
            return [self.extractors["grader"], self.network]
        return [self.extractors["grader"]]

    def place(self, vectors: NDArray[np.floating], kinds: NDArray[np.floating]) -> NDArray[Any]:
        """A model that only drafts finds its nearest cases by their kind."""
        return self.grader.grader.transform(vectors) if self.grader else kinds


def save_model(store: Store, model: Model, *, switch: bool) -> int:
    for extractor in filter(None, {*model.extractors.values(), model.network}):
        _keep_weights(store, extractor)
    facts = {
        "options": asdict(model.options),
        "scale": model.scale and model.scale.to_json(),
        "features": {job: [each.name, each.key] for job, each in model.extractors.items()},
        "learnt_from": model.learnt_from,
    }
    parts = {
        "model": State(facts, {"case_ids": model.case_ids, "places": model.places}),
        "scope": model.scope.state(),
        "network": model.network and model.network.state,
        "grader": model.grader and model.grader.state(),
        "writer": model.writer.state(),
    }
    state = State.of(**{name: part for name, part in parts.items() if part})
    with store.database.write() as db:
        if not existing_ids(db).issuperset(model.learnt_from):
            raise CaselightError("A patient was erased during the training. Train again.")
        number = store.models.save(db, state, model.summary)
        if switch:
            set_setting(db, "model", number)
    return number


def load_model(store: Store, number: int | None = None) -> Model:
    """By default the current one."""
    number = number or store.models.current()
    if number is None:
        raise CaselightError(
            f"{store.folder} has no model yet. Run `caselight train {store.folder}` first."
        )
    state = store.models.load(number)
    own = state.part("model")
    scale = own.metadata["scale"] and Scale.from_json(own.metadata["scale"])
    grader = (
        CalibratedGrader.from_state(state.part("grader")) if "grader" in state.metadata else None
    )
    if grader and (now := store.scale) and not set(grader.grades) <= set(now.grades):
        raise CaselightError(
            f"The library's scale has changed since model {number} was trained. "
            f"Run `caselight train {store.folder}`."
        )
    names = {name for name, _ in own.metadata["features"].values()}
    loaded = {name: load_extractor(name, weights_folder=weights_folder(store)) for name in names}
    for name, key in own.metadata["features"].values():
        if loaded[name].key != key:
            raise CaselightError(
                f"Model {number} was trained on other weights of {name} than those found here. "
                "Supply the same weights, or train again."
            )

    network = None
    if "network" in state.metadata:
        network = load_tuned_network(state.part("network"), weights_folder(store))
    return Model(
        options=TrainOptions(**own.metadata["options"]),
        scale=scale,
        extractors={job: loaded[name] for job, (name, _) in own.metadata["features"].items()},
        network=network,
        grader=grader,
        writer=Writer.from_state(state.part("writer")),
        scope=Scope.from_state(state.part("scope")),
        case_ids=own.arrays["case_ids"],
        places=own.arrays["places"],
        learnt_from=tuple(own.metadata["learnt_from"]),
        summary=store.models.get(number).summary,
        number=number,
    )


def weights_folder(store: Store) -> Path:
    return store.folder / "weights"


def _keep_weights(store: Store, extractor: Extractor) -> None:
    """With its own copy, a library reads on any computer with no download."""
    if weights := extractor.weights:
        copy = weights_folder(store) / f"{weights.name}.safetensors"
        if not copy.is_file():
            write_file(copy, weights.path.read_bytes())
    if isinstance(extractor, Dino):
        for name, graph in extractor.files_to_keep().items():
            write_file(weights_folder(store) / name, graph)
