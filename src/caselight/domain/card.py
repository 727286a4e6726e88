"""A starter's card: where it came from, and how it did there."""

import datetime
from typing import Annotated

from pydantic import Field

from caselight.domain.tables import Table

LONGEST_LINE = 300
TRACES = (
    "It holds no image, case vector, id or report wording. Weights can still carry traces of the "
    "data that they were learnt from."
)

Line = Annotated[str, Field(max_length=LONGEST_LINE, pattern=r"^\P{C}+$")]
"""With no control characters, since a terminal prints it."""
Count = Annotated[int, Field(ge=0, le=10**9)]
Score = Annotated[float, Field(ge=-1, le=1)]


class ScaleCard(Table):
    cases: dict[Line, Count]
    """By grade."""
    metric: Line
    score: Score


class Card(Table):
    """Its figures are of patients who were held out in the library that made it."""

    origin: Line
    licence: Line
    made_on: datetime.date
    protocol: Line
    patients: Count
    cases: Count
    scales: dict[Line, ScaleCard]
    findings: dict[Line, Score | None]
    """Each one's AUC."""
    sensitivity: Score | None = None
    specificity: Score | None = None
    builds_on: tuple[Line, ...] = ()
    """The origins and licences of the starters that went into it."""
    traces: Line = TRACES

    def credits(self) -> tuple[str, ...]:
        """Returns what a starter that builds on this one has to name."""
        return (*self.builds_on, f"{self.origin} ({self.licence})"[:LONGEST_LINE])

    def lines(self) -> list[str]:
        said = [
            f"Origin: {self.origin}, {self.made_on}",
            f"Licence: {self.licence}",
            *(f"Builds on: {each}" for each in self.builds_on),
            f"Protocol: {self.protocol}",
            f"Learnt from {self.cases} cases of {self.patients} patients.",
        ]
        for key, scale in self.scales.items():
            counts = ", ".join(f"{count} {grade}" for grade, count in scale.cases.items())
            said.append(f"{key[0].upper()}{key[1:]}: {scale.metric} {scale.score:.2f} ({counts}).")
        if self.sensitivity is not None and self.specificity is not None:
            said.append(
                f"Referral: sensitivity {self.sensitivity:.2f}, specificity {self.specificity:.2f}."
            )
        if self.findings:
            areas = (f"{n} {auc:.2f}" if auc else n for n, auc in self.findings.items())
            said.append(f"Findings, with their AUC: {', '.join(areas)}.")
        return [*said, "These figures are of its own clinic's held-out patients.", TRACES]
