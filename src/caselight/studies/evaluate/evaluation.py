"""The result of `evaluate`, as JSON and as a page."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from caselight.domain.errors import CaselightError
from caselight.domain.reading import Status
from caselight.intake.entry import LeftOut
from caselight.intake.options import SourceOptions
from caselight.metrics.grades import PER_GRADE_METRICS
from caselight.models.feature_source import FeatureSource
from caselight.store.store import Store
from caselight.studies.evaluate.figures import (
    Count,
    DraftFigures,
    GradingFigures,
    draft_figures,
    grading_figures,
)
from caselight.studies.evaluate.mistakes import worst_drafts, worst_grades
from caselight.studies.evaluate.trials import (
    FEWEST_PATIENTS,
    Answer,
    Trial,
    library_trial,
    source_trial,
)
from caselight.studies.pages.page import METRIC_NAMES, Page, Section, with_interval
from caselight.studies.pages.pictures import confusion_chart
from caselight.studies.pages.provenance import (
    digest,
    left_out_json,
    left_out_sections,
    signature,
    signature_section,
)

_NAMES = METRIC_NAMES | {
    "accuracy": "Accuracy",
    "accuracy_of_all": "Accuracy, with a refusal as wrong",
    "balanced_accuracy": "Balanced accuracy",
    "weighted_kappa": "Weighted kappa",
    "mcc": "MCC",
    "auc": "AUC",
    "identical": "Share of identical drafts",
}
_COUNTED = {
    "read": "Read",
    "out_of_scope": "Refused as another kind of picture",
    "ungradable": "Refused as ungradable",
    "left_out": "Left out: a fault in the file or its row",
    "not_new": "Not scored: the patient is in the library",
}
_FIGURE = "Figure (95% interval)"


@dataclass(frozen=True)
class Evaluation:
    signature: dict[str, str]
    counts: dict[str, int]
    patients: int
    grading: GradingFigures | None
    drafts: DraftFigures | None
    notes: list[str]
    left_out: list[LeftOut]
    not_scored: list[LeftOut]
    """Sound files that were refused, or whose patient is in the library."""
    mistakes: list[Section]

    def to_json(self) -> dict[str, Any]:
        return {
            "signature": self.signature,
            "counts": self.counts,
            "patients": self.patients,
            "grading": self.grading and asdict(self.grading),
            "drafts": self.drafts and asdict(self.drafts),
            "notes": self.notes,
            "left_out": left_out_json(self.left_out),
            "not_scored": left_out_json(self.not_scored),
        }

    def to_html(self) -> str:
        confusion = []
        if self.grading:
            grades = list(self.grading.per_grade)
            chart = confusion_chart({"": self.grading.confusion}, grades, "confusion.svg")
            confusion = [replace(_confusion(self.grading), pictures=[chart])]
        omitted = left_out_sections(self.left_out + self.not_scored)
        sections = self._sections(confusion, self.mistakes + omitted)
        return Page("How good is this library?", sections).to_html()

    def tables(self) -> list[Section]:
        return self._sections([_confusion(self.grading)] if self.grading else [], [])

    def _sections(self, confusion: list[Section], details: list[Section]) -> list[Section]:
        counts = [(_COUNTED[name], str(count)) for name, count in self.counts.items() if count]
        about = (
            f"{self.patients} patients, none of whom the model learnt from "
            f"({self.signature['split']}). Intervals are by patient."
        )
        return [
            Section("What was scored", " ".join([about, *self.notes]), ("Images", "Count"), counts),
            *(_grading_sections(self.grading) if self.grading else []),
            *confusion,
            *(_draft_sections(self.drafts) if self.drafts else []),
            *details,
            signature_section(self.signature),
        ]


def evaluate_library(
    store: Store,
    sources: Sequence[Path],
    options: SourceOptions,
    seed: int,
    features: FeatureSource,
    by: Sequence[str] = (),
) -> Evaluation:
    """Scores the current model on `sources` or, without any, the library on its own cases."""
    store.log("evaluated the library")
    if not sources:
        return _evaluation_of(library_trial(store, options.split, seed, features), store, seed)
    with source_trial(store, sources, options, features) as trial:
        return _evaluation_of(trial, store, seed)


def _evaluation_of(trial: Trial, store: Store, seed: int) -> Evaluation:
    scale, paired, answers = store.scale, bool(store.paired), trial.answers
    seen = [answer for answer in answers if answer.reading.status != Status.UNREADABLE]
    with_grade = [answer for answer in seen if answer.entry.grade]
    with_report = [answer for answer in seen if answer.entry.report]
    notes, mistakes = list(trial.notes), []
    grading = drafts = None
    graded = [answer for answer in with_grade if answer.reading.grade]
    if scale and with_grade and _enough(graded, "grade", notes):
        grading = grading_figures(with_grade, scale, seed)
        mistakes.append(Section("The worst grades", cards=worst_grades(with_grade, scale)))
    drafted = [answer for answer in with_report if answer.reading.draft is not None]
    if with_report and _enough(drafted, "draft", notes):
        drafts = draft_figures(with_report, scale, paired, seed)
        mistakes.append(Section("The worst drafts", cards=worst_drafts(with_report, scale, paired)))

    statuses = Counter(answer.reading.status for answer in answers)
    if grading is None and drafts is None:
        unread = len(answers) - statuses[Status.READ]
        cause = f"{unread} of {len(answers)} images were refused or unreadable; `read` says why."
        raise CaselightError(" ".join([*notes, cause] if unread else notes))
    left_out = trial.left_out + _not_read(answers, Status.UNREADABLE)
    not_new = [entry.left_out("The patient or image is in the library.") for entry in trial.not_new]
    counts = {str(status): statuses[status] for status in Status if status != Status.UNREADABLE}
    truths = [
        (a.image, a.entry.record, a.entry.keywords, a.entry.grade, a.entry.report) for a in answers
    ]
    data = f"{trial.data}, {digest(sorted(map(digest, truths)))}"
    return Evaluation(
        signature(data, trial.split, seed, trial.model),
        counts | {"left_out": len(left_out), "not_new": len(not_new)},
        len({answer.group for answer in answers}),
        grading,
        drafts,
        notes,
        left_out,
        _not_read(answers, Status.OUT_OF_SCOPE, Status.UNGRADABLE) + not_new,
        [section for section in mistakes if section.cards],
    )


def _enough(answers: Sequence[Answer], what: str, notes: list[str]) -> bool:
    patients = len({answer.group for answer in answers})
    if not patients:
        notes.append(f"The model gave no {what}s to score.")
    elif patients < FEWEST_PATIENTS:
        notes.append(
            f"Too few patients to score {what}s: {patients} with a known answer got a {what}, and "
            f"it takes {FEWEST_PATIENTS}."
        )
    return patients >= FEWEST_PATIENTS


def _not_read(answers: Sequence[Answer], *statuses: Status) -> list[LeftOut]:
    return [
        a.entry.left_out(a.reading.reason or "") for a in answers if a.reading.status in statuses
    ]


def _grading_sections(figures: GradingFigures) -> list[Section]:
    overall = [
        (_NAMES[name], with_interval(figure, 2))
        for name, figure in figures.overall.items()
        if name != "accuracy_of_all" or figures.graded < figures.cases
    ]
    per_grade = [
        (grade, str(sum(counts[:-1])), *(with_interval(figure, 2) for figure in its.values()))
        for (grade, its), counts in zip(figures.per_grade.items(), figures.confusion, strict=True)
    ]
    text = f"{figures.graded} of the {figures.cases} images with a known grade were given one."
    meanings = (
        "Precision: how often the grade is right when it is given. Sensitivity: how often it is "
        "found. Specificity: how often other images are kept out of it."
    )
    header = ("Grade", "Images", *map(str.capitalize, PER_GRADE_METRICS))
    return [
        Section("Grading", text, ("Metric", _FIGURE), overall),
        Section("Each grade", meanings, header, per_grade),
    ]


def _confusion(figures: GradingFigures) -> Section:
    width = len(figures.per_grade) + (figures.graded < figures.cases)
    rows = [
        (grade, *map(str, counts[:width]))
        for grade, counts in zip(figures.per_grade, figures.confusion, strict=True)
    ]
    header = ("True \\ given", *[*figures.per_grade, "(refused)"][:width])
    return Section("Confusion matrix", header=header, rows=rows)


def _draft_sections(figures: DraftFigures) -> list[Section]:
    def cell(found: Count) -> str:
        share = found.share
        return f"{found.count}, or {share.value:.1%} ({share.low:.1%} to {share.high:.1%})"

    overall = [(_NAMES[name], with_interval(figure)) for name, figure in figures.overall.items()]
    faults = [
        (fault.capitalize(), cell(found), cell(figures.differs_from_reference[fault]))
        for fault, found in figures.contradicts_inputs.items()
    ]
    text = f"{figures.drafted} of the {figures.cases} images with a report were given a draft."
    caveat = "Drafts with each fault. Rules find them, and can miss unusual wording."
    header = ("Fault", "Contradicts the record or keywords", "Differs from the reference")
    return [
        Section("Drafts", text, ("Metric", _FIGURE), overall),
        Section("What those metrics miss", caveat, header, faults),
    ]
