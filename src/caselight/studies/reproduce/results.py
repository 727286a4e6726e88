"""What both reproductions give, and how a stopped one resumes."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

from caselight.metrics.intervals import Figure
from caselight.store.files import write_file
from caselight.studies.pages.page import Page, Section
from caselight.studies.pages.provenance import digest, left_out_json
from caselight.studies.reproduce.study import Study

PRODUCT = "default"
"""The method of the row that scores the product as it comes."""


@dataclass(frozen=True)
class Row:
    method: str
    setting: str
    ours: dict[str, float | None]
    paper: dict[str, float] | None
    """From the paper's own data, not from ours."""
    intervals: dict[str, Figure]
    details: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Claim:
    """Something that a paper says is better, and the differences that would show it."""

    statement: str
    metric: str
    differences: dict[str, Figure]

    @property
    def verdict(self) -> str:
        figures = self.differences.values()
        if any(figure.high is not None and figure.high < 0 for figure in figures):
            return "fails"
        if all(figure.low is not None and figure.low > 0 for figure in figures):
            return "holds"
        return "not shown"


@dataclass(frozen=True)
class Reproduction:
    study: Study
    signature: dict[str, str]
    rows: list[Row]
    claims: list[Claim]
    page: Page

    def to_json(self) -> dict[str, Any]:
        return {
            "signature": self.signature,
            "rows": [asdict(row) for row in self.rows],
            "claims": [asdict(claim) | {"verdict": claim.verdict} for claim in self.claims],
            "notes": self.study.notes,
            "left_out": left_out_json(self.study.left_out),
        }

    def write(self, folder: Path, name: str) -> None:
        write_file(folder / f"{name}.md", self.page.to_markdown().encode())
        write_file(folder / f"{name}.json", json.dumps(self.to_json(), indent=1).encode())
        for section in self.page.sections:
            for picture in section.pictures:
                write_file(folder / picture.file_name, picture.content)


@dataclass(frozen=True)
class SavedRuns:
    """Each model's answers, kept as soon as it ends, under a digest of all that they depend on."""

    folder: Path
    study: str

    def get(self, name: str, inputs: object, run: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        path = self.folder / f"{name}-{digest([version('caselight'), self.study, inputs])}.json"
        if not path.is_file():
            write_file(path, json.dumps(run(), ensure_ascii=False).encode())
        answers: dict[str, Any] = json.loads(path.read_bytes())
        return answers


def claims_section(claims: Sequence[Claim], how: str) -> Section:
    rows = []
    for claim in claims:
        lead = (claim.statement, claim.metric, claim.verdict)
        for pair, difference in claim.differences.items():
            rows.append((*lead, pair, _signed(difference)))
            lead = ("", "", "")
    text = (
        f"{how} A claim holds if every interval lies above 0, fails if one lies below 0, and is "
        "otherwise not shown."
    )
    return Section("Claims", text, ("Claim", "Metric", "Verdict", "Comparison", "Difference"), rows)


def notes_sections(study: Study) -> list[Section]:
    return [Section("Notes", " ".join(study.notes))] if study.notes else []


def _signed(figure: Figure) -> str:
    if figure.low is None:
        return f"{figure.value:+z.3f}"
    return f"{figure.value:+z.3f} ({figure.low:+z.3f} to {figure.high:+z.3f})"
