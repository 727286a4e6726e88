"""Any scikit-learn classifier as a grader."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from caselight.domain.errors import CaselightError
from caselight.domain.odds import softmax
from caselight.domain.state import State
from caselight.grading.base import Matrix, TrainingPart, widened
from caselight.grading.classifier_file import SUFFIX, dumped, loaded
from caselight.grading.standardised import StandardisedGrader

_DOUBT = 0.01  # trees and neighbours give probabilities of exactly 0
_CHECKED_AXES = 4
_STORED = "_skops"


class ClassifierGrader(StandardisedGrader):
    """The classifier gets the features as they are. Only the search for nearest cases scales."""

    def __init__(self, classifier: Any = None, ordered: bool = False, random_state: int = 0):
        super().__init__(ordered, random_state)
        self.classifier = classifier

    def estimate(self, cases: Matrix) -> Matrix:
        return np.asarray(softmax(self._scores(cases)) @ self._targets())

    def state(self) -> State:
        """Holds the scores of a few made-up cases too, by which `from_state` checks itself."""
        arrays = {name: v for name, v in vars(self).items() if isinstance(v, np.ndarray)}
        numbers = {"estimate_spread_": self.estimate_spread_}
        settings = {"ordered": self.ordered, "random_state": self.random_state}
        stored = np.frombuffer(dumped(self._fitted), np.uint8)
        further = {_STORED: stored, "_expected": self._scores(self._made_up())}
        state = State({"settings": settings, "learnt": numbers}, arrays | further)
        self.from_state(state)  # so that no model is saved that would not open
        return state

    @classmethod
    def from_state(cls, state: State) -> Self:
        grader = super().from_state(state)
        grader.classifier = grader._fitted = loaded(state.arrays[_STORED].tobytes())
        scores, expected = grader._scores(grader._made_up()), state.arrays["_expected"]
        if np.abs(scores - expected).max() > 1e-3 * (1 + np.abs(expected).max()):
            raise CaselightError(
                "The stored classifier gives other scores than when it was trained: its code or "
                "scikit-learn has changed, or it is random. Train again."
            )
        return grader

    def _learn_estimate(self, part: TrainingPart) -> None:
        classifier = _prepared(self.classifier, self.random_state)
        try:
            classifier.fit(
                widened(part.cases), part.labels, **_patients_for(classifier, part.groups)
            )
        except Exception as error:
            raise CaselightError(
                f"{label_of(classifier)} cannot learn from {len(part.labels)} cases: {error}"
            ) from error
        self._fitted = classifier

    def _scores(self, cases: Matrix) -> Matrix:
        classifier, rows, count = self._fitted, widened(cases), len(self.classes_)
        try:
            if hasattr(classifier, "decision_function"):
                scores = np.asarray(classifier.decision_function(rows))
                scores = scores[:, None] * [-0.5, 0.5] if scores.ndim == 1 else scores
            elif hasattr(classifier, "predict_proba"):
                scores = np.log(np.asarray(classifier.predict_proba(rows)) + _DOUBT)
            else:
                scores = np.eye(count)[classifier.predict(rows)]
        except Exception as error:
            raise CaselightError(f"{label_of(classifier)} cannot score a case: {error}") from error
        if scores.shape != (len(rows), count) or not np.isfinite(scores).all():
            raise CaselightError(f"{label_of(classifier)} gives no finite score for each grade.")
        return scores.astype(np.float64)

    def _made_up(self) -> Matrix:
        """Returns the mean case, and points a little way from it towards nought."""
        steps = np.abs(self.axes_[:_CHECKED_AXES]) * self.spread_ / (np.abs(self.mean_) + 1e-9)
        return np.vstack([self.mean_, self.mean_ * (1 - steps.clip(0, 1))]).astype(np.float32)


def is_classifier_name(name: str) -> bool:
    return name.endswith(SUFFIX)


def unfitted(classifier: Any) -> Any:
    """Returns a copy with its settings alone, so that it holds nothing of any patient."""
    from sklearn.base import BaseEstimator, clone, is_classifier

    if isinstance(classifier, type):
        raise CaselightError(f"Give an instance as the grader, as in {classifier.__name__}().")
    if not (isinstance(classifier, BaseEstimator) and is_classifier(classifier)):
        raise CaselightError(
            f"A grader is a name or a scikit-learn classifier, and {label_of(classifier)} is "
            "neither."
        )
    try:
        return clone(classifier)
    except Exception as error:
        raise CaselightError(f"scikit-learn cannot clone this classifier: {error}") from error


def label_of(classifier: Any) -> str:
    if steps := getattr(classifier, "steps", None):
        return "+".join(label_of(step) for _, step in steps if step not in (None, "passthrough"))
    return type(classifier).__name__


def _prepared(classifier: Any, seed: int) -> Any:
    """Returns a seeded copy that scores each grade, and caches no patient's features on disk."""
    from sklearn.base import clone

    copy = clone(classifier)
    for name, value in copy.get_params().items():
        setting = name.rpartition("__")[2]
        if setting == "random_state" and value is None:
            copy.set_params(**{name: seed})
        elif setting == "decision_function_shape":
            copy.set_params(**{name: "ovr"})
        elif setting == "memory":
            copy.set_params(**{name: None})
    return copy


def _patients_for(classifier: Any, groups: NDArray[Any]) -> dict[str, Any]:
    """Returns the arguments that give a search over settings its folds by patient."""
    if steps := getattr(classifier, "steps", None):
        name, last = steps[-1]
        return {f"{name}__{key}": value for key, value in _patients_for(last, groups).items()}
    is_search = hasattr(classifier, "param_grid") or hasattr(classifier, "param_distributions")
    return {"groups": groups} if is_search and "Group" in type(classifier.cv).__name__ else {}
