"""The graders by name. `auto` tries them all, and of equals takes the earlier."""

from caselight.domain.errors import CaselightError
from caselight.grading.average import AverageGrader
from caselight.grading.base import Grader
from caselight.grading.classifier import ClassifierGrader, is_classifier_name
from caselight.grading.distances import DISTANCES
from caselight.grading.fisher import FisherGrader
from caselight.grading.head import Head
from caselight.grading.ica import ICAGrader
from caselight.grading.logistic import LogisticGrader
from caselight.grading.pca import PCAGrader
from caselight.grading.prior import StarterHead, TunedHead, UncheckedHead
from caselight.grading.ridge import RidgeGrader
from caselight.grading.vote import VoteGrader

GRADERS: dict[str, type[Grader]] = {
    "tuned": RidgeGrader,
    "starter": RidgeGrader,
    "average": AverageGrader,
    "ridge": RidgeGrader,
    "vote": VoteGrader,
    "logistic": LogisticGrader,
    "fisher": FisherGrader,
    "pca": PCAGrader,
    "ica": ICAGrader,
}


UNCHECKED = "unchecked"
"""Names the head that gives a starter's grades as they came. Nobody chooses it."""
_HEADS: dict[str, type[Head]] = {
    "tuned": TunedHead,
    "starter": StarterHead,
    UNCHECKED: UncheckedHead,
}
"""For the graders that take more than the frozen features."""


def make_head(name: str, **settings: object) -> Head:
    """Returns an unfitted head. Each grader takes those of the settings that it has."""
    kinds = GRADERS | {UNCHECKED: RidgeGrader}
    grader = ClassifierGrader() if is_classifier_name(name) else kinds[name]()
    grader.set_params(**{key: settings[key] for key in grader.get_params().keys() & settings})
    return _HEADS.get(name, Head)(name, grader)


def check_names(grader: str, distance: str) -> None:
    if grader not in ("auto", *GRADERS) and not is_classifier_name(grader):
        raise CaselightError(
            f"There is no grader '{grader}'. Choose from auto, {', '.join(GRADERS)}."
        )
    if distance not in DISTANCES:
        raise CaselightError(
            f"There is no distance '{distance}'. Choose from {', '.join(DISTANCES)}."
        )
