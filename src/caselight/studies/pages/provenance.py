"""What a figure rests on: its signature, and what was left out of it."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from importlib.metadata import version

from caselight.intake.entry import LeftOut
from caselight.studies.pages.page import Section
from caselight.text.scoring import TOKENIZER


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, default=str).encode()).hexdigest()[:12]


def signature(data: str, split: str, seed: int, model: str) -> dict[str, str]:
    """Returns what a figure rests on. Two can be compared if only their models differ."""
    return {
        "data": data,
        "split": split,
        "seed": str(seed),
        "model": model,
        "tokenizer": TOKENIZER,
        "caselight": version("caselight"),
    }


def signature_section(parts: Mapping[str, str]) -> Section:
    return Section("Signature", " | ".join(f"{name}: {part}" for name, part in parts.items()))


def left_out_json(items: Iterable[LeftOut]) -> list[dict[str, str]]:
    return [{"source": item.source, "cause": item.cause} for item in items]


def left_out_sections(items: Sequence[LeftOut]) -> list[Section]:
    rows = [(item.source, item.cause) for item in items]
    return [Section("Left out", header=("Image", "Cause"), rows=rows)] if rows else []
