"""A library's numbered models: saving, loading, switching and deleting them."""

import numpy as np

from caselight.domain.errors import CaselightError, ConflictError
from caselight.domain.remedy import TRAIN, Advised
from caselight.domain.state import State
from caselight.domain.training import TrainingSummary
from caselight.drafting.writer import Writer
from caselight.features.base import Extractor
from caselight.features.table import load_extractor
from caselight.features.tuned import TunedNetwork, load_tuned_network
from caselight.models.case_index import CaseIndex
from caselight.models.manifest import Manifest, read_manifest
from caselight.models.model import Model
from caselight.models.predictor_state import networks_state, predictor_from, predictor_parts
from caselight.models.tuning import Tuning
from caselight.models.upgrade import upgraded
from caselight.store.files import write_file
from caselight.store.models import ModelInfo
from caselight.store.store import Store


def save_model(store: Store, model: Model, summary: TrainingSummary, *, switch: bool) -> ModelInfo:
    _keep_weights(store, model)
    index, networks = model.index, [model.tuning.network] if model.tuning else []
    tuned = [each for each in model.extractors if isinstance(each, TunedNetwork)]
    learnt = State.of(
        **predictor_parts(model.predictor),
        networks=networks_state([*networks, *model.predictor.extractors]),
        graphs=State({}, {each.key: np.frombuffer(each.graph, np.uint8) for each in tuned}),
        writer=model.writer.state(),
        index=State({}, {"case_ids": index.case_ids, "embeddings": index.embeddings}),
    )
    state = State(model.manifest.to_json() | {"parts": learnt.metadata}, learnt.arrays)
    with store.write() as db:
        if not db.cases.ids().issuperset(model.manifest.learnt_from):
            raise CaselightError("A patient was erased during the training. Train again.")
        if db.settings.scale != model.manifest.scale:
            raise CaselightError("The scale was changed during the training. Train again.")
        number = store.model_files.save(db.models, state, summary)
        if switch:
            db.settings.set("model", number)
        if (db.settings.get("unfinished_erasure") or {}).get("cleaned"):
            db.settings.set("unfinished_erasure", None)  # all that it still lacked was a model
        db.log.add("trained and switched to" if switch else "trained", f"model {number}")
        return db.models.get(number)


def load_model(store: Store, number: int | None = None) -> Model:
    """Returns a model by its number, by default the current one."""
    train = f"Run `caselight train {store.folder}`."
    with store.read() as db:
        if (number := number or db.settings.model) is None:
            raise CaselightError(Advised("The library has no model in use.", TRAIN, train))
        info, protocol = db.models.get(number), db.settings.protocol
    manifest, parts = _load(store, info)
    networks = _networks(store, parts)
    extractors: dict[str, Extractor] = {each.key: each for each in networks}
    for recipe in {*manifest.features.values(), *manifest.starter_features}:
        latest = load_extractor(
            recipe.name, weights_folder=store.weights_folder, functions=store.functions
        )
        extractors |= {each.key: each for each in latest.editions()}
        if recipe.key not in extractors:
            raise CaselightError(
                f"Model {number} was trained on other weights of {recipe.name} than those found "
                "here. Supply the same weights, or train again."
            )
    predictor = predictor_from(parts, extractors)
    scales, now = predictor.scales, {protocol.slot(scale): scale for scale in protocol.scales}
    if not all(scales[slot].holds_for(now[slot]) for slot in scales.keys() & now.keys()):
        cause = f"The library's scale has changed since model {number} was trained."
        raise CaselightError(Advised(cause, TRAIN, train))
    index = CaseIndex(**parts.part("index").arrays, distance=predictor.distance)
    writer, drafting = Writer.from_state(parts.part("writer")), manifest.features["drafter"]
    tuning = Tuning(networks[0], manifest.tuning) if manifest.tuning else None
    return Model(manifest, predictor, extractors[drafting.key], writer, index, tuning, number)


def latest_tuning(store: Store) -> Tuning | None:
    """Returns the newest model's tuned network. A damaged one is none: training is its cure."""
    with store.read() as db:
        models = db.models.all()
    for info in reversed(models):
        if (manifest := read_manifest(store, info)) and manifest.tuning:
            if not store.model_files.is_whole(info):
                return None
            return Tuning(_networks(store, _load(store, info)[1])[0], manifest.tuning)
    return None


def switch_model(store: Store, number: int) -> None:
    """Makes a model the current one. A reading room that is open takes it up by itself."""
    load_model(store, number)  # so that one that cannot read is refused now
    with store.write() as db:
        db.settings.set("model", db.models.get(number).number)
        db.log.add("switched to", f"model {number}")


def delete_model(store: Store, number: int) -> None:
    with store.write() as db:
        if (info := db.models.get(number)).current and store.model_files.is_whole(info):
            raise ConflictError(f"Model {number} is in use. Switch to another one first.")
        db.models.delete(number)
        db.log.add("deleted", f"model {number}")
    store.remove_stray_files()


def _load(store: Store, info: ModelInfo) -> tuple[Manifest, State]:
    state = upgraded(store.model_files.load(info))
    return Manifest.from_json(state.metadata), State(state.metadata["parts"], state.arrays)


def _networks(store: Store, parts: State) -> list[TunedNetwork]:
    """Returns the library's own tuned network first, if it has one, and then any of a starter's."""
    stored = parts.part("networks")
    graphs = parts.part("graphs").arrays if "graphs" in parts.metadata else {}
    return [
        load_tuned_network(
            stored.part(key),
            store.weights_folder,
            graph=graphs[key].tobytes() if key in graphs else None,
        )
        for key in stored.metadata
    ]


def _keep_weights(store: Store, model: Model) -> None:
    # With its own copy, a library reads on any computer with no download.
    for extractor in [*model.extractors, *([model.tuning.network] if model.tuning else [])]:
        if weights := extractor.weights:
            copy = store.weights_folder / weights.file
            if not copy.is_file():
                write_file(copy, weights.path.read_bytes())
        for name, content in extractor.files_to_keep().items():
            write_file(store.weights_folder / name, content)
