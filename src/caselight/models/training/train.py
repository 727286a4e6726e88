"""`train`: from a library's cases to its next model."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from caselight.domain.training import TrainOptions
from caselight.models.dataset import Dataset
from caselight.models.feature_source import FeatureSource
from caselight.models.registry import latest_tuning, save_model
from caselight.models.training.advice import growth, to_grade_next
from caselight.models.training.checkpoint import Checkpoint
from caselight.models.training.fit import check_options, fit_model, missing_extra_notes
from caselight.models.training.tune import Earlier
from caselight.store.models import ModelInfo
from caselight.store.store import Store


def train(
    store: Store,
    options: TrainOptions,
    features: FeatureSource,
    *,
    switch: bool = True,
    note: Callable[[str], None] = lambda _: None,
) -> ModelInfo:
    """Learns a model and stores it. With `switch` it becomes the current one."""
    checkpoint, dataset = Checkpoint(store), Dataset.of_library(store)
    check_options(dataset, options)
    for message in missing_extra_notes(dataset, options):
        note(message)
    earlier = Earlier(partial(latest_tuning, store), checkpoint)
    model, summary = fit_model(dataset, options, features, earlier)
    left_out = set(summary["left_out"])
    dataset = replace(dataset, cases=[case for case in dataset.cases if case.id not in left_out])
    if grown := growth(model, dataset, features):
        summary["growth"] = grown
    if waiting := to_grade_next(model, dataset, features):
        summary["grade_next"] = waiting
    if dataset.starter:
        summary["starter"] = dataset.starter.card.lines()
    elif store.ask(lambda db: db.settings.get("starter")):
        summary["notes"].append(
            "The starter is not used, since the library no longer has its scale."
        )
    saved = save_model(store, model, summary, switch=switch)
    if model.tuning:
        checkpoint.discard()
    return saved
