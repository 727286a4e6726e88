"""A starter as one safetensors file, and the copy that a library keeps.

The file is numbers and JSON. Nothing in it names code, a path or an address: its features must be
caselight's own, and all of it is checked, and tried on a picture, before any library takes it.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from pydantic import TypeAdapter
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from caselight.domain.card import Card, Line
from caselight.domain.errors import CaselightError, InvalidValueError
from caselight.domain.hashing import content_hash, file_hash
from caselight.domain.protocol_file import own_protocol
from caselight.domain.remedy import STARTER, Advised
from caselight.domain.scale import MAIN, Scale
from caselight.domain.state import State
from caselight.features.base import Extractor
from caselight.features.dino import VARIANTS
from caselight.features.table import load_extractor
from caselight.features.tuned import TUNED_BACKBONE, TunedNetwork, load_tuned_network
from caselight.grading.registry import UNCHECKED, make_head
from caselight.models.extraction import ImageFeatures
from caselight.models.predictor import Predictor
from caselight.models.predictor_state import networks_state, predictor_from, predictor_parts
from caselight.models.starter import Starter
from caselight.store.settings import Name, protocol_of
from caselight.store.store import Store

FORMAT_VERSION = 2
MOST_BYTES = 100_000_000
PORTABLE_FEATURES = ("pixels", *VARIANTS)
SETTINGS: tuple[Name, ...] = ("protocol", "scale", "paired")
"""Those of a library's settings that make up its protocol, without further scales of its own."""
_MOST_HEADER_BYTES = 2_000_000
_MOST_NETWORKS, _LONGEST_SIDE, _MOST_BLOCKS = 4, 672, 12
_PARTS = {"inputs", "scope", "slots", "referral", "findings", "quality"}
_MALFORMED = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError)


@dataclass(frozen=True)
class StarterFile:
    starter: Starter
    settings: Mapping[str, Any]
    """The `SETTINGS` of the library that made it."""

    def to_bytes(self) -> bytes:
        predictor = self.starter.predictor
        used = [*predictor.extractors, predictor.scope_extractor]
        about = {
            "format_version": FORMAT_VERSION,
            "card": self.starter.card.model_dump(mode="json"),
            "settings": dict(self.settings),
            "features": sorted({e.name for e in used if not isinstance(e, TunedNetwork)}),
        }
        state = State.of(
            about=State(about),
            predictor=State.of(**predictor_parts(predictor)),
            networks=networks_state(used),
        )
        text = json.dumps(state.metadata, ensure_ascii=False)
        arrays = {name: np.ascontiguousarray(array) for name, array in state.arrays.items()}
        return bytes(save(arrays, {"caselight": text, "sha256": _digest(text, arrays)}))


def read_starter(path: Path, weights_folder: Path | None = None) -> StarterFile:
    """Returns a file's starter once it is found sound, and else says what is wrong with it."""
    state = _state_in(path)
    try:
        about = state.part("about").metadata
        if about["format_version"] > FORMAT_VERSION:
            raise InvalidValueError("a newer caselight wrote it. Upgrade")
        card, settings = Card.model_validate(about["card"]), _settings(about["settings"])
        extractors = _extractors(about["features"], state.part("networks"), weights_folder)
        predictor = _predictor(state.part("predictor"), extractors)
        _try_out(Starter(card, predictor), settings)
    except InvalidValueError as error:
        raise InvalidValueError(f"{path.name} cannot be used: {error}.") from error
    except _MALFORMED as error:
        raise InvalidValueError(
            f"{path.name} cannot be used: its parts do not fit together. Have it exported again."
        ) from error
    return StarterFile(Starter(card, predictor), settings)


def kept_name(content: bytes) -> str:
    """Returns the name of a library's copy, which lies with its pretrained weights."""
    return f"starter-{content_hash(content)[:12]}.safetensors"


def starter_of(store: Store) -> Starter | None:
    """Returns the library's starter, unless the library has since changed to another scale."""
    if (name := store.ask(lambda db: db.settings.get("starter"))) is None:
        return None
    path = store.weights_folder / name
    if not (path.is_file() and file_hash(path)[:12] in name):
        advice = (
            "Restore a backup, give the file to `train --start-from` again, or go on without it "
            "with `--start-from none`."
        )
        cause = f"The library's starter, weights/{name}, is damaged or missing."
        raise CaselightError(Advised(cause, STARTER, advice))
    starter = read_starter(path, store.weights_folder).starter
    return starter if starter.suits(store.protocol) else None


def _state_in(path: Path) -> State:
    if not path.is_file():
        raise InvalidValueError(f"There is no file {path}.")
    if path.stat().st_size > MOST_BYTES:
        raise InvalidValueError(f"{path.name} is over {MOST_BYTES // 10**6} MB, a starter's limit.")
    no_starter = f"{path.name} is not a starter, or is cut short."
    try:
        with safe_open(path, "numpy") as file:
            header = file.metadata() or {}
            if not 0 < len(text := header.get("caselight", "")) <= _MOST_HEADER_BYTES:
                raise InvalidValueError(no_starter)
            arrays = file.get_tensors()
        metadata = json.loads(text)
    except (SafetensorError, *_MALFORMED) as error:
        raise InvalidValueError(no_starter) from error
    is_finite = all(np.isfinite(array).all() for array in arrays.values())
    if header.get("sha256") != _digest(text, arrays) or not is_finite:
        raise InvalidValueError(f"{path.name} is damaged. Get it again from whoever made it.")
    return State(metadata, arrays)


def _digest(text: str, arrays: Mapping[str, Any]) -> str:
    described = [(k, v.dtype.str, v.shape, content_hash(v.tobytes())) for k, v in arrays.items()]
    return content_hash(json.dumps([text, sorted(described)]).encode())


def _settings(given: Mapping[str, Any]) -> dict[str, Any]:
    settings: dict[str, Any] = {name: given[name] for name in SETTINGS}
    if settings["protocol"] is not None:
        own_protocol(settings["protocol"], "its protocol")
    _check_scale(settings["scale"])
    if settings["paired"] not in (None, True, False):
        raise TypeError
    return settings


def _check_scale(stored: Any) -> None:
    scale = TypeAdapter(Scale).validate_json(json.dumps(stored), strict=True)
    TypeAdapter(list[Line]).validate_python([scale.key, *scale.grades])


def _extractors(names: list[str], networks: State, folder: Path | None) -> dict[str, Extractor]:
    if not set(names) <= set(PORTABLE_FEATURES):
        raise InvalidValueError("it needs features that are not caselight's own")
    if len(networks.metadata) > _MOST_NETWORKS:
        raise InvalidValueError(f"it has over {_MOST_NETWORKS} networks")
    found = [
        e for name in set(names) for e in load_extractor(name, weights_folder=folder).editions()
    ]
    for state in map(networks.part, networks.metadata):
        side, depth = state.metadata["side"], state.metadata["depth"]
        patch = TUNED_BACKBONE.patch
        fits = side in range(patch, _LONGEST_SIDE + 1, patch) and 0 < depth <= _MOST_BLOCKS
        if not (fits and state.metadata.get("detail", side) in range(1, side + 1)):
            raise InvalidValueError("its network has a size that caselight does not run")
        found.append(network := load_tuned_network(state, folder))
        network.check_shapes()
    return {each.key: each for each in found}


def _predictor(parts: State, extractors: Mapping[str, Extractor]) -> Predictor:
    """Builds nothing until each scale is known to be bare weights, with no grader to open."""
    scales = {f"scale {n}" for n, _ in enumerate(parts.metadata["slots"]["slots"])}
    if not (
        parts.metadata.keys() <= _PARTS | scales and all(map(_is_bare, map(parts.part, scales)))
    ):
        raise InvalidValueError("it holds parts that no starter has")
    predictor = predictor_from(parts, extractors)
    if MAIN not in predictor.scales:
        raise InvalidValueError("it has no main scale")
    return predictor


def _is_bare(scale: State) -> bool:
    about, grader = scale.metadata["about"], scale.part("grader")
    _check_scale(about["scale"])
    bare = make_head(UNCHECKED, ordered=about["scale"]["ordered"]).grader.state()
    return (
        scale.metadata.keys() - {"pooling"} == {"about", "regional", "grader", "prior"}
        and not (scale.metadata["regional"] or grader.part("grader").arrays)
        and (grader.metadata["names"]["grader"], grader.metadata["grader"])
        == (UNCHECKED, bare.metadata)
    )


def _try_out(starter: Starter, settings: Mapping[str, Any]) -> None:
    """Runs all that a reading would, so that a part of the wrong shape fails now."""
    predictor, protocol = starter.predictor, protocol_of(settings.get)
    if not (protocol.scale and starter.has_as_main(protocol.scale)):
        raise InvalidValueError("its main scale is not the one of its protocol")
    if predictor.findings and not set(predictor.findings.names) <= starter.card.findings.keys():
        raise InvalidValueError("it has findings that its card does not list")
    picture = Image.radial_gradient("L").convert("RGB")
    image = ImageFeatures(
        "", {each.key: each.extract(picture) for each in predictor.all_extractors}
    )
    with np.errstate(all="raise", under="ignore"):
        predictor.refusal(image)
        grades = predictor.predict_image(image, protocol).grades
        predictor.pool([grades] * 2, [grades], protocol)
