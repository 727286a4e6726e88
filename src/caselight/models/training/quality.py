"""Learning to judge quality: from graded cases spoilt on purpose, and from doctors' marks."""

from collections.abc import Sequence, Set
from contextlib import suppress
from functools import partial

import numpy as np
from numpy.typing import NDArray

from caselight.domain.case import Case
from caselight.domain.errors import UnreadableError
from caselight.domain.protocol import Protocol
from caselight.domain.quality import HAZE, Fault, QualitySummary
from caselight.domain.scale import MAIN
from caselight.features.base import Extractor
from caselight.features.clarity import SpoiltClarity
from caselight.grading.base import Matrix
from caselight.images.decode import decode, read_file
from caselight.models.damage import DamagedImagesError, despite_damage
from caselight.models.dataset import Dataset
from caselight.models.feature_source import FeatureSource
from caselight.models.quality import MARKED, Quality
from caselight.models.training.checks import (
    Checks,
    Examples,
    Flags,
    emptiness_check,
    fit_checks,
    narrowness_check,
)
from caselight.models.training.tolerance import hazy_grades, tolerances

_FEWEST_PATIENTS = 15
_FEWEST_MARKED = 5
"""Of patients with an image that a doctor called ungradable."""
_SMALLEST_SIDE = 192
_MOST_CASES, _MOST_SPOILT = 600, 160
_MOST_SPOILT_FOR_PIXELS = 32
"""They are chosen for a quick training."""
_POOR_SHARE, _SHADOWED_SHARE, _LIKE_MARKED_SHARE = 0.015, 0.01, 0.01
"""Of the graded cases. Doctors could grade them, so no more than this may be found poor."""
_SURELY_FOUND = 0.6
"""Of the copies that are spoilt beyond the limit."""
_LEAST_FOUND = 1 / 3
"""Of the marked images. Marks that look like any other picture teach nothing."""
_SLIGHT = 0.6
"""A copy with less than this share of a fault's limit is a good picture."""


def learn_quality(
    dataset: Dataset, features: FeatureSource, extractor: Extractor
) -> tuple[Quality | None, QualitySummary]:
    """Returns a judge for the main scale."""
    protocol = dataset.protocol
    marked = [*dataset.ungradable, *(case for case in dataset.in_use if is_marked(case, protocol))]
    ids = {case.id for case in marked}
    # Another organ's still has no grade, and must not be found poor for looking different.
    sound = [c for c in dataset.in_use if c.grade or (c.organ and c.id not in ids)]
    learn = partial(_learn, protocol, features, extractor, ids)
    try:
        return despite_damage([*_sample(sound), *_sample(marked)], learn)[0]
    except DamagedImagesError as error:
        return None, QualitySummary(limits={}, why=str(error))


def _learn(
    protocol: Protocol,
    features: FeatureSource,
    extractor: Extractor,
    marked: Set[int],
    cases: Sequence[Case],
) -> tuple[Quality | None, QualitySummary]:
    """The sound cases come first, and the marked ones after them."""
    groups, count = features.groups(cases), sum(case.id not in marked for case in cases)
    rows = [row for row, case in enumerate(cases) if case.grade]
    graded = [cases[row] for row in rows]
    if why := _why_not(graded, len(set(groups[rows])), features):
        return None, QualitySummary(limits={}, why=why)
    measures = features.table(Quality.extractor, cases).vectors.astype(np.float64)
    spoilt = min(count, _MOST_SPOILT if extractor.weights else _MOST_SPOILT_FOR_PIXELS)
    copies = features.table(SpoiltClarity(), cases[:spoilt]).vectors
    limits = tolerances(protocol, graded, groups[rows], features, extractor)
    pictures = _Pictures(measures, groups, copies, limits)
    is_sound = np.arange(len(cases)) < count
    hazy = hazy_grades(protocol, graded, measures[rows])
    if hazy:
        # The poorest pictures are then of the patients who most need a grade: none is given up.
        checks = [pictures.checks([fault for fault in Fault if fault not in HAZE], is_sound, 0)]
        is_clear = is_sound & ~np.isin([str(case.grade) for case in cases], hazy)
        if len(set(groups[is_clear])) >= _FEWEST_PATIENTS:
            checks.append(pictures.checks(HAZE, is_clear, 0))
    else:
        # Apart, so that a library with many shadowed cases is no more lenient of the rest.
        checks = [
            pictures.checks([*HAZE, Fault.DARKNESS], is_sound, _POOR_SHARE),
            pictures.checks([Fault.SHADOW], is_sound, _SHADOWED_SHARE),
            emptiness_check(measures, is_sound),
        ]
    checks.append(narrowness_check(measures, is_sound))
    if len(set(groups[count:])) >= _FEWEST_MARKED:
        like_marked = pictures.marked_check(is_sound, _LIKE_MARKED_SHARE)
        if like_marked.found_poor[count : len(cases)].mean() >= _LEAST_FOUND:
            checks.append(like_marked)
    quality = Quality(
        tuple(name for each in checks for name in each.names),
        np.concatenate([each.weights for each in checks]),
        np.concatenate([each.offsets for each in checks]),
        hazy,
        # A fault hides lesions from a network, but passes for disease in pixels, or as a haze.
        keeps_plain_grades=bool(extractor.weights) and not hazy,
    )
    found_poor = np.any([each.found_poor[: len(cases)] for each in checks], axis=0)
    return quality, QualitySummary(
        limits={str(fault): limits[fault] for fault in Fault if fault in quality.checks},
        hazy_grades=list(hazy),
        marked=len(cases) - count,
        marked_found=int(found_poor[count:].sum()),
    )


def is_marked(case: Case, protocol: Protocol) -> bool:
    """Tells whether an archive calls it ungradable, under the name that the main scale had then."""
    names = (MAIN, *(scale.key for scale in protocol.scales[:1]))
    return not case.grade and any(protocol.means_ungradable(case.details.get(n, "")) for n in names)


def _sample(cases: Sequence[Case]) -> list[Case]:
    """By hash, which is as good as by chance, and takes mostly cached ones as a library grows."""
    return sorted(cases, key=lambda case: case.image)[:_MOST_CASES]


def _why_not(graded: Sequence[Case], patients: int, features: FeatureSource) -> str | None:
    if patients < _FEWEST_PATIENTS:
        return f"It takes {_FEWEST_PATIENTS} patients with a grade, and there are {patients}."
    sides = []
    for case in graded[:5]:
        with suppress(UnreadableError):
            sides.append(min(decode(read_file(features.file_of(case.image)), _SMALLEST_SIDE).size))
    if sides and max(sides) < _SMALLEST_SIDE:
        return f"It takes pictures of {_SMALLEST_SIDE} pixels or more each way."
    return None


class _Pictures:
    """The cases, and after them the spoilt copies of the first ones."""

    def __init__(
        self, measures: Matrix, groups: NDArray[np.intp], copies: Matrix, limits: dict[Fault, float]
    ) -> None:
        cases, (sources, kinds, _) = len(measures), copies.shape
        self._limits = limits
        self._case = np.concatenate([np.arange(cases), np.arange(sources).repeat(kinds)])
        self._is_copy = np.arange(len(self._case)) >= cases
        self._patients = groups[self._case]
        self._measures = np.concatenate([measures, copies[..., 1:].reshape(sources * kinds, -1)])
        self._strengths = np.concatenate([np.zeros(cases), copies[..., 0].ravel()])
        self._faults = np.array([""] * cases + [*Fault, ""] * sources)

    def checks(self, faults: Sequence[Fault], is_sound: Flags, share: float) -> Checks:
        """Returns a check for each fault, learnt from the sound cases and their copies."""
        is_good, is_poor = self._faults == "", {}
        for fault in faults:
            has_it = (self._faults == fault) & is_sound[self._case]
            is_good |= has_it & (self._strengths < _SLIGHT * self._limits[fault])
            is_poor[str(fault)] = has_it & (self._strengths > self._limits[fault])
        return fit_checks(self._examples(is_good, is_sound), is_poor, share, _SURELY_FOUND)

    def marked_check(self, is_sound: Flags, share: float) -> Checks:
        examples = self._examples(self._faults == "", is_sound)
        return fit_checks(examples, {MARKED: ~is_sound[self._case]}, share)

    def _examples(self, is_good: Flags, is_sound: Flags) -> Examples:
        is_good = is_good & is_sound[self._case]
        return Examples(self._measures, self._patients, is_good, is_good & ~self._is_copy)
