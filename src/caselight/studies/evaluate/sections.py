"""An evaluation's result as the sections of a page, with what a clinic asks first."""

from collections.abc import Iterator
from dataclasses import replace

from caselight.domain.protocol import Protocol
from caselight.metrics.grades import PER_GRADE_METRICS
from caselight.metrics.intervals import Figure
from caselight.studies.evaluate.figures import Count, DraftFigures, GradingFigures
from caselight.studies.evaluate.groups import GroupFigures
from caselight.studies.evaluate.result import Referrals, Result, ScaleFigures
from caselight.studies.pages.page import METRIC_NAMES, Section, with_interval
from caselight.studies.pages.pictures import confusion_chart, people_chart, roc_chart

FIGURE_NAMES = METRIC_NAMES | {
    "accuracy": "Accuracy",
    "accuracy_of_all": "Accuracy, with a refusal as wrong",
    "balanced_accuracy": "Balanced accuracy",
    "weighted_kappa": "Weighted kappa",
    "mcc": "MCC",
    "auc": "AUC",
    "finding_precision": "Findings: share of the draft's that the reference has",
    "finding_recall": "Findings: share of the reference's that the draft has",
    "borrowed_precision": "Findings that no keyword gave: share that the reference has",
    "words_to_change": "Share of words that a doctor would have to change",
    "identical": "Share of identical drafts",
}
_SHARES = {
    "sensitivity": "Sensitivity: referred, of those who need it",
    "specificity": "Specificity: not referred, of those who do not",
    "positive_predictive_value": "Positive predictive value: need it, of those referred",
    "negative_predictive_value": "Negative predictive value: do not, of those not referred",
    "ungradable": "Ungradable, and left out of the other figures",
}
_COUNTED = {
    "read": "Read",
    "out_of_scope": "Refused as another kind of picture",
    "ungradable": "Refused as ungradable",
    "left_out": "Left out: a fault in the file or its row",
    "not_new": "Not scored: the patient is in the library",
}
_FIGURE = "Figure (95% interval)"


def sections_of(result: Result, protocol: Protocol, *, drawn: bool) -> Iterator[Section]:
    """Gives all but the mistakes and the signature. Only `drawn` ones have pictures."""
    site, referral = site_word(protocol), result.referral
    people = [people_chart(referral.patients.counts, "patients.svg")] if referral and drawn else []
    yield Section("In short", result.headline, pictures=people)
    if referral:
        yield _referral(referral, site, drawn)
    yield _scored(result)
    for number, (key, figures) in enumerate(result.scales.items(), start=1):
        label = protocol.scale_named(key).label
        yield from _grading(figures, "Grading" if label == "Grade" else label, site)
        confusion = _confusion(figures.sites, f"Confusion matrix: {key}, for each {site}")
        if drawn:
            grades, name = list(figures.sites.per_grade), f"confusion-{number}.svg"
            chart = confusion_chart({"": figures.sites.confusion}, grades, name)
            confusion = Section(confusion.title, pictures=[chart])
        yield confusion
    if told := result.predicted_site:
        text = f"It is told from {_percent(told['told'])} of the images, and is then right in "
        yield Section(f"Telling the {site}", f"{text}{_percent(told['right'])}.")
    for column, groups in result.groups.items():
        yield _groups(column, groups, site)
    if result.drafts:
        yield from _drafts(result.drafts)


def site_word(protocol: Protocol) -> str:
    return "eye" if protocol.paired else "organ" if protocol.organs else "examination"


def _referral(referral: Referrals, site: str, drawn: bool) -> Section:
    levels = {"Each patient": referral.patients, f"Each {site}": referral.sites}
    at_wanted = f"Specificity on the curve at {referral.wanted_sensitivity * 100:g}% sensitivity"
    overall = [figures.overall for figures in levels.values()]
    rows = [(title, *(_percent(o[name]) for o in overall)) for name, title in _SHARES.items()]
    rows.append(("Area under the ROC curve", *(with_interval(o["auc"], 2) for o in overall)))
    rows.append((at_wanted, *(_percent(o["specificity_at_wanted"]) for o in overall)))
    text = (
        "These patients had no part in setting where the model refers. Predictive values hold "
        "only where referral is needed as often as here. Brackets are 95% intervals."
    )
    section = Section("Referral", text, ("Figure", *levels), rows)
    has_curve = drawn and referral.sites.roc
    return replace(section, pictures=[roc_chart(levels, "roc.svg")]) if has_curve else section


def _scored(result: Result) -> Section:
    counts = [(_COUNTED[name], str(count)) for name, count in result.counts.items() if count]
    about = (
        f"{result.patients} patients, none of whom the model learnt from "
        f"({result.signature['split']}). Intervals are by patient."
    )
    return Section("What was scored", " ".join([about, *result.notes]), ("Images", "Count"), counts)


def _grading(figures: ScaleFigures, title: str, site: str) -> Iterator[Section]:
    sites = figures.sites
    levels = {f"Each {site}": sites}
    levels |= {} if figures.images == sites else {"Each image alone": figures.images}
    overall = [
        (FIGURE_NAMES[name], *(with_interval(each.overall[name], 2) for each in levels.values()))
        for name in sites.overall
        if name != "accuracy_of_all" or any(each.graded < each.cases for each in levels.values())
    ]
    text = f"{sites.graded} of the {sites.cases} {site}s with a known grade were given one."
    yield Section(title, text, ("Metric", *levels), overall)
    per_grade = [
        (grade, str(sum(counts[:-1])), *(with_interval(figure, 2) for figure in its.values()))
        for (grade, its), counts in zip(sites.per_grade.items(), sites.confusion, strict=True)
    ]
    meanings = (
        "Precision: how often the grade is right when it is given. Sensitivity: how often it is "
        f"found. Specificity: how often other {site}s are kept out of it."
    )
    header = ("Grade", f"{site.capitalize()}s", *map(str.capitalize, PER_GRADE_METRICS))
    yield Section(f"{title}: each grade", meanings, header, per_grade)


def _confusion(figures: GradingFigures, title: str) -> Section:
    width = len(figures.per_grade) + (figures.graded < figures.cases)
    rows = [
        (grade, *map(str, counts[:width]))
        for grade, counts in zip(figures.per_grade, figures.confusion, strict=True)
    ]
    header = ("True \\ given", *[*figures.per_grade, "(refused)"][:width])
    return Section(title, header=header, rows=rows)


def _groups(column: str, groups: dict[str, GroupFigures], site: str) -> Section:
    cells: dict[str, dict[str, str]] = {}
    for value, group in groups.items():
        cells[value] = row = {f"{site.capitalize()}s": str(group.sites)}
        for name in ("sensitivity", "specificity", "ungradable") if group.referral else ():
            assert group.referral
            row[name.capitalize()] = _percent(group.referral.overall[name])
        for key, overall in group.grading.items():
            metric = "weighted_kappa" if "weighted_kappa" in overall else "balanced_accuracy"
            row[f"{FIGURE_NAMES[metric]}: {key}"] = with_interval(overall[metric], 2)
    header = list(dict.fromkeys(name for row in cells.values() for name in row))
    rows = [(value, *(row.get(name, "") for name in header)) for value, row in cells.items()]
    text = "Where the intervals overlap much, a difference may be chance."
    return Section(f"By {column}", text, (column, *header), rows)


def _drafts(figures: DraftFigures) -> list[Section]:
    def cell(found: Count) -> str:
        share = found.share
        return f"{found.count}, or {share.value:.1%} ({share.low:.1%} to {share.high:.1%})"

    overall = [
        (FIGURE_NAMES[name], with_interval(figure)) for name, figure in figures.overall.items()
    ]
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


def _percent(figure: Figure) -> str:
    if figure.value is None:
        return "undefined"
    interval = "" if figure.low is None else f" ({figure.low:.0%} to {figure.high:.0%})"
    return f"{figure.value:.0%}{interval}"
