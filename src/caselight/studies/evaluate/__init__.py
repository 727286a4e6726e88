"""`evaluate`: how good a library is on patients that its model has never seen."""

from collections.abc import Sequence
from pathlib import Path

from caselight.domain.progress import Progress, silent
from caselight.intake.options import SourceOptions
from caselight.store.store import Store
from caselight.studies.evaluate.evaluation import Evaluation, evaluation_of
from caselight.studies.evaluate.trials import library_trial, source_trial

__all__ = ["Evaluation", "evaluate"]


def evaluate(
    store: Store,
    sources: Sequence[Path] = (),
    options: SourceOptions | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> Evaluation:
    """Score the current model on `sources`, or without any, the library on its own cases."""
    options = options or SourceOptions()
    if not sources:
        return evaluation_of(library_trial(store, options.split, seed, progress), store, seed)
    with source_trial(store, sources, options, progress) as trial:
        return evaluation_of(trial, store, seed)
