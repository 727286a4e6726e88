"""The drafting tables: `python -m benchmarks.drafting DATA_FOLDER [--sets ...] [--drafters ...]`.

Drafts go the product's way: add, train, evaluate. Models learn from the train and valid rows.
"""

import argparse
import csv
import json
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
from PIL import Image

from benchmarks import judge
from benchmarks.judging import features_of, rows_of
from caselight import Library
from caselight.assessment.sites import site_of_image
from caselight.domain.protocol_file import ProtocolSource
from caselight.domain.reading import Reading, Status
from caselight.domain.record import Record
from caselight.drafting.base import Example
from caselight.drafting.writer import Writer
from caselight.features.table import load_extractor
from caselight.findings.keywords import parse_keywords
from caselight.models.model import Model
from caselight.studies import Evaluation
from caselight.text.words import words

OUT = Path(__file__).parent / "out" / "drafting"
SETS = {
    "iu": ("iu", "report", None),
    "csdi": ("csdi", "report", "cataract"),
    "csdi-zh": ("csdi", "report_zh", "cataract"),
    "medpix": ("medpix", "report", None),
}
FEW_TEST_REPORTS = 100
MEANING = ("finding_precision", "finding_recall", "borrowed_precision", "words_to_change")
HEADER = (
    "Set | Drafter | Scored on | Keywords | Precision | Recall | Borrowed | To change | BLEU-avg"
    " | CIDEr | ROUGE-L | CPU s to train"
)
JUDGED = (judge.denied_keywords, judge.added_findings, judge.missed_keywords)


def drafting_rows(data: Path, name: str, drafters: list[str], judged: list[str]) -> Iterator[str]:
    folder, column, scale = SETS[name]
    table = with_noise(data / folder) if name == "iu" else data / folder / "cases.csv"
    columns, options = {"report": column}, {"drafter_features": "pixels"} if name == "iu" else {}
    library = Library(OUT / name)
    library.add(table, split="train,valid", scale=scale, columns=columns)
    for drafter in drafters:
        started = time.process_time()
        summary = library.train(drafter=drafter, **options).summary["drafting"]
        seconds, label = time.process_time() - started, summary["chosen"]
        for keywords in ("given", "none") if drafter == "auto" else ("given",):
            with nullcontext() if keywords == "given" else without_keywords():
                trials = {"test": library.evaluate(table, split="test", columns=columns)}
                if trials["test"].drafts.cases < FEW_TEST_REPORTS:
                    trials["5 folds"] = library.evaluate()
            for part, evaluation in trials.items():
                result = {"training": summary, **evaluation.to_json()}
                stem = OUT / f"{name}-{drafter}-{part}-{keywords}"
                stem.with_suffix(".json").write_text(json.dumps(result, indent=1))
                stem.with_suffix(".csv").write_bytes(evaluation.to_csv())
                scored = f"{part}, {evaluation.drafts.drafted} of {evaluation.drafts.cases}"
                cells = name, label, scored, keywords, _figures(evaluation), f"{seconds:.0f}"
                yield " | ".join(cells)
            if name == "iu":
                judged += judged_rows(trials["test"], label, keywords == "given")


def with_noise(folder: Path) -> Path:
    """Returns a table of the reports, each with a picture of noise, since the set has none."""
    (made := OUT / "noise").mkdir(parents=True, exist_ok=True)
    with (folder / "reports.csv").open(encoding="utf-8-sig") as table:
        rows = [{"image": f"{n}.png", **row} for n, row in enumerate(csv.DictReader(table))]
    for number, row in enumerate(rows):
        noise = np.random.default_rng(number).integers(40, 216, (16, 16, 3), np.uint8)
        Image.fromarray(noise).resize((96, 96)).save(made / row["image"])
    with (made / "cases.csv").open("w", encoding="utf-8", newline="") as table:
        writer = csv.DictWriter(table, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return made / "cases.csv"


@contextmanager
def without_keywords() -> Iterator[None]:
    """Has the same models read each image as if the doctor had typed nothing."""

    def read(model, image, entry, *others, read=Model.read):
        return read(model, image, replace(entry, keywords=()), *others)

    with patch.object(Model, "read", read):
        yield


def judged_rows(evaluation: Evaluation, drafter: str, has_keywords: bool) -> Iterator[str]:
    """Counts faults with the judge, which shares no code with the guard."""
    answers = [image for site in evaluation.sites for image in site.images if image.reading.draft]
    keywords = [", ".join(answer.case.keywords) for answer in answers]
    drafts = [answer.reading.draft for answer in answers]
    if not has_keywords:
        added = sum(bool(judge.added_findings(draft, "")) for draft in drafts)
        yield f"{drafter}, with no keywords | {len(drafts)} | | {added} |"
        return
    reports = [answer.case.report for answer in answers]
    for whose, texts in (("The doctors' reports", reports), (drafter, drafts)):
        counts = (sum(map(bool, map(fault, texts, keywords))) for fault in JUDGED)
        yield " | ".join([whose, str(len(texts)), *map(str, counts)])


def _figures(evaluation: Evaluation) -> str:
    overall = evaluation.drafts.overall
    shares = (overall[name].value for name in MEANING)
    scores = (overall[metric] for metric in ("bleu_avg", "cider", "rouge_l"))
    return " | ".join(
        [
            *("" if share is None else f"{share:.2f}" for share in shares),
            *(f"{score.value:.3f} ({score.low:.2f} to {score.high:.2f})" for score in scores),
        ]
    )


def suggestion_rows(data: Path) -> Iterator[str]:
    """From the image alone, against the doctors' own keywords."""
    rows = rows_of(data / "odir")
    vectors = features_of(load_extractor("dinov2-small"), rows).vectors
    learn, test = [], []
    for row, vector in zip(rows, vectors.astype(np.float32), strict=True):
        known = {"keywords": parse_keywords(row["keywords"]), "record": Record(row["patient"])}
        (test if row["split"] == "test" else learn).append(Example(vector, **known))
    protocol = ProtocolSource().protocol(paired=True)
    writer = Writer.fit(learn, protocol)
    site = site_of_image(Reading("", Status.READ), Record(), (), None, protocol)
    commonest = Counter(k for example in learn for k in example.keywords).most_common(1)[0][0]
    truths = [_spelt_alike(example.keywords) for example in test]
    for method, suggest in (
        ("commonest keyword", lambda _: [commonest]),
        ("ours", lambda example: writer.suggest(example, site, protocol)),
    ):
        guesses = [_spelt_alike(suggest(example)) for example in test]
        hits = [guess & truth for guess, truth in zip(guesses, truths, strict=True)]
        right, given, wanted = (sum(map(len, sets)) for sets in (hits, guesses, truths))
        others = [
            bool(hit - _spelt_alike([commonest]))
            for hit, truth in zip(hits, truths, strict=True)
            if truth - _spelt_alike([commonest])
        ]
        shares = (right / given, right / wanted, np.mean(list(map(bool, hits))), np.mean(others))
        yield " | ".join(
            [method, *(f"{share:.2f}" for share in shares), f"{given / len(test):.1f}"]
        )


def _spelt_alike(keywords) -> set[str]:
    return {"".join(words(keyword)) for keyword in keywords}


def _print_table(header: str, rows: Iterator[str]) -> None:
    print(f"\n| {header} |\n|{' --- |' * (header.count('|') + 1)}")
    for row in rows:
        print(f"| {row} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="+", choices=[*SETS, "odir"], default=[*SETS, "odir"])
    parser.add_argument("--drafters", nargs="+", default=["auto"])
    asked = parser.parse_args()
    if sets := [name for name in asked.sets if name in SETS]:
        judged = []
        rows = (r for name in sets for r in drafting_rows(asked.data, name, asked.drafters, judged))
        _print_table(HEADER, rows)
        if judged:
            _print_table("iu | Texts | Deny a keyword | Add a finding | Miss a keyword", judged)
    if "odir" in asked.sets:
        header = (
            "Suggestions | Precision | Recall | Images with a hit | Of those with a rarer keyword"
        )
        _print_table(f"{header} | For each image", suggestion_rows(asked.data))


if __name__ == "__main__":
    main()
