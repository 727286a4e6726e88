"""The folders that a table's rows name, each of which stands for all its images."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from caselight.intake.folders import is_document, is_hidden, walk

MOST_STILLS = 1000


@dataclass(frozen=True)
class Stills:
    images: list[Path] = field(default_factory=list)
    passed_over: list[Path] = field(default_factory=list)
    fault: str | None = None


def list_stills(
    located: Mapping[str, list[Path]], table: Path, inside: Path | None
) -> dict[Path, Stills]:
    """Returns what each folder among the located paths holds."""
    paths = {found[0] for found in located.values() if len(found) == 1}
    if not (folders := {path for path in paths if path.is_dir()}):
        return {}
    # A cell such as "images/", whose file name was lost, must not give one patient everyone's.
    shared = {parent for path in (table, *paths) for parent in path.resolve().parents}
    fault = "The folder holds the table, or other rows' images. Name one procedure's folder."
    return {
        f: Stills(fault=fault) if f.resolve() in shared else _stills(f, inside) for f in folders
    }


def _stills(folder: Path, inside: Path | None) -> Stills:
    files = list(islice(walk(folder), MOST_STILLS + 1))
    if len(files) > MOST_STILLS:
        return Stills(fault=f"The folder has over {MOST_STILLS:,} files. Name one procedure's.")
    images, others = list[Path](), list[Path]()
    for file in files:
        is_outside = inside and not file.resolve().is_relative_to(inside.resolve())
        is_other = is_outside or is_document(file) or is_hidden(file.relative_to(folder))
        (others if is_other else images).append(file)
    return Stills(images, others, None if images else "The folder holds no images.")
