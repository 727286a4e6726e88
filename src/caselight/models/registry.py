"""A library's numbered models: saving, loading, switching and deleting them."""

from caselight.domain.errors import CaselightError, ConflictError
from caselight.domain.hashing import file_hash
from caselight.domain.scale import MAIN
from caselight.domain.state import State
from caselight.domain.training import TrainingSummary
from caselight.drafting.writer import Writer
from caselight.features.table import load_extractor
from caselight.features.tuned import load_tuned_network
from caselight.grading.departures import Departures
from caselight.grading.scope import Scope
from caselight.models.case_index import CaseIndex
from caselight.models.learnt_scale import LearntScale
from caselight.models.manifest import Manifest, read_manifest
from caselight.models.model import Model, Tuning
from caselight.models.predictor import Predictor
from caselight.models.referral import Referral
from caselight.models.site_teller import SiteTeller
from caselight.models.upgrade import upgraded
from caselight.store.files import write_file
from caselight.store.models import ModelInfo
from caselight.store.store import Store


def save_model(store: Store, model: Model, summary: TrainingSummary, *, switch: bool) -> ModelInfo:
    _keep_weights(store, model)
    index, predictor = model.index, model.predictor
    parts = {
        "scope": predictor.scope.state(),
        # By number, since a scale's name is the user's, and may hold anything.
        "slots": State({"slots": list(predictor.scales)}),
        **{f"scale {n}": each.state() for n, each in enumerate(predictor.scales.values())},
        "departures": predictor.departures and State({}, vars(predictor.departures)),
        "teller": predictor.teller and predictor.teller.state(),
        "referral": predictor.referral and predictor.referral.state(),
        "network": model.tuning and model.tuning.network.state,
        "writer": model.writer.state(),
        "index": State({}, {"case_ids": index.case_ids, "embeddings": index.embeddings}),
    }
    learnt = State.of(**{name: part for name, part in parts.items() if part})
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
    with store.read() as db:
        if (number := number or db.settings.model) is None:
            raise CaselightError(
                f"{store.folder} has no model in use. Run `caselight train {store.folder}` first."
            )
        info, protocol = db.models.get(number), db.settings.protocol
    manifest, parts = _load(store, info)
    slots = enumerate(parts.part("slots").metadata["slots"])
    scales = {slot: LearntScale.from_state(parts.part(f"scale {n}")) for n, slot in slots}
    main, now = scales.get(MAIN), {protocol.slot(scale): scale for scale in protocol.scales}
    if not all(scales[slot].holds_for(now[slot]) for slot in scales.keys() & now.keys()):
        raise CaselightError(
            f"The library's scale has changed since model {number} was trained. "
            f"Run `caselight train {store.folder}`."
        )
    loaded = {}
    for recipe in set(manifest.features.values()):
        loaded[recipe] = load_extractor(recipe.name, weights_folder=store.weights_folder)
        if loaded[recipe].key != recipe.key:
            raise CaselightError(
                f"Model {number} was trained on other weights of {recipe.name} than those found "
                "here. Supply the same weights, or train again."
            )
    extractors = {job: loaded[recipe] for job, recipe in manifest.features.items()}
    tuning = _tuning(store, manifest, parts)
    inputs = [extractors["grader"], *([tuning.network] if tuning else [])]
    has = {name: parts.part(name) for name in parts.metadata}
    predictor = Predictor(
        scales,
        inputs[: main.grader.head.inputs if main else 1],
        extractors["scope"],
        Scope.from_state(has["scope"]),
        Departures(**has["departures"].arrays) if "departures" in has else None,
        SiteTeller.from_state(has["teller"]) if "teller" in has else None,
        Referral.from_state(has["referral"]) if "referral" in has else None,
    )
    index = CaseIndex(**parts.part("index").arrays, distance=predictor.distance)
    writer = Writer.from_state(parts.part("writer"))
    return Model(manifest, predictor, extractors["drafter"], writer, index, tuning, number)


def latest_tuning(store: Store) -> Tuning | None:
    """Returns the newest model's tuned network. A damaged one is none: training is its cure."""
    with store.read() as db:
        models = db.models.all()
    for info in reversed(models):
        if (manifest := read_manifest(store, info)) and manifest.tuning:
            return _tuning(store, *_load(store, info)) if _is_whole(store, info) else None
    return None


def switch_model(store: Store, number: int) -> None:
    """Makes a model the current one. A reading room that is open takes it up by itself."""
    load_model(store, number)  # so that one that cannot read is refused now
    with store.write() as db:
        db.settings.set("model", db.models.get(number).number)
        db.log.add("switched to", f"model {number}")


def delete_model(store: Store, number: int) -> None:
    with store.write() as db:
        if (info := db.models.get(number)).current and _is_whole(store, info):
            raise ConflictError(f"Model {number} is in use. Switch to another one first.")
        db.models.delete(number)
        db.log.add("deleted", f"model {number}")
    store.remove_stray_files()


def _load(store: Store, info: ModelInfo) -> tuple[Manifest, State]:
    state = upgraded(store.model_files.load(info))
    return Manifest.from_json(state.metadata), State(state.metadata["parts"], state.arrays)


def _is_whole(store: Store, info: ModelInfo) -> bool:
    files = {store.model_files.path(info.number) / name: info.files[name] for name in info.files}
    return all(path.is_file() and file_hash(path) == digest for path, digest in files.items())


def _tuning(store: Store, manifest: Manifest, parts: State) -> Tuning | None:
    if manifest.tuning is None:
        return None
    return Tuning(load_tuned_network(parts.part("network"), store.weights_folder), manifest.tuning)


def _keep_weights(store: Store, model: Model) -> None:
    # With its own copy, a library reads on any computer with no download.
    for extractor in [*model.extractors, *([model.tuning.network] if model.tuning else [])]:
        if weights := extractor.weights:
            copy = store.weights_folder / f"{weights.name}.safetensors"
            if not copy.is_file():
                write_file(copy, weights.path.read_bytes())
        for name, content in extractor.files_to_keep().items():
            write_file(store.weights_folder / name, content)
