"""Which features a training uses for which job."""

from collections.abc import Sequence

from caselight.domain.case import Case
from caselight.drafting.table import default_features
from caselight.features.base import Extractor
from caselight.features.dino import Dino
from caselight.features.table import load_extractor
from caselight.models.model import TrainOptions, weights_folder
from caselight.models.training.tune import WORTH_TUNING
from caselight.store.store import Store


def choose_extractors(
    store: Store, cases: Sequence[Case], options: TrainOptions
) -> dict[str, Extractor]:
    """For "grader", "drafter" and "scope". A job with nothing to learn borrows another's."""
    grading = options.features if options.features != "auto" else None
    drafting = options.drafter_features if options.drafter_features != "auto" else None
    if any(case.grade for case in cases):
        can_afford_fine = len(cases) < WORTH_TUNING and options.grader != "tuned"
        grading = grading or ("dinov2-small-fine" if can_afford_fine else "dinov2-small")
    else:
        grading = drafting = drafting or grading or default_features(options.drafter)
    if any(case.report for case in cases if not case.retired):
        drafting = drafting or default_features(options.drafter)
    names = {"grader": grading, "drafter": drafting or grading}
    loaded = {
        name: load_extractor(name, weights_folder=weights_folder(store))
        for name in {*names.values()}
    }
    extractors = {job: loaded[name] for job, name in names.items()}
    return {**extractors, "scope": max(extractors.values(), key=lambda e: isinstance(e, Dino))}
