"""Our text metrics against pycocoevalcap's, on real reports.

python -m benchmarks.text_metrics DATA_FOLDER
"""

import csv
import json
import sys
import time
import timeit
from pathlib import Path

from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge

from caselight.metrics.captions import caption_scores
from caselight.text.scoring import scoring_words

OUT = Path(__file__).parent / "out"


def compare(reports: list[str]) -> dict[str, float]:
    """Each report is scored against the next. Only our time includes splitting into words."""
    references, drafts = reports[1:], reports[:-1]
    truths, guesses = (
        {index: [" ".join(scoring_words(text))] for index, text in enumerate(texts)}
        for texts in (references, drafts)
    )

    def ours() -> list[float]:
        return list(caption_scores(references, drafts).values())

    def peer() -> list[float]:
        bleu, _ = Bleu(4).compute_score(truths, guesses, verbose=0)
        others = (scorer.compute_score(truths, guesses)[0] for scorer in (Cider(), Rouge()))
        return [*bleu, sum(bleu) / 4, *others]

    our_time, peer_time = (
        min(timeit.repeat(run, timer=time.process_time, number=1)) for run in (ours, peer)
    )
    return {
        "pairs": len(drafts),
        "our_cpu_seconds": our_time,
        "peer_cpu_seconds": peer_time,
        "times_as_fast": peer_time / our_time,
        "largest_difference": max(abs(a - b) for a, b in zip(ours(), peer(), strict=True)),
    }


def main(data: Path) -> None:
    results = {}
    for name in ("csdi", "medpix"):
        with (data / name / "cases.csv").open(encoding="utf-8") as table:
            results[name] = compare([row["report"] for row in csv.DictReader(table)])
    text = json.dumps(results, indent=1)
    OUT.mkdir(exist_ok=True)
    (OUT / "text_metrics.json").write_text(text)
    print(text)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
