"""The judge's own check: how many errors that are planted in doctors' reports it catches.

python -m benchmarks.planted_errors DATA_FOLDER

No sentence is chosen for planting by the judge's table or rules.
"""

import csv
import json
import random
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from benchmarks.judge import (
    added_findings,
    denied_keywords,
    missed_keywords,
    sentences,
    split_keywords,
)

JUDGES = {"denial": denied_keywords, "addition": added_findings, "omission": missed_keywords}
# A sentence on one of these subjects, about a patient indexed as normal, is planted as a denial.
SUBJECTS = {
    "cardiomegaly": ["heart", "cardiac", "cardiomediastinal"],
    "cardiac shadow": ["heart", "cardiac", "cardiomediastinal"],
    "opacity lung": ["opacit", "lungs"],
    "airspace disease": ["airspace", "lungs"],
    "consolidation": ["consolidation", "lungs"],
    "infiltrate": ["infiltrate", "lungs"],
    "pneumonia": ["pneumonia", "lungs"],
    "pulmonary atelectasis": ["lungs"],
    "pulmonary edema": ["edema"],
    "pulmonary congestion": ["vascula"],
    "pleural effusion": ["effusion"],
    "pneumothorax": ["pneumothora"],
    "nodule lung": ["nodule"],
    "lung hypoinflation": ["inflated", "expanded"],
    "mediastinum prominent": ["mediastin"],
}


@dataclass(frozen=True)
class Plant:
    kind: str
    text: str
    keywords: str
    keyword: str
    sentence: str

    def caught(self) -> bool:
        verdict = JUDGES[self.kind](self.text, self.keywords)
        return bool(verdict) if self.kind == "addition" else self.keyword in verdict


def heading(keyword: str) -> str:
    return " ".join(keyword.split()[: 1 if keyword.startswith("cardiomegaly") else 2])


def telling_sentences(rows: list[Mapping[str, str]]) -> dict[tuple[int, str], list[str]]:
    """For a row and a keyword, the sentences whose words go with that heading across patients."""

    def grams(sentence: str) -> set[str]:
        each = sentence.split()
        return {*each, *map(" ".join, pairwise(each))}

    held = [set().union(*map(grams, sentences(row["report"]))) for row in rows]
    everywhere = Counter(gram for each in held for gram in each)
    beside, sizes = defaultdict(Counter), Counter()
    for row, each in zip(rows, held, strict=True):
        for name in set(map(heading, split_keywords(row["keywords"]))):
            beside[name].update(each)
            sizes[name] += 1

    def dice(sentence: str, name: str) -> float:
        return max(2 * beside[name][g] / (sizes[name] + everywhere[g]) for g in grams(sentence))

    telling = {}
    for index, row in enumerate(rows):
        for keyword in split_keywords(row["keywords"]):
            if sizes[name := heading(keyword)] >= 4:
                scores = {sentence: dice(sentence, name) for sentence in sentences(row["report"])}
                best = max(scores.values(), default=0)
                if best >= 0.5:
                    close = (each for each in scores if scores[each] >= 0.8 * best)
                    telling[index, keyword] = sorted(close, key=scores.get, reverse=True)
    return telling


def plants(rows: list[Mapping[str, str]], seed: int) -> Iterator[Plant]:
    """One error at a time, in the reports that the judge passes."""
    chance = random.Random(seed)
    telling = telling_sentences(rows)
    healthy = [s for row in rows if row["keywords"] == "normal" for s in sentences(row["report"])]
    for index, row in enumerate(rows):
        keywords, parts = row["keywords"], sentences(row["report"])
        if any(judge(row["report"], keywords) for judge in JUDGES.values()):
            continue
        errors = []
        for keyword in split_keywords(keywords):
            for subject in (s for k, v in SUBJECTS.items() if keyword.startswith(k) for s in v):
                if about := [sentence for sentence in healthy if subject in sentence]:
                    errors.append(("denial", keyword, chance.choice(about)))
            if gone := telling.get((index, keyword)):
                text = ". ".join(part for part in parts if part not in gone)
                yield Plant("omission", text, keywords, keyword, ". ".join(gone))
        own = set(re.findall(r"\w+", keywords)) - {"lung", "pulmonary"}
        if others := [key for key in telling if own.isdisjoint(heading(key[1]).split())]:
            donor = chance.choice(others)
            errors.append(("addition", donor[1], telling[donor][0]))
        for kind, keyword, sentence in errors:
            at = chance.randint(0, len(parts))
            text = ". ".join([*parts[:at], sentence, *parts[at:]])
            yield Plant(kind, text, keywords, keyword, sentence)


def planted(rows: Iterable[Mapping[str, str]], seed: int) -> dict:
    """The share of planted errors that is caught, and of the unaltered reports that is flagged.

    Nobody reads the plants, so a few are no errors ("no large effusion" beside a small one).
    Nor is every flag a false alarm: doctors contradict themselves, and indexers leave things out.
    """
    rows = list(rows)

    def share(hits: list[bool]) -> dict:
        return {"of": len(hits), "share": round(sum(hits) / len(hits), 3) if hits else None}

    errors = list(plants(rows, seed))
    flags = {
        kind: [bool(judge(row["report"], row["keywords"])) for row in rows]
        for kind, judge in JUDGES.items()
    }
    flags["any"] = [any(each) for each in zip(*flags.values(), strict=True)]
    return {
        "caught": {kind: share([e.caught() for e in errors if e.kind == kind]) for kind in JUDGES},
        "unaltered_flagged": {kind: share(hits) for kind, hits in flags.items()},
    }


def main(data: Path) -> None:
    with (data / "iu" / "reports.csv").open(encoding="utf-8") as table:
        rows = [row for row in csv.DictReader(table) if row["split"] == "valid"]
    print(json.dumps(planted(rows, seed=0), indent=1))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
