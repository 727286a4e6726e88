"""A user's own network, function or classifier, as a file in the library and a name for it.

With that name in a model's options, `evaluate` and `erase` train again as they do with any other.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from caselight.domain.errors import CaselightError
from caselight.features.own.function import Function
from caselight.features.table import is_own, load_extractor
from caselight.features.weights import Weights, is_intact, kept_weights, new_weights
from caselight.grading.classifier import is_classifier_name, label_of, unfitted
from caselight.grading.classifier_file import SUFFIX, dumped, hand_over, loaded
from caselight.store.files import write_file

GivenFeatures = str | os.PathLike[str] | Function


@contextmanager
def as_names(
    weights_folder: Path, handed: list[Function], grader: Any, *features: GivenFeatures
) -> Iterator[list[str]]:
    """Gives a name for the grader and for each of the features. Functions join `handed`.

    If the block fails, the files that were written for it are removed.
    """
    written: list[Path] = []

    def keep(weights: Weights) -> None:
        if not is_intact(path := weights_folder / weights.file):
            written.extend([] if path.exists() else [path])
            write_file(path, weights.read())

    def grader_name() -> str:
        if isinstance(grader, str):
            kept_classifier(grader, weights_folder)
            return grader
        hand_over(classifier := unfitted(grader))
        loaded(content := dumped(classifier))  # to refuse now what would not open later
        keep(weights := new_weights(label_of(classifier), SUFFIX, content))
        return weights.file

    def features_name(given: str | Function) -> str:
        if not is_own(given):
            return str(given)
        extractor = load_extractor(given, weights_folder=weights_folder)
        assert extractor.weights
        keep(extractor.weights)
        if not isinstance(given, str):
            handed[:] = [*(each for each in handed if each is not given), given]
        return extractor.name

    try:
        yield [grader_name(), *(features_name(as_text(each)) for each in features)]
    except CaselightError:
        for path in written:
            path.unlink(missing_ok=True)
        raise


def as_text(features: GivenFeatures) -> str | Function:
    return os.fspath(features) if isinstance(features, os.PathLike) else features


def kept_classifier(grader: str, weights_folder: Path | None) -> Any:
    """Returns the unfitted classifier that a grader's name stands for, or None for caselight's."""
    if not is_classifier_name(grader):
        return None
    return loaded(kept_weights(grader, weights_folder).read())


def take_over(using: Any) -> list[Function]:
    """Lets the classifiers among these be opened, and returns the functions."""
    functions = []
    is_many = isinstance(using, Sequence) and not isinstance(using, str)
    for each in using if is_many else [using]:
        if hasattr(each, "get_params"):
            hand_over(unfitted(each))
        elif callable(each):
            functions.append(each)
        else:
            raise CaselightError(
                f"`using` takes functions and scikit-learn classifiers, not a {label_of(each)}."
            )
    return functions
