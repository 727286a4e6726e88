"""`demo`: the whole job on synthetic cases. It needs no data and no download."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from caselight.demo.synthetic import SCALES, draw_cases
from caselight.demo.visits import draw_endoscopy, draw_screening
from caselight.domain.errors import CaselightError
from caselight.domain.progress import Progress, silent
from caselight.domain.reading import Reading
from caselight.library import Library

_PATIENTS = {"fundus": 36, "esophagus": 36}
"""Thirty of the first teach, which is what the manual's example of a starter takes."""
_MARK = "SYNTHETIC.txt"
_ABOUT = "`caselight demo` drew these pictures and wrote these reports. No patient is real.\n"
_VISITS = {
    "screening": (draw_screening, "diabetic-eye"),
    "endoscopy": (draw_endoscopy, "upper-endoscopy"),
}


@dataclass(frozen=True)
class Demonstration:
    library: Path
    readings: list[Reading]
    pictures: Path | None = None
    """Where single images were read: the folder with a picture of each reading."""


def demonstrate(
    folder: Path, tell: Callable[[str], None], progress: Progress = silent
) -> list[Demonstration]:
    """Draws, learns and reads. Running it again keeps what was signed in its libraries."""
    if folder.is_dir() and any(folder.iterdir()) and not (folder / _MARK).is_file():
        raise CaselightError(f"{folder} holds other files. Name a new folder for the demo.")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _MARK).write_text(_ABOUT)
    shown = []
    for kind, (draw, protocol) in _VISITS.items():
        tell(f"Drawing synthetic {kind} visits, learning from them, and reading new ones.")
        table = draw(folder / f"{kind}-cases")
        library = learn(folder / kind, table, protocol, progress=progress)
        readings = library.read(table, split="test", keywords="", by_visit=True, queue=True)
        shown.append(Demonstration(library.folder, readings))
    for kind, scale in SCALES.items():
        tell(f"Drawing synthetic {kind} cases, learning from them, and reading new ones.")
        table = draw_cases(folder / f"{kind}-cases", kind, _PATIENTS[kind])
        library = learn(folder / kind, table, progress=progress, scale=scale)
        pictures = folder / f"{kind}-readings"
        readings = library.read(table, split="test", keywords="", out=pictures, queue=True)
        shown.append(Demonstration(library.folder, readings, pictures))
    return shown


def learn(
    folder: Path,
    table: Path,
    protocol: str | None = None,
    *,
    scale: str | None = None,
    progress: Progress = silent,
) -> Library:
    """Returns a library of the table's training cases. Trying one grader alone is quicker."""
    library = Library(folder, progress=progress, notes=lambda _: None, by="demo")
    library.add(table, split="train", protocol=protocol, scale=scale)
    if not library.models():
        library.train(grader="ridge", features="pixels", drafter_features="pixels")
    return library
