"""Where in a picture a predictor sees each grade and finding."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from PIL import Image

from caselight.domain.places import Box, Spot
from caselight.domain.scale import MAIN
from caselight.features.lattice import Lattice
from caselight.grading.base import Matrix
from caselight.grading.linear import Vectors
from caselight.images.field import find_field
from caselight.images.heat import specks, spots_in
from caselight.models.learnt_scale import LearntScale
from caselight.models.predictor import Predictor

_SIDE = 224
_TINY = 1e-300


class Subject(NamedTuple):
    """A grade on the scale in a slot or, with no slot, a finding."""

    name: str
    slot: str | None = MAIN


@dataclass(frozen=True)
class HeatMaps:
    """All of one picture's maps, since they cost little more than one."""

    field: Box
    shape: float
    """The frame's width over its height."""
    contrast: Matrix
    views: list[tuple[Lattice, dict[Subject, Matrix]]]
    """What each place adds to the log odds. The views add up to the maps."""

    @classmethod
    def of(cls, predictor: Predictor, picture: Image.Image) -> Self:
        omitted = {each.key: list(each.omissions(picture)) for each in predictor.extractors}
        whole = {key: views[0].vectors.mean(axis=0) for key, views in omitted.items()}
        found: list[tuple[Lattice, dict[Subject, Matrix]]] = []
        for key, views in omitted.items():
            for lattice, without in views:
                vectors = {k: np.broadcast_to(v, (len(without), len(v))) for k, v in whole.items()}
                odds = _log_odds(predictor, vectors | {key: without})
                added: dict[Subject, Matrix] = {
                    subject: (np.median(each) - each) / len(views) for subject, each in odds
                }
                found.append((lattice, added))
        is_cropped = predictor.extractors[0].crop
        field = Box(*find_field(picture).box((1, 1))) if is_cropped else Box(0, 0, 1, 1)
        return cls(field, picture.width / picture.height, specks(picture, field), found)

    def heat(self, subject: Subject) -> Matrix:
        """Returns a square over the field, whose sum over a part is what that adds to the odds."""
        return np.asarray(sum(_spread(lattice, added[subject]) for lattice, added in self.views))

    def spots(self, subject: Subject) -> list[Spot]:
        return spots_in(self.heat(subject), self.contrast, self.field, self.shape)


def counted_with(grade: str, learnt: LearntScale) -> list[str]:
    """Returns the grades whose odds a grade's map is of: itself and, if ordered, any worse.

    It is empty for a healthy grade and for the mildest, which rest on what is not there.
    """
    scale, grades = learnt.scale, learnt.grader.grades
    if grade in scale.healthy or grade not in grades:
        return []
    later = grades[grades.index(grade) :] if scale.ordered else [grade]
    counted = [each for each in later if each not in scale.healthy]
    return counted if len(counted) < len(grades) else []


def _log_odds(predictor: Predictor, vectors: Vectors) -> Iterator[tuple[Subject, Matrix]]:
    for slot, learnt in predictor.scales.items():
        chances = learnt.grader.probabilities(predictor.inputs(learnt, vectors))
        for grade in learnt.grader.grades:
            if (counted := np.isin(learnt.grader.grades, counted_with(grade, learnt))).any():
                odds = np.log(chances @ counted + _TINY) - np.log(chances @ ~counted + _TINY)
                yield Subject(grade, slot), odds
    if findings := predictor.findings:
        for name, odds in zip(findings.names, findings.log_odds.of(vectors).T, strict=True):
            yield Subject(name, None), odds


def _spread(lattice: Lattice, values: Matrix) -> Matrix:
    """Spreads each place's value over the square, fading out at the centres of its neighbours."""
    at = (np.arange(_SIDE)[:, None] + 0.5) * lattice.cells / _SIDE - np.arange(lattice.cells) - 0.5
    across, down = (np.maximum(1 - np.abs(at - shift), 0) for shift in lattice.shift)
    return np.asarray(down @ lattice.laid_out(values) @ across.T * (lattice.cells / _SIDE) ** 2)
