"""The grading tables as a page."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from caselight.grading.distances import DISTANCES
from caselight.metrics.grades import PER_GRADE_METRICS
from caselight.studies.pages.page import Page, Picture, Section, number
from caselight.studies.pages.pictures import confusion_chart, interval_chart
from caselight.studies.pages.provenance import left_out_sections, signature_section
from caselight.studies.reproduce.grading_rows import METHOD_NAMES, Design
from caselight.studies.reproduce.published_figures import GRADING, PAPER_GRADES
from caselight.studies.reproduce.results import (
    PRODUCT,
    Claim,
    Row,
    claims_section,
    notes_sections,
)
from caselight.studies.reproduce.study import Study

Table = Mapping[Design, Row]


def grading_page(
    study: Study,
    grades: Sequence[str],
    rows: Table,
    claims: Sequence[Claim],
    bases: Sequence[Picture],
    signature: Mapping[str, str],
) -> Page:
    plain = {design: row for design, row in rows.items() if design.distance == "euclidean"}
    ways = list(dict.fromkeys(design.split_by for design in rows))
    how = "Mean differences on the same splits, with 95% corrected t intervals."
    sections = [
        _accuracy(plain, ways),
        *(_per_grade(plain, grades, way) for way in ways),
        _papers_per_grade(),
        _distances_and_time(rows, ways[-1]),
        claims_section(claims, how),
        Section("Confusion matrices", pictures=_confusions(plain, grades)),
        *([Section("Basis images", pictures=bases)] if bases else []),
        *notes_sections(study),
        *left_out_sections(study.left_out),
        signature_section(signature),
    ]
    return Page(f"The esophagitis paper's tables, on {study.name}", sections)


def _accuracy(rows: Table, ways: Sequence[str]) -> Section:
    lines = [
        (
            METHOD_NAMES[design.method],
            design.ratio,
            *(_with_spread(rows[replace(design, split_by=way)], "accuracy") for way in ways),
            number(row.paper["accuracy"], 2) if row.paper else "",
        )
        for design, row in rows.items()
        if design.split_by == "image"
    ]
    named = {f"{METHOD_NAMES[d.method]}, {d.ratio}, by {d.split_by}": r for d, r in rows.items()}
    chart = interval_chart(
        {name: row.intervals["accuracy"] for name, row in named.items()},
        {name: row.paper["accuracy"] for name, row in named.items() if row.paper},
        "Accuracy",
        "accuracy.png",
    )
    text = (
        "Mean ± standard deviation over the splits. The paper splits by image, which can put one "
        "patient on both sides. Its methods see the whole frame and refuse nothing; caselight's "
        "default crops, and an image that it refuses counts as wrong."
    )
    header = ("Method", "Train:test", *(f"Split by {way}" for way in ways), "Paper (other data)")
    return Section("Table 1: accuracy", text, header, lines, [chart])


def _per_grade(rows: Table, grades: Sequence[str], way: str) -> Section:
    lines = [
        (
            METHOD_NAMES[design.method],
            design.ratio,
            grade,
            *(_with_spread(row, f"{metric}_{grade}") for metric in PER_GRADE_METRICS),
        )
        for design, row in rows.items()
        if design.split_by == way
        for grade in grades
    ]
    header = ("Method", "Train:test", "Grade", *map(str.capitalize, PER_GRADE_METRICS))
    return Section(f"Table 2: each grade, split by {way}", header=header, rows=lines)


def _papers_per_grade() -> Section:
    lines = [
        (
            METHOD_NAMES[method],
            ratio,
            *(
                f"{row[f'sensitivity_{g}']:.2f}, {row[f'specificity_{g}']:.2f}"
                for g in PAPER_GRADES
            ),
        )
        for (method, ratio), row in GRADING.items()
    ]
    text = "Sensitivity, specificity. From other data, on the Savary-Miller scale."
    return Section("Table 2 in the paper", text, ("Method", "Train:test", *PAPER_GRADES), lines)


def _distances_and_time(rows: Table, way: str) -> Section:
    lines = []
    for design, row in rows.items():
        if design.method != PRODUCT and design == Design(design.method, "70:30", way):
            variants = (rows[replace(design, distance=distance)] for distance in DISTANCES)
            accuracies = (_with_spread(variant, "accuracy") for variant in variants)
            times = (number(row.ours[name], 2) for name in ("fit_seconds", "classify_ms"))
            lines.append((METHOD_NAMES[design.method], *accuracies, *times))
    text = (
        f"Accuracy at 70:30, split by {way}. Times are on this computer, with the Euclidean "
        "distance and the features already computed."
    )
    header = ("Method", *map(str.capitalize, DISTANCES), "Fit (s)", "Classify (ms an image)")
    return Section("Distances and time", text, header, lines)


def _confusions(rows: Table, grades: Sequence[str]) -> list[Picture]:
    # Summed over the splits.
    charts: dict[str, dict[str, list[list[int]]]] = {}
    for design, row in rows.items():
        file_name = f"confusion-{design.ratio.replace(':', '-')}-by-{design.split_by}.svg"
        title = f"{METHOD_NAMES[design.method]}, {design.ratio}, by {design.split_by}"
        charts.setdefault(file_name, {})[title] = row.details["confusion"]
    return [confusion_chart(matrices, grades, name) for name, matrices in charts.items()]


def _with_spread(row: Row, metric: str) -> str:
    spread = row.details["spread"][metric]
    return number(row.ours[metric], 2) + ("" if spread is None else f" ± {spread:.2f}")
