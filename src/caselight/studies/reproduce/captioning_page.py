"""The captioning tables as a page, and a page of examples."""

from collections.abc import Mapping, Sequence

import numpy as np

from caselight.drafting.paper.settings import FUSIONS
from caselight.intake.entry import Entry
from caselight.metrics.captions import CAPTION_METRICS
from caselight.studies.pages.page import METRIC_NAMES, Card, Page, Section, number, with_interval
from caselight.studies.pages.pictures import interval_chart, thumbnail
from caselight.studies.pages.provenance import left_out_sections, signature_section
from caselight.studies.reproduce.captioning_rows import ECHO, FIXED, MAIN_METRICS, Method
from caselight.studies.reproduce.results import Claim, Row, claims_section, notes_sections
from caselight.studies.reproduce.study import Study

_EXAMPLES = 8
_HEADER = (*METRIC_NAMES.values(), "Identical", "Paper (other data)")


def captioning_page(
    study: Study, rows: Mapping[Method, Row], claims: Sequence[Claim], signature: Mapping[str, str]
) -> Page:
    decoders = [
        (method.title, row.setting.split()[0], *_cells(row))
        for method, row in rows.items()
        if method.fusion in (None, "lstm")
    ]
    fusions = [
        (fusion, *_cells(row)) for fusion in FUSIONS if (row := rows.get(Method("context", fusion)))
    ]
    text = (
        "Brackets hold 95% intervals by patient. Identical is the share of drafts that another "
        "image got too. The paper's column gives its BLEU-avg, CIDEr and ROUGE on DeepEyeNet. Its "
        "methods see the whole frame, refuse nothing and have no guard; caselight's default crops "
        "and guards, and an image that it refuses counts as an empty draft."
    )
    sections = [Section("Table 1: decoders", text, ("Decoder", "Keywords", *_HEADER), decoders)]
    if fusions:
        text = "All with the bidirectional decoder."
        sections.append(Section("Table 2: fusions", text, ("Fusion", *_HEADER), fusions))
        how = "Differences on the same test images, with 95% intervals by patient."
        sections.append(claims_section(claims, how))
    named = {f"{method.title}, {method.setting}": row for method, row in rows.items()}
    chart = interval_chart(
        {name: row.intervals["bleu_avg"] for name, row in named.items()},
        {name: row.paper["bleu_avg"] for name, row in named.items() if row.paper},
        "BLEU-avg",
        "bleu.png",
    )
    sections += [
        Section("BLEU-avg", pictures=[chart]),
        *notes_sections(study),
        *left_out_sections(study.left_out),
        signature_section(signature),
    ]
    return Page(f"The retinal paper's tables, on {study.name}", sections)


def examples_page(
    name: str, tested: Sequence[Entry], drafts: Mapping[Method, Sequence[Sequence[str]]], seed: int
) -> Page:
    cards = []
    for row in np.random.default_rng(seed).permutation(len(tested))[:_EXAMPLES]:
        entry = tested[row]
        details = [("Keywords", ", ".join(entry.keywords)), ("Reference", entry.report or "")]
        details += [
            (f"{method.title}, {method.setting}", runs[0][row] or "(refused)")
            for method, runs in drafts.items()
            if method.name not in (FIXED, ECHO)
        ]
        cards.append(Card(thumbnail(entry.file, entry.source), details))
    text = "Test images drawn at random. The papers' drafts are raw, and may invent findings."
    return Page(f"Example drafts, on {name}", [Section("Examples", text, cards=cards)])


def _cells(row: Row) -> list[str]:
    ours = [
        with_interval(row.intervals[name]) if name in MAIN_METRICS else number(row.ours[name])
        for name in CAPTION_METRICS
    ]
    paper = ", ".join(number(row.paper[name]) for name in MAIN_METRICS) if row.paper else ""
    return [*ours, number(row.ours["identical"], 2), paper]
