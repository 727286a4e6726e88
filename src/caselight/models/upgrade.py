"""Reading the models of earlier formats. Their files stay as they are."""

from typing import Any

from caselight.domain.errors import CaselightError
from caselight.domain.scale import MAIN
from caselight.domain.state import State

FORMAT_VERSION = 2
"""Version 1 had no such field."""
_DINO_WEIGHTS = "vit_small_patch14_dinov2.lvd142m"


def upgraded_metadata(stored: dict[str, Any]) -> dict[str, Any]:
    if (version := stored.get("format_version", 1)) > FORMAT_VERSION:
        raise CaselightError(f"A newer caselight wrote this model (format {version}). Upgrade.")
    if version == FORMAT_VERSION:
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
    metadata, arrays = upgraded_metadata(stored.metadata), dict(stored.arrays)
    if metadata is stored.metadata:
        return stored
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
