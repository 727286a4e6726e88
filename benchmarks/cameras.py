"""Altered test images, as another clinic's camera would save them."""

import tempfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageOps

from benchmarks.judging import agreement
from caselight.intake.entry import Entry
from caselight.metrics.intervals import bootstrap

_ALTERED = 250


def _recoloured(picture):
    gains = np.array([0.9, 1.1, 1.2])
    pixels = 255 * (np.asarray(picture) / 255) ** 0.9 * gains
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def _bordered(picture):
    framed = ImageOps.expand(picture, (110, 24, 70, 24))
    pen = ImageDraw.Draw(framed)
    pen.rectangle((0, 0, 30, 30), "white")
    pen.text((6, 200), "SYNTHETIC\n0042 OD\n2026-03-31", "white")
    return framed


CAMERAS = {
    "colour": _recoloured,
    "softer": lambda picture: picture.filter(ImageFilter.GaussianBlur(0.7)),
    "sharper": lambda picture: picture.filter(ImageFilter.UnsharpMask(1.5, 80, 0)),
    "four times the size": lambda picture: picture.resize((1024, 1024), Image.Resampling.LANCZOS),
    "borders, text and a box": _bordered,
}


def other_cameras(reader, rows, readings, column):
    rows, readings = rows[:_ALTERED], readings[:_ALTERED]
    results = {}
    with tempfile.TemporaryDirectory() as folder:
        for camera, alter in CAMERAS.items():
            files = [Path(folder, f"{number}.png") for number in range(len(rows))]
            for row, file in zip(rows, files, strict=True):
                alter(Image.open(row["file"]).convert("RGB")).save(file, compress_level=1)
            altered = list(reader.read([Entry(file.name, file) for file in files]))
            results[camera] = _compared(
                reader.model.predictor.scale, rows, column, readings, altered
            )
    return results


def _compared(scale, rows, column, before, after):
    kept = [i for i in range(len(rows)) if before[i].grade and after[i].grade]
    truths, patients = (np.array([rows[i][name] for i in kept]) for name in (column, "patient"))
    old, new = (np.array([readings[i].grade for i in kept]) for readings in (before, after))

    def score(some):
        unaltered, altered = (agreement(scale, truths[some], given[some]) for given in (old, new))
        return {"unaltered": unaltered, "altered": altered, "change": altered - unaltered}

    refused = sum(reading.status != "read" for reading in after)
    return {"refused": refused, **bootstrap(score, patients, seed=0, resamples=500)}
