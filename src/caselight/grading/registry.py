"""The graders by name. `auto` tries them all, and of equals takes the earlier."""

from caselight.domain.errors import CaselightError
from caselight.grading.base import Grader
from caselight.grading.classifier import ClassifierGrader, is_classifier_name
from caselight.grading.distances import DISTANCES
from caselight.grading.head import Head
from caselight.grading.methods.average import Average
from caselight.grading.methods.fisher import Fisher
from caselight.grading.methods.ica import ICA
from caselight.grading.methods.logistic import Logistic
from caselight.grading.methods.pca import PCA
from caselight.grading.methods.ridge import Ridge
from caselight.grading.methods.vote import Vote
from caselight.grading.prior import StarterHead, TunedHead, UncheckedHead

GRADERS: dict[str, type[Grader]] = {
    "tuned": Ridge,
    "starter": Ridge,
    "average": Average,
    "ridge": Ridge,
    "vote": Vote,
    "logistic": Logistic,
    "fisher": Fisher,
    "pca": PCA,
    "ica": ICA,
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
    kinds = GRADERS | {UNCHECKED: Ridge}
    kind: type[Grader] = ClassifierGrader if is_classifier_name(name) else kinds[name]
    grader = kind(**{key: settings[key] for key in settings.keys() & kind.setting_names()})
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
