"""The retinal paper's tables: five decoders with and without keywords, and four fusions."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Any

import numpy as np

from caselight.domain.extras import require
from caselight.domain.progress import Progress, silent
from caselight.domain.training import TrainOptions
from caselight.drafting.base import Example
from caselight.drafting.paper.settings import DECODERS, FEATURES, FUSIONS, PRESETS
from caselight.metrics.captions import score_pairs
from caselight.models.feature_source import FeatureTable
from caselight.store.files import write_file
from caselight.studies.pages.provenance import signature
from caselight.studies.reproduce.captioning_page import captioning_page, examples_page
from caselight.studies.reproduce.captioning_rows import ECHO, FIXED, Method, Scoreboard
from caselight.studies.reproduce.results import PRODUCT, Reproduction, SavedRuns
from caselight.studies.reproduce.splits import CaptionSplit, caption_split
from caselight.studies.reproduce.study import Study, StudyOptions, open_study

if TYPE_CHECKING:
    from caselight.drafting.paper.drafter import PaperDrafter

_FIXED_CANDIDATES = 150


def reproduce_captioning(
    source: Path, out: Path, options: StudyOptions | None = None, progress: Progress = silent
) -> Reproduction:
    """Writes captioning.md and .json, examples.html and a figure to `out`, and resumes from it."""
    require("torch", "Training the paper's networks")
    from caselight.drafting.paper.drafter import PaperDrafter

    options = options or StudyOptions()
    seeds = range(options.seed, options.seed + (options.repeats or 1))
    settings = PRESETS[options.preset]
    with open_study(source, "report", options, out, progress) as study:
        split = caption_split(study, options.seed)
        extractor = study.features.extractor(options.features or FEATURES, crop=False)
        table = study.features.table(extractor, study.cases, grids=True)
        train, valid, test = ([_example(study, table, row) for row in rows] for rows in split[:3])

        saved = SavedRuns(out / "runs", study.digest)
        rows_used = [rows.tolist() for rows in split[:3]]
        networks = _networks(study, train)
        drafts: dict[Method, list[list[str]]] = {method: [] for method in networks}
        for done, (method, seed) in enumerate(((m, s) for m in networks for s in seeds), 1):
            drafter = PaperDrafter(method.name, method.fusion, seed, settings)
            inputs = [rows_used, extractor.key, asdict(settings), seed]
            run = partial(_run_network, drafter, train, valid, test, progress)
            answers = saved.get(f"{method.name}-{method.fusion or 'none'}", inputs, run)
            drafts[method].append(answers["drafts"])
            progress("Training networks", done, len(networks) * len(seeds))

        drafts[Method(FIXED)] = [[_most_typical_report(train, options.seed)] * len(test)]
        drafts[Method(ECHO)] = [[", ".join(example.keywords) for example in test]]
        for seed in seeds if options.product else ():
            run = partial(
                _run_product, study, split, replace(options.product or TrainOptions(), seed=seed)
            )
            answers = saved.get(PRODUCT, [rows_used, repr(options.product), seed], run)
            drafts.setdefault(Method(PRODUCT), []).append(answers["drafts"])

        tested = [study.entries[row] for row in split.test]
        examples = examples_page(study.name, tested, drafts, options.seed)
    references = [entry.report or "" for entry in tested]
    board = Scoreboard(references, drafts, study.groups[split.test], options.seed)
    rows, claims = board.rows(), board.claims()
    model = f"each row's, {options.preset} settings, {len(seeds)} run(s), on {extractor.key}"
    signed = signature(f"{study.name}, {study.digest}", split.description, options.seed, model)
    page = captioning_page(study, rows, claims, signed)
    result = Reproduction(study, signed, list(rows.values()), claims, page)
    result.write(out, "captioning")
    write_file(out / "examples.html", examples.to_html().encode())
    return result


def _example(study: Study, table: FeatureTable, row: int) -> Example:
    entry = study.entries[row]
    grid = None if table.grids is None else table.grids[row]
    return Example(table.vectors[row].astype(np.float32), grid, entry.keywords, report=entry.report)


def _networks(study: Study, train: Sequence[Example]) -> list[Method]:
    if not any(example.keywords for example in train):
        study.notes.append("The source has no keywords, so the rows that need them are missing.")
        return [Method(decoder) for decoder in DECODERS]
    decoders = [Method(decoder, fusion) for decoder in DECODERS for fusion in (None, "lstm")]
    return decoders + [Method("context", fusion) for fusion in FUSIONS if fusion != "lstm"]


def _run_network(
    drafter: "PaperDrafter",
    train: Sequence[Example],
    valid: Sequence[Example],
    test: Sequence[Example],
    progress: Progress,
) -> dict[str, Any]:
    started = perf_counter()
    drafts = drafter.fit(train, valid, progress).draft(test)
    return {"drafts": drafts, "steps": drafter.steps, "seconds": perf_counter() - started}


def _run_product(study: Study, split: CaptionSplit, options: TrainOptions) -> dict[str, Any]:
    # An image that the product refuses has an empty draft.
    learn = [study.cases[row] for row in (*split.train, *split.valid)]
    readings = study.read_as_product(learn, split.test, options)
    return {"drafts": [reading.draft or "" for reading in readings]}


def _most_typical_report(train: Sequence[Example], seed: int) -> str:
    """Returns the one of a sample of reports that has the best BLEU-avg against them all."""
    chosen = np.random.default_rng(seed).permutation(len(train))[:_FIXED_CANDIDATES]
    reports = [train[row].report or "" for row in chosen]
    return max(
        reports, key=lambda one: score_pairs(reports, [one] * len(reports)).summary()["bleu_avg"]
    )
