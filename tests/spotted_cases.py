"""Small synthetic pictures, each of whose signs is a patch of colour in a place of its own."""

import numpy as np
from PIL import Image

from caselight import Library
from tests.coloured_cases import write_table

ON_PIXELS = {"features": "pixels", "drafter_features": "pixels", "grader": "ridge"}
_PLACES = {"lesion": (2, 5), "macula": (5, 5), "left": (5, 1), "right": (5, 9), "stomach": (8, 5)}


def spotted(folder, name, seed, noise=0.0, **signs):
    """Draws a picture. A sign's strength is about 1, and `noise` is the spread of each."""
    random = np.random.default_rng(seed)
    blotches = random.normal((170, 90, 60), 4, (12, 12, 3))
    for sign, (top, left) in _PLACES.items():
        strength = signs.get(sign, 0) + random.normal(0, noise) * (sign in ("lesion", "macula"))
        blotches[top : top + 2, left : left + 2] += 40 * strength
    folder.mkdir(exist_ok=True)
    picture = Image.fromarray(blotches.clip(0, 255).astype(np.uint8)).resize((64, 64))
    picture.save(file := folder / f"{name}.png")
    return str(file)


def eye_rows(folder, patients, noise=0.0, first=0):
    """Two eyes each, which share their retinopathy. Every fourth eye has maculopathy."""
    rows = []
    for patient in range(first, first + patients):
        level = patient % 3
        for side, eye in enumerate(("left", "right")):
            has = (patient // 3 + side) % 4 == 0
            signs = {"lesion": level, "macula": has, eye: 1}
            rows.append(
                {
                    "image": spotted(folder, f"{patient}-{eye}", [patient, side], noise, **signs),
                    "patient": f"p{patient}",
                    "eye": eye,
                    "retinopathy": ("none", "mild", "moderate")[level],
                    "maculopathy": "present" if has else "absent",
                    "Camera": ("=North", "South")[patient % 2],
                }
            )
    return rows


def procedure_rows(folder, patients, first=0):
    """Six stills of the esophagus, of which one shows any esophagitis, and one of the stomach."""
    rows = []
    for patient in range(first, first + patients):
        for still in range(7):
            signs = {"lesion": patient % 2 * (still == patient % 6), "stomach": still == 6}
            rows.append(
                {
                    "image": spotted(folder, f"{patient}-{still}", [patient, still], 0.1, **signs),
                    "patient": f"p{patient}",
                    "organ": "stomach" if still == 6 else "esophagus",
                    "grade": ("normal", "C")[patient % 2],
                    "shows": signs["lesion"],
                }
            )
    return rows


def trained(folder, rows, protocol, without=(), **options):
    library = Library(folder / "library")
    library.add(write_table(folder / "cases.csv", rows, without), protocol=protocol)
    library.train(**ON_PIXELS | options)
    return library
