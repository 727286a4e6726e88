"""What an evaluation found. The fields are the keys of `evaluate --json`."""

from dataclasses import asdict, dataclass, fields
from typing import Any

from caselight.intake.entry import LeftOut
from caselight.metrics.intervals import Figure
from caselight.metrics.referral import ReferralFigures
from caselight.studies.evaluate.figures import DraftFigures, GradingFigures
from caselight.studies.evaluate.findings import FindingFigures
from caselight.studies.evaluate.groups import GroupFigures
from caselight.studies.pages.provenance import left_out_json


@dataclass(frozen=True)
class Referrals:
    wanted_sensitivity: float
    patients: ReferralFigures
    sites: ReferralFigures


@dataclass(frozen=True)
class ScaleFigures:
    images: GradingFigures
    """Stills that were graded together count once, by their site's prediction."""
    sites: GradingFigures


@dataclass(frozen=True)
class Result:
    signature: dict[str, str]
    model: int | None
    """The model that was scored or, in a cross-validation, whose options were."""
    counts: dict[str, int]
    patients: int
    referral: Referrals | None
    grading: GradingFigures | None
    """The main scale's `images`."""
    scales: dict[str, ScaleFigures]
    findings: dict[str, FindingFigures]
    predicted_site: dict[str, Figure] | None
    """Of the images whose eye or organ is known: the share `told`, and of those `right`."""
    groups: dict[str, dict[str, GroupFigures]]
    drafts: DraftFigures | None
    notes: list[str]
    left_out: list[LeftOut]
    not_scored: list[LeftOut]
    """Sound files that were refused, or whose patient is in the library."""

    @property
    def headline(self) -> str:
        """Returns the one sentence that a clinic should know."""
        if self.referral:
            n = self.referral.patients.counts
            in_need = n["found"] + n["missed"] + n["ungradable_in_need"]
            rest = n["needless"] + n["cleared"] + n["ungradable_not_in_need"]
            refused = n["ungradable_in_need"] + n["ungradable_not_in_need"]
            return (
                f"Of {in_need} patient{'s' * (in_need != 1)} who needed referral, the model found "
                f"{n['found']} and missed {n['missed']}; of {rest} who did not, it referred "
                f"{n['needless']} needlessly"
                + (f"; it could not grade {refused} of them all." if refused else ".")
            )
        for key, figures in self.scales.items():
            right = sum(row[at] for at, row in enumerate(figures.images.confusion))
            return f"The model got the {key} right {right} times in {figures.images.cases}."
        assert self.drafts
        return f"The model drafted {self.drafts.drafted} of {self.drafts.cases} reports."

    def to_json(self) -> dict[str, Any]:
        figures = Result(**{each.name: getattr(self, each.name) for each in fields(Result)})
        omitted = {name: left_out_json(getattr(self, name)) for name in ("left_out", "not_scored")}
        return {"headline": self.headline} | asdict(figures) | omitted
