"""Small synthetic cases whose grade shows in the colour."""

import csv

import numpy as np
from PIL import Image

GRADES = ("mild", "moderate", "severe")
ON_PIXELS = {"grader": "pca", "features": "pixels", "drafter_features": "pixels"}


def coloured_rows(folder, patients, first=0):
    """Two images of each patient."""
    folder.mkdir(exist_ok=True)
    rows = []
    for patient in range(first, first + patients):
        level = patient % len(GRADES)
        for eye in ("left", "right"):
            random = np.random.default_rng([patient, len(eye)])
            blotches = random.normal((190, 70 + 35 * level, 40 + 35 * level), 12, (12, 12, 3))
            picture = Image.fromarray(blotches.clip(0, 255).astype(np.uint8)).resize((128, 128))
            picture.save(folder / f"{patient}-{eye}.png")
            rows.append(
                {
                    "image": str(folder / f"{patient}-{eye}.png"),
                    "patient": f"p{patient}",
                    "eye": eye,
                    "grade": GRADES[level],
                    "keywords": f"{GRADES[level]} cataract",
                    "report": f"The view is {('clear', 'hazy', 'lost')[level]}. "
                    f"There is {GRADES[level]} cataract.",
                }
            )
    return rows


def write_table(path, rows, without=()):
    with path.open("w", newline="", encoding="utf-8") as file:
        names = [name for name in rows[0] if name not in without]
        writer = csv.DictWriter(file, names, extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)
    return path
