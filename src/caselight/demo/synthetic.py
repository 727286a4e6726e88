"""Synthetic cases with reports, as a case table beside its images."""

import csv
import datetime
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from caselight.images.drawing import draw_esophagus, draw_fundus

Row = dict[str, object]
Drawn = tuple[str, Image.Image, Row]
"""A picture's name, the picture, and its cells in the table."""
SCALES = {"fundus": "cataract", "esophagus": "savary-miller"}
_TEST_EVERY = 6

# For each grade: its keywords, and the sentences of its report, of which one of each pair is used.
_FUNDUS = {
    "normal": (
        "no cataract",
        ("The view of the fundus is clear.", "The fundus is seen clearly."),
        ("The disc margin is sharp and the fine vessels are crisp.", "The disc margin is sharp."),
        ("No cataract.",),
    ),
    "mild": (
        "mild cataract",
        ("A faint haze lies over the fundus.", "The fundus is faintly hazy."),
        ("The disc is distinct, and the fine vessels are softened.", "The disc is distinct."),
        ("Mild cataract.",),
    ),
    "moderate": (
        "moderate cataract",
        ("A yellow haze lies over the fundus.", "The fundus is hazy and pale."),
        ("The disc margin is blurred, and only large vessels are seen.", "The disc is blurred."),
        ("Moderate cataract.",),
    ),
    "severe": (
        "severe cataract",
        ("A dense haze hides the fundus.", "The fundus is barely seen."),
        ("The disc is a faint glow, and the vessels are lost.", "The vessels are lost."),
        ("Severe cataract.",),
    ),
}
_ESOPHAGUS = {
    "normal": (
        "no esophagitis",
        ("The mucosa is smooth and pink.", "The mucosa is intact."),
        ("No erosive esophagitis.",),
    ),
    "I": (
        "separate erosions",
        ("Separate erosions lie on the folds.", "There are short, separate erosions."),
        ("Grade I esophagitis.",),
    ),
    "II": (
        "confluent erosions",
        ("Confluent erosions cover part of the wall.", "There are confluent erosions."),
        ("Grade II esophagitis.",),
    ),
    "III": (
        "circumferential erosions",
        ("Circumferential erosions carry exudate.", "There are circumferential erosions."),
        ("Grade III esophagitis.",),
    ),
}


def draw_cases(folder: Path, kind: str, patients: int, seed: int = 0) -> Path:
    """Draws "fundus" or "esophagus" cases. Every sixth patient is in the test split."""
    return write_cases(folder, _cases(kind, patients, np.random.default_rng(seed)))


def patient_record(number: int, tested: bool, rng: np.random.Generator) -> Row:
    return {
        "patient": f"SYN-{number:03d}",
        "date": datetime.date(2026, 1, 5) + datetime.timedelta(days=number),
        "age": rng.integers(45, 90),
        "sex": rng.choice(["female", "male"]),
        "split": "test" if tested else "train",
    }


def write_cases(folder: Path, cases: Iterable[Drawn]) -> Path:
    """Saves each picture under its name, and returns the table that holds their rows."""
    (folder / "images").mkdir(parents=True, exist_ok=True)
    rows = []
    for name, picture, row in cases:
        picture.save(folder / (image := f"images/synthetic-{name}.jpg"), quality=92)
        rows.append({"image": image, **row})
    table = folder / "cases.csv"
    with table.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(name for row in rows for name in row)))
        writer.writeheader()
        writer.writerows(rows)
    return table


def _cases(kind: str, patients: int, rng: np.random.Generator) -> Iterator[Drawn]:
    wording = _FUNDUS if kind == "fundus" else _ESOPHAGUS
    for number in range(1, patients + 1):
        tested = number % _TEST_EVERY == 0
        severity = (number // _TEST_EVERY if tested else number) % len(wording)
        record = patient_record(number, tested, rng)
        for eye, level, picture in _pictures(kind, severity, rng):
            grade, (keywords, *sentences) = list(wording.items())[level]
            report = " ".join(rng.choice(choices) for choices in sentences)
            known = {"eye": eye, "keywords": keywords, "grade": grade, "report": report}
            yield "-".join(filter(None, [f"{number:03d}", eye])), picture, {**record, **known}


def _pictures(
    kind: str, severity: int, rng: np.random.Generator
) -> Iterator[tuple[str, int, Image.Image]]:
    if kind != "fundus":
        yield "", severity, draw_esophagus(severity, rng)
        return
    fellow = int(np.clip(severity + rng.choice([-1, 0, 0, 1]), 0, len(_FUNDUS) - 1))
    for eye, level in (("right", severity), ("left", fellow)):
        haze = float(np.clip(0.05 + 0.28 * level + rng.normal(0, 0.04), 0, 1))
        yield eye, level, draw_fundus(haze, eye == "right", rng)
