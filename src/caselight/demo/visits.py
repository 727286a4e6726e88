"""Synthetic visits of several images each, as a case table beside its images."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from caselight.demo.synthetic import Drawn, Row, patient_record, write_cases
from caselight.images.drawing import draw_duodenum, draw_esophagus, draw_retina, draw_stomach

# For each grade: its keywords and its report.
_RETINOPATHY = {
    "none": ("no diabetic retinopathy", "No diabetic retinopathy."),
    "mild": (
        "microaneurysms",
        "A few microaneurysms. Mild non-proliferative diabetic retinopathy.",
    ),
    "moderate": (
        "retinal haemorrhages",
        "Scattered retinal haemorrhages. Moderate non-proliferative diabetic retinopathy.",
    ),
    "severe": (
        "haemorrhages in four quadrants",
        "Many haemorrhages in four quadrants. Severe non-proliferative diabetic retinopathy.",
    ),
    "proliferative": (
        "new vessels at the disc",
        "New vessels at the disc. Proliferative diabetic retinopathy.",
    ),
}
_ESOPHAGITIS = {
    "normal": ("no esophagitis", "The mucosa is intact. No erosive esophagitis."),
    "B": (
        "mucosal breaks",
        "Long mucosal breaks lie on two folds. Los Angeles grade B esophagitis.",
    ),
    "C": ("confluent breaks", "Confluent breaks cross the folds. Los Angeles grade C esophagitis."),
    "D": (
        "circumferential breaks",
        "Circumferential breaks carry exudate. Los Angeles grade D esophagitis.",
    ),
}
# The retinopathy of the right and the left eye. The visits that are to be read come last.
_SCREENED = [(0, 0), (1, 0), (2, 2), (3, 4), (0, 2), (4, 2), (1, 3)] * 2
_TO_SCREEN = [(0, 0), (0, 2), (4, 3)]
_SCOPED, _TO_SCOPE = [0, 1, 2, 3] * 4, [0, 2]


def draw_screening(folder: Path, seed: int = 0) -> Path:
    """Draws diabetic eye screening visits, with two fields of each eye."""
    rng = np.random.default_rng(seed)
    visits = (_fields(levels, rng) for levels in (*_SCREENED, *_TO_SCREEN))
    return _write(folder, visits, len(_SCREENED), rng)


def draw_endoscopy(folder: Path, seed: int = 0) -> Path:
    """Draws upper endoscopies. Those to be read have twelve stills, and name no organ."""
    rng = np.random.default_rng(seed)
    archive = [list(_stills(level, (2, 1, 1), rng)) for level in _SCOPED]
    new: list[list[Drawn]] = [
        [(name, picture, {}) for name, picture, _ in _stills(level, (3, 6, 3), rng)]
        for level in _TO_SCOPE
    ]
    return _write(folder, [*archive, *new], len(archive), rng)


def _fields(levels: tuple[int, int], rng: np.random.Generator) -> list[Drawn]:
    fields = []
    for eye, level in zip(("right", "left"), levels, strict=True):
        grade, (keywords, report) = list(_RETINOPATHY.items())[level]
        has_exudates = level >= 2 and rng.random() < 0.6
        known: Row = {
            "eye": eye,
            "retinopathy": grade,
            "maculopathy": "present" if has_exudates else "absent",
            "keywords": keywords,
            "report": report,
        }
        for centre in ("macula", "disc"):
            picture = draw_retina(level, has_exudates, eye == "right", centre == "disc", rng)
            fields.append((f"{eye}-{centre}", picture, known))
    return fields


def _stills(level: int, counts: tuple[int, int, int], rng: np.random.Generator) -> Iterator[Drawn]:
    grade, (keywords, report) = list(_ESOPHAGITIS.items())[level]
    said: Row = {"esophagitis": grade, "keywords": keywords, "report": report}
    draw = {
        "esophagus": lambda: draw_esophagus(level, rng),
        "stomach": lambda: draw_stomach(rng),
        "duodenum": lambda: draw_duodenum(rng),
    }
    organs = [organ for organ, count in zip(draw, counts, strict=True) for _ in range(count)]
    for number, organ in enumerate(organs, 1):
        known = said if organ == "esophagus" else {}
        yield f"still{number:02d}", draw[organ](), {"organ": organ, **known}


def _write(
    folder: Path, visits: Iterable[list[Drawn]], archived: int, rng: np.random.Generator
) -> Path:
    def cases() -> Iterator[Drawn]:
        for number, stills in enumerate(visits, 1):
            record = patient_record(number, number > archived, rng)
            for name, picture, known in stills:
                yield f"{number:03d}-{name}", picture, record | known

    return write_cases(folder, cases())
