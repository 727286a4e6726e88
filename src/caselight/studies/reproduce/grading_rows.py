"""From the answers of repeated splits to the rows of the grading tables."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np

from caselight.metrics.grades import Graded
from caselight.metrics.intervals import Figure, mean_of_splits
from caselight.studies.reproduce.published_figures import GRADING
from caselight.studies.reproduce.results import PRODUCT, Claim, Row
from caselight.studies.reproduce.splits import TEST_TENTHS

METHOD_NAMES = {"pca": "PCA", "fisher": "Fisherfaces", "ica": "ICA", PRODUCT: "caselight's default"}


@dataclass(frozen=True)
class Design:
    method: str
    ratio: str
    split_by: str
    distance: str = "euclidean"

    @property
    def test_share(self) -> float:
        return len(TEST_TENTHS[self.ratio]) / 10


@dataclass(frozen=True)
class Trial:
    """One method on one split."""

    truth: list[int]
    given: list[int]
    times: dict[str, float]

    def graded(self, grades: int) -> Graded:
        return Graded(np.array(self.truth), np.array(self.given), grades)

    @property
    def accuracy(self) -> float:
        return self.graded(max(self.truth) + 1).accuracy()


def grading_row(design: Design, trials: Sequence[Trial], grades: Sequence[str]) -> Row:
    """Returns a table's row. A figure is the mean over the splits in which it is defined."""
    scores = [_scores(trial, grades) for trial in trials]
    defined = {name: [v for s in scores if (v := s[name]) is not None] for name in scores[0]}
    accuracy = mean_of_splits(defined["accuracy"], design.test_share)
    spread = {n: float(np.std(v, ddof=1)) if len(v) > 1 else None for n, v in defined.items()}
    confusion = np.sum([trial.graded(len(grades)).confusion() for trial in trials], axis=0)
    is_papers = design == Design(design.method, design.ratio, "image")
    distance = "" if design.method == PRODUCT else f", {design.distance}"
    return Row(
        design.method,
        f"{design.ratio}, by {design.split_by}{distance}",
        ours={name: float(np.mean(values)) if values else None for name, values in defined.items()},
        paper=GRADING.get((design.method, design.ratio)) if is_papers else None,
        intervals={"accuracy": accuracy},
        details={
            **asdict(design),
            "splits": len(trials),
            "spread": spread,
            "grades": list(grades),
            "confusion": confusion.tolist(),
        },
    )


def grading_claims(trials: Mapping[Design, Sequence[Trial]]) -> list[Claim]:
    """Returns a claim for each way to split, from differences on the same splits."""
    differences: dict[str, dict[str, Figure]] = {}
    for design, its_trials in trials.items():
        if design.method in ("pca", "ica") and design.distance == "euclidean":
            pairs = zip(trials[replace(design, method="fisher")], its_trials, strict=True)
            gains = [fisher.accuracy - rival.accuracy for fisher, rival in pairs]
            name = f"Fisherfaces − {METHOD_NAMES[design.method]}, {design.ratio}"
            found = differences.setdefault(design.split_by, {})
            found[name] = mean_of_splits(gains, design.test_share, lowest=-1)
    return [
        Claim(f"Fisherfaces beats PCA and ICA, split by {way}", "accuracy", found)
        for way, found in differences.items()
    ]


def _scores(trial: Trial, grades: Sequence[str]) -> dict[str, float | None]:
    graded = trial.graded(len(grades))
    per_grade = {
        f"{metric}_{grade}": value
        for metric, values in graded.per_grade().items()
        for grade, value in zip(grades, values, strict=True)
    }
    return {
        "accuracy": graded.accuracy(),
        "balanced_accuracy": graded.balanced_accuracy(),
        **per_grade,
        **trial.times,
    }
