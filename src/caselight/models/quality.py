"""Whether a picture shows enough for a library's grades, and if not, what is wrong with it."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self, TypeGuard

import numpy as np
from numpy.typing import NDArray

from caselight.domain.errors import CaselightError
from caselight.domain.protocol import Protocol
from caselight.domain.quality import HAZE, Fault
from caselight.domain.reading import Reading, Status
from caselight.domain.state import State
from caselight.features.base import Extractor
from caselight.features.clarity import Clarity
from caselight.images.clarity import MEASURES, is_dim, is_featureless
from caselight.models.extraction import ImageFeatures
from caselight.models.referral import by_grades

EMPTY, NARROW, MARKED = "empty", "narrow", "marked"
"""Checks for want of detail, a cut field, and what doctors marked. The rest have faults' names."""

_REASONS: dict[str, str] = {
    Fault.BLUR: "The picture is out of focus or hazy. Focus, and take it again. If it stays so, "
    "something clouds the view.",
    Fault.DARKNESS: "The picture is too dark. Take it again with more light.",
    **dict.fromkeys(
        (Fault.SHADOW, NARROW),
        "Part of the picture is in shadow. Centre the camera, clear its way, and take it again.",
    ),
    Fault.GLARE: "The picture is veiled by glare or haze. Clean the lens, shut out stray light, "
    "and take it again. If it stays so, something clouds the view.",
    EMPTY: "Hardly anything can be seen. Take it again. If it stays so, something clouds the view.",
    MARKED: "The picture is like those that doctors could not grade. Take it again.",
}
_SUSPECT = -0.5
_PLAINLY_SHOWN = 0.8
_MAY_BE_WORSE = "It still shows disease that needs referral, which may be worse than this grade."
_MAY_NEED_REFERRAL = "What can be seen may need referral."


@dataclass(frozen=True)
class Quality:
    """Each check is a weighted sum of measures: about -1 as a rule, and over 0 for a poor one."""

    checks: tuple[str, ...]
    weights: NDArray[np.float64]
    """(checks, measures)"""
    offsets: NDArray[np.float64]
    hazy_grades: tuple[str, ...] = ()
    """The main scale's grades of which haze is the sign. Read as one, a picture may be hazy."""
    keeps_plain_grades: bool = False
    """Whether a poor picture that plainly needs referral keeps its grades."""

    extractor: ClassVar[Extractor] = Clarity()
    """An image's features must hold its. It has no weights, and runs no network."""

    def flaw(self, image: ImageFeatures, grade: str | None = None) -> str | None:
        """Returns what is wrong with a poor picture, which was read as this grade."""
        excused = (*HAZE, MARKED) if grade in self.hazy_grades else ()
        scores = {name: score for name, score in self._scores(image).items() if name not in excused}
        return (
            _reason(scores, image[self.extractor].vector)
            if max(scores.values(), default=0) > 0
            else None
        )

    def why_featureless(self, image: ImageFeatures) -> str | None:
        """Returns what is wrong with a picture that shows too little to tell even its kind."""
        measures = image[self.extractor].vector
        return _reason(self._scores(image), measures) if is_featureless(measures) else None

    def review(self, reading: Reading, image: ImageFeatures, protocol: Protocol) -> Reading:
        """Returns the reading of a poor picture with no grade, unless it plainly needs referral.

        A referral stays even where the grade does not.
        """
        if not (flaw := self.flaw(image, reading.grade)):
            return reading
        is_sure = self.keeps_plain_grades and (reading.refer_probability or 0) >= _PLAINLY_SHOWN
        if is_sure and by_grades(reading.grades, protocol) and not self.why_featureless(image):
            return replace(reading, warnings=(f"{flaw} {_MAY_BE_WORSE}", *reading.warnings))
        refused = Reading(reading.source, Status.UNGRADABLE, flaw, reading.patient, reading.eye)
        refused = replace(refused, model=reading.model, predicted_site=reading.predicted_site)
        if reading.refer:
            return replace(refused, reason=f"{flaw} {_MAY_NEED_REFERRAL}", refer=True)
        return refused

    def state(self) -> State:
        names = {"checks": list(self.checks), "hazy_grades": list(self.hazy_grades)}
        about = names | {"extractor": self.extractor.key, "keeps": self.keeps_plain_grades}
        return State(about, {"weights": self.weights, "offsets": self.offsets})

    @classmethod
    def from_state(cls, state: State) -> Self:
        """It may be another clinic's, so nothing in it is taken on trust."""
        if state.metadata.get("extractor") != cls.extractor.key:
            raise CaselightError(
                "The model judges quality by measures that this caselight does not have. Upgrade "
                "caselight, or train again."
            )
        checks, hazy = (state.metadata.get(name) for name in ("checks", "hazy_grades"))
        arrays, keeps = state.arrays, state.metadata.get("keeps")
        if not (
            _are_names(checks)
            and _are_names(hazy)
            and isinstance(keeps, bool)
            and 0 < len(checks) == len(_REASONS.keys() & checks)
            and {name: array.shape for name, array in arrays.items()}
            == {"weights": (len(checks), MEASURES), "offsets": (len(checks),)}
            and all(each.dtype.kind == "f" and np.isfinite(each).all() for each in arrays.values())
        ):
            raise CaselightError("The model's judge of quality is damaged. Train again.")
        return cls(tuple(checks), arrays["weights"], arrays["offsets"], tuple(hazy), keeps)

    def _scores(self, image: ImageFeatures) -> dict[str, float]:
        scores = self.weights @ image[self.extractor].vector + self.offsets
        return dict(zip(self.checks, scores.tolist(), strict=True))


def _are_names(names: object) -> TypeGuard[list[str]]:
    return isinstance(names, list) and all(isinstance(name, str) for name in names)


def _reason(scores: dict[str, float], measures: NDArray[np.floating]) -> str:
    """Names a fault wherever one is even suspect, since the photographer can act on that."""
    if not is_dim(measures):  # that check also answers to a lack of detail
        scores = scores | {Fault.DARKNESS: -np.inf}
    poor = {name for name, score in scores.items() if score > 0} - {MARKED}
    suspect = {name for name, score in scores.items() if score > _SUSPECT} - {MARKED}
    # Want of light takes detail away too, and focusing would not bring it back.
    named = poor & {Fault.DARKNESS, Fault.SHADOW, NARROW} or poor or suspect or scores
    return _REASONS[max(named, key=scores.__getitem__)]
