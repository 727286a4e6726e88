"""`evaluate --against`: two models on the same patients."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from caselight.domain.errors import CaselightError
from caselight.domain.reading import Status
from caselight.domain.scale import MAIN
from caselight.intake.entry import LeftOut
from caselight.intake.options import SourceOptions
from caselight.metrics.paired import Difference
from caselight.models.feature_source import FeatureSource
from caselight.store.store import Store
from caselight.studies.evaluate.answers import (
    by_image,
    by_site,
    patient_decisions,
    site_decisions,
)
from caselight.studies.evaluate.differences import (
    Differences,
    draft_differences,
    grade_differences,
    referral_differences,
)
from caselight.studies.evaluate.evaluation import data_signature, not_read, seen_sites
from caselight.studies.evaluate.predictions import predictions_csv
from caselight.studies.evaluate.sections import FIGURE_NAMES, site_word
from caselight.studies.evaluate.trials import FEWEST_PATIENTS, Trial, trials_of
from caselight.studies.pages.page import Page, Section, number, with_interval
from caselight.studies.pages.provenance import (
    left_out_json,
    left_out_sections,
    signature,
    signature_section,
)

_SURE = 0.05
_LEADING = ("weighted_kappa", "balanced_accuracy", "words_to_change")
"""The first of these that the first table has is the headline's, whatever the others show."""
_NAMES = FIGURE_NAMES | {
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ungradable": "Ungradable, of all",
}


@dataclass(frozen=True)
class Comparison:
    """Each difference is the figure of `model` less that of `against`."""

    model: int
    against: int
    signature: dict[str, str]
    patients: int
    referral: dict[str, Differences]
    """For "patients" and "sites"."""
    scales: dict[str, dict[str, Differences]]
    """By scale, for "sites" and "images"."""
    drafts: Differences | None
    notes: list[str]
    left_out: list[LeftOut]
    not_scored: list[LeftOut]
    trials: tuple[Trial, Trial]

    @property
    def headline(self) -> str:
        tables = [
            ("" if key == MAIN else f" ({key})", its["sites"]) for key, its in self.scales.items()
        ]
        for about, table in [*tables, *([("", self.drafts)] if self.drafts else [])]:
            for name in _LEADING:
                if (found := table.overall.get(name)) and found.p is not None:
                    return self._verdict(name, about, found)
        return f"Models {self.model} and {self.against} were compared on {self.patients} patients."

    def to_json(self) -> dict[str, Any]:
        def plain(levels: dict[str, Differences]) -> dict[str, Any]:
            return {level: asdict(table) for level, table in levels.items()}

        return {
            **{name: getattr(self, name) for name in ("headline", "model", "against", "patients")},
            "referral": plain(self.referral) or None,
            "scales": {key: plain(levels) for key, levels in self.scales.items()},
            "drafts": asdict(self.drafts) if self.drafts else None,
            "signature": self.signature,
            "notes": self.notes,
            **{name: left_out_json(getattr(self, name)) for name in ("left_out", "not_scored")},
        }

    def tables(self) -> list[Section]:
        about = (
            f"{self.patients} patients, none of whom either model learnt from "
            f"({self.signature['split']}). A difference is model {self.model}'s figure less model "
            f"{self.against}'s. p is how often chance alone gives one as large; of many figures, "
            f"one in twenty falls below {_SURE} by chance."
        )
        return [
            Section("In short", self.headline),
            Section("What was scored", " ".join([about, *self.notes])),
            *self._sections(),
            signature_section(self.signature),
        ]

    def to_html(self) -> str:
        *figures, signed = self.tables()
        omitted = left_out_sections(self.left_out + self.not_scored)
        title = f"Model {self.model} against model {self.against}"
        return Page(title, [*figures, *omitted, signed]).to_html()

    def files(self) -> dict[str, bytes]:
        """Returns the page, and every prediction of each model."""
        return {"comparison.html": self.to_html().encode()} | {
            f"predictions-{trial.number}.csv": predictions_csv(trial.sites, trial.protocol)
            for trial in self.trials
        }

    def _verdict(self, name: str, about: str, found: Difference) -> str:
        is_ahead = ((found.difference.value or 0) > 0) != (name == "words_to_change")
        verdict = f"Model {self.model if is_ahead else self.against} is better in this."
        figure = _NAMES[name][0].lower() + _NAMES[name][1:]
        return (
            f"On {self.patients} patients, the {figure}{about} is {number(found.model, 2)} with "
            f"model {self.model} and {number(found.against, 2)} with model {self.against}: a "
            f"difference of {with_interval(found.difference, 2)}. "
            + (verdict if (found.p or 1) < _SURE else "That may be chance.")
        )

    def _sections(self) -> Iterator[Section]:
        protocol = self.trials[0].protocol
        units = {"patients": "patient", "sites": site_word(protocol), "images": "image"}
        titled = {protocol.scale_named(key).label: its for key, its in self.scales.items()}
        for title, levels in [("Referral", self.referral), *titled.items()]:
            for level, table in levels.items():
                if level == "sites" or table != levels.get("sites"):
                    yield self._section(f"{title}, for each {units[level]}", table)
        if self.drafts:
            yield self._section("Drafts", self.drafts)

    def _section(self, title: str, table: Differences) -> Section:
        rows = [
            (
                _NAMES[name],
                *map(number, (found.model, found.against)),
                with_interval(found.difference),
                number(found.p),
            )
            for name, found in table.overall.items()
            if name not in ("accuracy_of_all", "ungradable") or table.compared < table.cases
        ]
        models = f"Model {self.model}", f"Model {self.against}"
        text = f"Both models answered {table.compared} of {table.cases}."
        return Section(title, text, ("Figure", *models, "Difference (95% interval)", "p"), rows)


def compare_models(
    store: Store,
    model: int | None,
    against: int,
    sources: Sequence[Path],
    options: SourceOptions,
    seed: int,
    features: FeatureSource,
) -> Comparison:
    """Compares them on `sources` or, without any, their options on the same folds."""
    if (model := store.current_model if model is None else model) is None:
        raise CaselightError("No model is in use. Name the one to compare with --model.")
    if model == against:
        raise CaselightError(f"Both are model {model}. `caselight models` lists the others.")
    store.log("compared", f"model {model} with model {against}")
    with trials_of(store, [model, against], sources, options, seed, features) as (first, second):
        return _comparison_of(model, against, first, second, seed)


def _comparison_of(model: int, against: int, first: Trial, second: Trial, seed: int) -> Comparison:
    protocol, sites = first.protocol, (seen_sites(first), seen_sites(second))
    answers = [
        [image for site in trial.sites for image in site.images] for trial in (first, second)
    ]
    notes = list(dict.fromkeys([*first.notes, *second.notes]))
    deciders = {"patients": patient_decisions, "sites": site_decisions}
    referral = {
        level: table
        for level, decide in deciders.items()
        if (table := referral_differences(decide(sites[0]), decide(sites[1]), seed))
    }
    scales = {}
    for scale in protocol.scales:
        of_sites, of_images = (
            [[s for s in its if s.answer.reading.status != Status.UNREADABLE] for its in both]
            for both in (
                [by_site(its, scale) for its in sites],
                [by_image(its, scale, protocol) for its in sites],
            )
        )
        table = grade_differences(of_sites[0], of_sites[1], scale, seed)
        alone = grade_differences(of_images[0], of_images[1], scale, seed)
        if table:
            scales[scale.key] = {"sites": table, **({"images": alone} if alone else {})}
        elif of_sites[0]:
            notes.append(f"Under {FEWEST_PATIENTS} patients got a {scale.key} from both.")
    drafts = draft_differences(answers[0], answers[1], protocol, seed)
    if not (scales or drafts):
        raise CaselightError(
            f"There is nothing to compare: it takes {FEWEST_PATIENTS} patients with a known grade "
            "or report whom both models read. Evaluate each alone with --model."
        )
    refused = [
        LeftOut(item.source, f"Model {which}: {item.cause}")
        for which, its in zip((model, against), answers, strict=True)
        for item in not_read(its, Status.OUT_OF_SCOPE, Status.UNGRADABLE)
    ]
    signed = signature(data_signature(first), first.split, seed, first.model)
    return Comparison(
        model,
        against,
        signed | {"against": second.model},
        len({answer.group for answer in answers[0]}),
        referral,
        scales,
        drafts,
        notes,
        first.left_out + not_read(answers[0], Status.UNREADABLE),
        refused + first.not_new,
        (first, second),
    )
