"""Reading the models of earlier formats. Their files stay as they are."""

from dataclasses import replace
from typing import Any

import numpy as np

from caselight.domain.errors import CaselightError
from caselight.domain.protocol_file import ProtocolSource, protocol_of_standard
from caselight.domain.scale import MAIN
from caselight.domain.state import State
from caselight.drafting.base import Example
from caselight.drafting.chances import Chances
from caselight.drafting.incidence import Numbers
from caselight.drafting.phrases.drafter import PhraseDrafter
from caselight.drafting.sources import Sources
from caselight.drafting.usage import Usage
from caselight.features.tuned import network_key
from caselight.findings.reader import FindingReader, reader_of
from caselight.grading.linear import Linear

FORMAT_VERSION = 4
"""Version 1 had no such field."""
_DINO_WEIGHTS = "vit_small_patch14_dinov2.lvd142m"


def upgraded_metadata(stored: dict[str, Any]) -> dict[str, Any]:
    if (version := stored.get("format_version", 1)) > FORMAT_VERSION:
        raise CaselightError(f"A newer caselight wrote this model (format {version}). Upgrade.")
    manifest = stored if version > 1 else _first_manifest(stored)
    if version < 4 and (record := manifest["tuning"]):
        said = {"grades": {MAIN: record["grades"]}, "said_then": record["grade_then"]}
        manifest = manifest | {"tuning": said | {"findings": [], "tuned_on": record["tuned_on"]}}
    return manifest


def _first_manifest(stored: dict[str, Any]) -> dict[str, Any]:
    parts = dict(stored)
    manifest = parts.pop("model")
    recipes = manifest["features"]
    weights = {
        f"{_DINO_WEIGHTS if name.startswith('dinov2-small') else name}.safetensors": key[-12:]
        for name, key in recipes.values()
        if name != "pixels"
    }
    return {
        **manifest,
        "features": {job: {"name": name, "key": key} for job, (name, key) in recipes.items()},
        "weights": weights,
        "tuning": parts.get("network", {}).get("record"),
        "parts": parts | {"index": {}},
    }


def upgraded(stored: State) -> State:
    manifest = upgraded_metadata(stored.metadata)
    steps = _to_version_2, _to_version_3, _to_version_4
    version, stored = stored.metadata.get("format_version", 1), replace(stored, metadata=manifest)
    for step in steps[version - 1 :]:
        stored = step(stored)
    return stored


def _to_version_2(stored: State) -> State:
    metadata, arrays = stored.metadata, dict(stored.arrays)
    arrays["index/case_ids"] = arrays.pop("model/case_ids")
    arrays["index/embeddings"] = arrays.pop("model/places")
    arrays["scope/embeddings"] = arrays.pop("scope/kinds")
    grader = metadata["parts"].get("grader", {}).get("grader")
    # A tuned network's estimate was the ridge's last features, with weights of zero.
    if grader and (outputs := grader["settings"].pop("outputs", 0)):
        grader["learnt"]["n_features_in_"] -= outputs
        for name in ("mean_", "spread_", "axes_"):
            arrays[f"grader/grader/{name}"] = arrays[f"grader/grader/{name}"][..., :-outputs]
        arrays["grader/grader/coef_"] = arrays["grader/grader/coef_"][:-outputs]
    # Its one grader is now the first of any number of scales.
    parts = metadata["parts"]
    parts["slots"] = {"slots": [MAIN] if grader else []}
    if grader:
        about = {"scale": metadata["scale"], "pools_images": False}
        parts["scale 0"] = {"about": about, "regional": {}, "grader": parts.pop("grader")}
    moved = {f"scale 0/{k}" if k.startswith("grader/") else k: v for k, v in arrays.items()}
    return State(metadata, moved)


def _to_version_3(stored: State) -> State:
    """Gives the writer what it now learns, from the phrases and keywords that each case had.

    A network kept neither, so its model drafts little until it is trained again.
    """
    parts = State(stored.metadata["parts"], stored.arrays)
    writer = parts.part("writer")
    own, traits = writer.metadata["writer"], writer.metadata["wording"]["traits"]
    scale = own.pop("scale") or {"name": None, "disease": None}
    source = protocol_of_standard(scale["name"]) or ProtocolSource()
    reader = reader_of(source.protocol(scale["name"], any(traits["eye"])))
    sources = Sources.from_state(writer.part("sources"), traits["grade"])
    examples = [Example(np.zeros(0, np.float32), group=patient) for patient in sources.patients]
    if book := writer.metadata["drafter"].get("book"):
        book["phrases"] = [phrase[:4] for phrase in book["phrases"]]
        drafter = PhraseDrafter.from_state(writer.part("drafter"))
        terms, phrases = drafter.forecast.term_holders.transposed(), drafter.book.by_case
        examples = [
            _as_learnt(example, phrases.row(row), terms.row(row), drafter, reader)
            for row, example in enumerate(examples)
        ]
    usage = replace(Usage.learn(examples, reader), topics=book["topics"] if book else [])
    own["thresholds"] = Chances(usage, sources).thresholds()
    own["disease"] = None if scale["name"] else scale["disease"]
    writer.metadata["usage"] = (learnt := usage.state()).metadata
    added = {f"writer/usage/{name}": array for name, array in learnt.arrays.items()}
    return State(stored.metadata, stored.arrays | added)


def _to_version_4(stored: State) -> State:
    """Names the predictor's extractors, and gives a network's estimate its place as a prior."""
    parts, recipes = stored.metadata["parts"], stored.metadata["features"]
    keys, networks, added = [recipes["grader"]["key"]], {}, {}
    if record := stored.metadata["tuning"]:
        network = _with_maps_for_each_output(State(parts, stored.arrays).part("network"))
        networks = {(key := network_key(network)): network}
        if parts["scale 0"]["grader"]["names"]["grader"] == "tuned":
            width = 1 if network.metadata["ordered"] else len(record["grades"][MAIN])
            prior = Linear.columns(key, width, slice(None)).state()
            parts["scale 0"]["prior"], keys = prior.metadata, [*keys, key]
            added = {f"scale 0/prior/{name}": array for name, array in prior.arrays.items()}
    inputs = State({"keys": keys, "scope": recipes["scope"]["key"]})
    new = State.of(inputs=inputs, networks=State.of(**networks))
    parts.update(new.metadata)
    return State(stored.metadata, stored.arrays | added | new.arrays)


def _with_maps_for_each_output(network: State) -> State:
    """Returns the same network, with a copy for each output of the maps that all of them shared."""
    arrays, ordered = dict(network.arrays), network.metadata["ordered"]
    maps, outputs = len(arrays["head.attend.bias"]), len(arrays["head.decide.bias"])
    arrays["head.attend.weight"] = np.tile(arrays["head.attend.weight"], (outputs, 1))
    arrays["head.attend.bias"] = np.tile(arrays["head.attend.bias"], outputs)
    arrays["head.decide.weight"] = arrays["head.decide.weight"].reshape(outputs * maps, -1)
    arrays["head.decide.bias"] = np.repeat(arrays["head.decide.bias"], maps)
    tasks = [["ordered" if ordered else "unordered", outputs]]
    return State(network.metadata | {"tasks": tasks}, arrays)


def _as_learnt(
    example: Example,
    numbers: Numbers,
    terms: Numbers,
    drafter: PhraseDrafter,
    reader: FindingReader,
) -> Example:
    phrases = (drafter.book.phrases[number] for number in numbers)
    return replace(
        example,
        report="\n".join(phrase.text for phrase in phrases if not phrase.is_frame),
        statements=reader.keywords(tuple(f"{drafter.forecast.terms[n]}." for n in terms)),
    )
