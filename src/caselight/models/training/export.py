"""`models --export`: a model's predictor, made fit to leave the clinic.

Some graders keep their cases' vectors. So each scale is learnt again, from the same cases and with
the same network, by the graders that come down to one set of weights.
"""

import datetime
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from caselight.domain.card import LONGEST_LINE, Card, ScaleCard
from caselight.domain.errors import CaselightError, InvalidValueError
from caselight.domain.scale import MAIN
from caselight.domain.training import TrainingSummary
from caselight.features.tuned import TunedNetwork
from caselight.grading.scope import Scope
from caselight.models.dataset import Dataset
from caselight.models.feature_source import FeatureSource
from caselight.models.model import Model
from caselight.models.predictor import Predictor, extractors_for
from caselight.models.registry import load_model
from caselight.models.starter import Starter
from caselight.models.starter_file import PORTABLE_FEATURES, SETTINGS, StarterFile
from caselight.models.training.grades import GradeCounts
from caselight.models.training.predictor import PredictorLearning
from caselight.store.files import write_file
from caselight.store.settings import protocol_of
from caselight.store.store import Store

FEWEST_PATIENTS = 30
"""Weights that were learnt from fewer would be little more than those patients' own features."""
_FEWEST_OF_A_GRADE = 5
NOT_STATED = "not stated"


def export_starter(
    store: Store, out: Path, features: FeatureSource, origin: str | None, licence: str | None
) -> Card:
    """Writes the current model's predictor as a starter, and returns its card."""
    if out.exists():
        raise CaselightError(f"{out} exists already. Name a new file.")
    model, dataset = load_model(store), Dataset.of_library(store)
    used = store.ask(lambda db: db.models.get(model.number or 0)).summary.get("starter")
    if used != (dataset.starter.card.lines() if dataset.starter else None):
        raise CaselightError(
            "The library's starter has changed since this model. Train again first."
        )
    if model.predictor.fitted_main is None:
        raise CaselightError(
            f"Model {model.number} has learnt no grades from this library, so it makes no starter."
        )
    with store.read() as db:
        settings = {str(name): db.settings.get(name) for name in SETTINGS}
    dataset = _what_may_leave(dataset, set(model.manifest.learnt_from), settings)
    predictor, summary = _portable(model, dataset, features)
    try:
        card = _card(predictor, summary, dataset, features, origin, licence)
    except ValidationError as error:
        raise InvalidValueError(
            f"Give the origin and the licence each as one line of up to {LONGEST_LINE} characters."
        ) from error
    settings["scale"] = dataset.protocol.scales[0].to_json()
    starter = Starter(card, predictor)
    write_file(out, StarterFile(starter, settings).to_bytes())
    with store.write() as db:
        made = db.settings.get("exported_starters") or []
        db.settings.set("exported_starters", [*made, starter.mark])
        db.log.add("exported a starter of", f"model {model.number}")
    return card


def _what_may_leave(dataset: Dataset, learnt_from: set[int], settings: dict[str, Any]) -> Dataset:
    """Leaves out a library's own further scales, and rare grades where there is no order.

    A table's cell can make such a grade of anything, and its weights would be one patient's.
    """
    protocol = protocol_of(settings.get)
    main, *further = protocol.scales
    cases = [case for case in dataset.cases if case.id in learnt_from]
    if not main.ordered:
        pairs = {(case.grade, case.record.patient or case.id) for case in cases if not case.retired}
        sizes = Counter(grade for grade, _ in pairs)
        common = tuple(grade for grade in main.grades if sizes[grade] >= _FEWEST_OF_A_GRADE)
        if len(common) < 2:
            raise CaselightError(
                f"A starter takes two grades with {_FEWEST_OF_A_GRADE} patients each."
            )
        cases = [case if case.grade in common else replace(case, grade=None) for case in cases]
        main = replace(main, grades=common) if main.open else main
    marked = [case for case in dataset.ungradable if case.id in learnt_from]
    protocol = replace(protocol, scales=(main, *further))
    return replace(dataset, cases=cases, ungradable=marked, protocol=protocol)


def _portable(
    model: Model, dataset: Dataset, features: FeatureSource
) -> tuple[Predictor, TrainingSummary]:
    own = model.predictor
    for each in (*own.extractors, own.scope_extractor):
        if not (isinstance(each, TunedNetwork) or each.name in PORTABLE_FEATURES):
            raise CaselightError(
                f"A starter uses only caselight's own features, and this model has {each.name}. "
                "Train with the default features."
            )
    frozen, options = own.extractors[0], replace(model.manifest.options, grader="auto")
    learning = PredictorLearning(dataset, options, features, frozen, own.scope_extractor)
    count = GradeCounts(dataset.protocol.scales[0], dataset, features).patients
    if count < FEWEST_PATIENTS:
        raise CaselightError(
            f"A starter takes {FEWEST_PATIENTS} graded patients, so that it gives none of them "
            f"away, and this model has {count}."
        )
    predictor, summary = learning.run_for_starter(model.tuning)
    # A keyword that is no term of the protocol is the clinic's own wording.
    findings = predictor.findings
    names = [n for n in findings.names if n in dataset.protocol.terms.findings] if findings else []
    findings = findings.only(names) if findings and names else None
    scales = {slot: learnt.portable(frozen.key) for slot, learnt in predictor.scales.items()}
    embeddings = features.table(own.scope_extractor, dataset.in_use).scope_embeddings
    return replace(
        predictor,
        scales=scales,
        findings=findings,
        extractors=extractors_for(scales, findings, predictor.extractors),
        scope=Scope.summarised(embeddings),
        teller=None,
    ), summary


def _card(
    predictor: Predictor,
    summary: TrainingSummary,
    dataset: Dataset,
    features: FeatureSource,
    origin: str | None,
    licence: str | None,
) -> Card:
    summaries = {MAIN: summary["grading"], **summary.get("other_scales", {})}
    earlier, scales = dataset.starter.card if dataset.starter else None, {}
    for slot, learnt in predictor.scales.items():
        if its := summaries.get(slot):
            counts = Counter(dataset.grades_on(learnt.scale))
            scales[learnt.scale.key] = ScaleCard(
                cases={grade: counts[grade] for grade in learnt.scale.grades},
                metric=its["validation"]["metric"],
                score=its["validation"]["score"],
            )
    areas = {name: each["auc"] for name, each in summary.get("findings", {}).items()}
    referral = summary.get("referral")
    return Card(
        origin=(origin or "").strip() or NOT_STATED,
        licence=(licence or "").strip() or NOT_STATED,
        made_on=datetime.date.today(),
        protocol=dataset.protocol.title,
        patients=len(set(features.groups(dataset.cases))),
        cases=len(dataset.cases),
        scales=scales,
        findings={
            n: areas.get(n) for n in (predictor.findings.names if predictor.findings else ())
        },
        sensitivity=referral.get("sensitivity") if referral else None,
        specificity=referral.get("specificity") if referral else None,
        builds_on=earlier.credits() if earlier else (),
    )
