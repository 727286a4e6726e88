"""Reading the models of earlier formats. Their files stay as they are."""

from collections import defaultdict
from typing import Any

from caselight.domain.errors import CaselightError
from caselight.domain.protocol_file import ProtocolSource, protocol_of_standard
from caselight.domain.scale import MAIN
from caselight.domain.state import State
from caselight.drafting.incidence import incidence, incidence_state
from caselight.findings.reader import reader_of
from caselight.text.words import is_unspaced

FORMAT_VERSION = 3
"""Version 1 had no such field."""
_DINO_WEIGHTS = "vit_small_patch14_dinov2.lvd142m"


def upgraded_metadata(stored: dict[str, Any]) -> dict[str, Any]:
    if (version := stored.get("format_version", 1)) > FORMAT_VERSION:
        raise CaselightError(f"A newer caselight wrote this model (format {version}). Upgrade.")
    if version > 1:
        return stored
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
    upgraded_metadata(stored.metadata)  # it refuses a newer format
    for step in (_to_version_2, _to_version_3)[stored.metadata.get("format_version", 1) - 1 :]:
        stored = step(stored)
    return stored


def _to_version_2(stored: State) -> State:
    metadata, arrays = upgraded_metadata(stored.metadata), dict(stored.arrays)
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
    """Gives the writer a `Usage`, as far as the words that each report had can tell it.

    No chance of a finding was validated then, so none is trusted.
    """
    writer, arrays = stored.metadata["parts"]["writer"], dict(stored.arrays)
    own, runs = writer["writer"], writer["wording"]["runs"]
    scale = own.pop("scale")
    own |= {"trust": {}, "disease": scale["disease"] if scale and not scale["name"] else None}
    if book := writer["drafter"].get("book"):
        book["phrases"] = [phrase[:4] for phrase in book["phrases"]]
    starts, cases = (arrays[f"writer/wording/{name}"] for name in ("starts", "columns"))
    standard = scale["name"] if scale else None
    source = protocol_of_standard(standard) or ProtocolSource()
    reader = reader_of(source.protocol(standard, any(writer["wording"]["traits"]["eye"])))
    holders: dict[str, set[int]] = defaultdict(set)
    for row, run in enumerate(runs):
        for mention in reader.sentence(run.replace(" ", "") if is_unspaced(run) else run):
            for term in mention.terms:
                holders[term].update(cases[starts[row] : starts[row + 1]].tolist())
    tables = {"affirmed": list(holders.values()), "keyworded": [set[int]()] * len(holders)}
    tables["reassured"] = tables["keyworded"]
    usage = State.of(
        own=State(
            {
                "terms": list(holders),
                "stands_for": {},
                "topics": book["topics"] if book else [],
                "places": {},
            }
        ),
        **{
            name: incidence_state(incidence(rows, len(writer["wording"]["traits"]["grade"])))
            for name, rows in tables.items()
        },
    )
    writer["usage"] = usage.metadata
    return State(
        stored.metadata, arrays | {f"writer/usage/{k}": v for k, v in usage.arrays.items()}
    )
