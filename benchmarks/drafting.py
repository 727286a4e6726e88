"""The drafting tables: `python -m benchmarks.drafting DATA_FOLDER [--sets ...] [--drafters ...]`.

Drafts go the product's way: add, train, evaluate. Models learn from the train and valid rows.
"""

import argparse
import json
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.judging import features_of, rows_of
from caselight import Library
from caselight.domain.parsing import parse_keywords
from caselight.domain.record import Record
from caselight.drafting.base import Example
from caselight.drafting.writer import Writer
from caselight.features.table import load_extractor
from caselight.studies import Evaluation
from caselight.text.words import words

OUT = Path(__file__).parent / "out" / "drafting"
SETS = {
    "csdi": ("csdi", "report", "cataract"),
    "csdi-zh": ("csdi", "report_zh", "cataract"),
    "medpix": ("medpix", "report", None),
}
FEW_TEST_REPORTS = 100
HEADER = "Set | Drafter | Scored on | BLEU-avg | CIDEr | ROUGE-L | Contradictions | CPU s to train"


def drafting_rows(data: Path, name: str, drafters: list[str]) -> Iterator[str]:
    folder, column, scale = SETS[name]
    table, columns = data / folder / "cases.csv", {"report": column}
    library = Library(OUT / name)
    library.add(table, split="train,valid", scale=scale, columns=columns)
    for drafter in drafters:
        started = time.process_time()
        summary = library.train(drafter=drafter).summary["drafting"]
        seconds = time.process_time() - started
        label = f"auto ({summary['chosen']})" if drafter == "auto" else drafter
        trials = {"test": library.evaluate(table, split="test", columns=columns)}
        if trials["test"].drafts.cases < FEW_TEST_REPORTS and drafter == "auto":
            trials["5 folds"] = library.evaluate()
        for part, evaluation in trials.items():
            result = {"training": summary, **evaluation.to_json()}
            (OUT / f"{name}-{drafter}-{part}.json").write_text(json.dumps(result, indent=1))
            yield f"{name} | {label} | {part}, {_figures(evaluation)} | {seconds:.0f}"


def _figures(evaluation: Evaluation) -> str:
    drafts = evaluation.drafts
    scores = (drafts.overall[metric] for metric in ("bleu_avg", "cider", "rouge_l"))
    cells = [f"{score.value:.3f} ({score.low:.2f} to {score.high:.2f})" for score in scores]
    faults = sum(found.count for found in drafts.contradicts_inputs.values())
    return " | ".join([f"{drafts.drafted} of {drafts.cases}", *cells, str(faults)])


def suggestion_rows(data: Path) -> Iterator[str]:
    """From the image alone, against the doctors' own keywords."""
    rows = rows_of(data / "odir")
    vectors = features_of(load_extractor("dinov2-small"), rows).vectors
    learn, test = [], []
    for row, vector in zip(rows, vectors.astype(np.float32), strict=True):
        known = {"keywords": parse_keywords(row["keywords"]), "record": Record(row["patient"])}
        (test if row["split"] == "test" else learn).append(Example(vector, **known))
    writer = Writer.fit(learn, None, paired=True)
    commonest = Counter(k for example in learn for k in example.keywords).most_common(1)[0][0]
    truths = [_spelt_alike(example.keywords) for example in test]
    for method, suggest in (("commonest keyword", lambda _: [commonest]), ("ours", writer.suggest)):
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
        rows = (row for name in sets for row in drafting_rows(asked.data, name, asked.drafters))
        _print_table(HEADER, rows)
    if "odir" in asked.sets:
        header = (
            "Suggestions | Precision | Recall | Images with a hit | Of those with a rarer keyword"
        )
        _print_table(f"{header} | For each image", suggestion_rows(asked.data))


if __name__ == "__main__":
    main()
