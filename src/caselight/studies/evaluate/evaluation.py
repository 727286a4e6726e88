"""`evaluate`: from a trial's answers to its figures, its page and its table."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from caselight.domain.errors import CaselightError
from caselight.domain.protocol import Protocol
from caselight.domain.reading import Status
from caselight.domain.scale import MAIN
from caselight.intake.entry import LeftOut
from caselight.intake.options import SourceOptions
from caselight.metrics.intervals import Figure, share
from caselight.metrics.referral import ReferralFigures
from caselight.models.feature_source import FeatureSource
from caselight.store.store import Store
from caselight.studies.evaluate import mistakes
from caselight.studies.evaluate.answers import (
    Answer,
    SiteAnswer,
    by_image,
    by_site,
    patient_decisions,
    site_decisions,
)
from caselight.studies.evaluate.figures import draft_figures, grading_figures
from caselight.studies.evaluate.findings import finding_figures
from caselight.studies.evaluate.groups import group_figures
from caselight.studies.evaluate.predictions import predictions_csv
from caselight.studies.evaluate.result import Referrals, Result, ScaleFigures
from caselight.studies.evaluate.sections import sections_of
from caselight.studies.evaluate.trials import FEWEST_PATIENTS, Trial, trials_of
from caselight.studies.pages.page import Page, Section
from caselight.studies.pages.provenance import (
    digest,
    left_out_sections,
    signature,
    signature_section,
)


@dataclass(frozen=True)
class Evaluation(Result):
    protocol: Protocol
    sites: list[SiteAnswer]
    mistakes: list[Section]

    def tables(self, *, drawn: bool = False) -> list[Section]:
        """Returns the figures. `drawn` adds the charts, which show no patient."""
        figures = self._drawn if drawn else sections_of(self, self.protocol, drawn=False)
        return [*figures, signature_section(self.signature)]

    def to_html(self) -> str:
        *figures, signed = self.tables(drawn=True)
        omitted = left_out_sections(self.left_out + self.not_scored)
        title = f"How good is model {self.model}?" if self.model else "How good is this library?"
        return Page(title, [*figures, *self.mistakes, *omitted, signed]).to_html()

    def to_csv(self) -> bytes:
        """Returns every prediction, a row for each image."""
        return predictions_csv(self.sites, self.protocol)

    def files(self) -> dict[str, bytes]:
        return {"evaluation.html": self.to_html().encode(), "predictions.csv": self.to_csv()}

    @cached_property
    def _drawn(self) -> list[Section]:
        return list(sections_of(self, self.protocol, drawn=True))


def evaluate_library(
    store: Store,
    sources: Sequence[Path],
    options: SourceOptions,
    seed: int,
    features: FeatureSource,
    by: Sequence[str] = (),
    model: int | None = None,
) -> Evaluation:
    """Scores a model, by default the current one, on `sources` or else on the library's cases."""
    store.log("evaluated the library")
    by = [by] if isinstance(by, str) else by
    with trials_of(store, [model], sources, options, seed, features, by) as [trial]:
        return _evaluation_of(trial, seed)


def seen_sites(trial: Trial) -> list[SiteAnswer]:
    return [site for site in trial.sites if any(map(_was_seen, site.images))]


def data_signature(trial: Trial) -> str:
    truths = (digest(_truth(answer)) for site in trial.sites for answer in site.images)
    return f"{trial.data}, {digest(sorted(truths))}"


def _evaluation_of(trial: Trial, seed: int) -> Evaluation:
    protocol, notes = trial.protocol, list(trial.notes)
    main = protocol.scale
    answers = [image for site in trial.sites for image in site.images]
    sites = seen_sites(trial)
    if unchecked := sum(answer.reading.unchecked for answer in answers):
        notes.append(
            f"{unchecked} of the {len(answers)} images got a starter's unchecked grade: the model "
            "that read them had too few patients to recalibrate it. The one in use may have more."
        )
    referral = _referrals(sites, trial.sensitivity, seed)
    cards = {"Missed referrals": mistakes.missed_referrals(sites, protocol)}
    scales, drafts = {}, None
    for scale in protocol.scales:
        what = "grade" if scale.key == MAIN else f"{scale.key} grade"
        of_sites = by_site(sites, scale)
        of_images = [s for s in by_image(sites, scale, protocol) if _was_seen(s.answer)]
        if of_images and _enough([s.answer for s in of_images if s.prediction], what, notes):
            figures = (grading_figures(scored, scale, seed) for scored in (of_images, of_sites))
            scales[scale.key] = ScaleFigures(*figures)
            cards[f"The worst {what}s"] = mistakes.worst_grades(of_images, scale)
    with_report = [answer for answer in answers if answer.case.report and _was_seen(answer)]
    drafted = [answer for answer in with_report if answer.reading.draft is not None]
    if with_report and _enough(drafted, "draft", notes):
        drafts = draft_figures(with_report, protocol, seed)
        cards["The worst drafts"] = mistakes.worst_drafts(with_report, protocol)

    statuses = Counter(answer.reading.status for answer in answers)
    if not scales and drafts is None:
        unread = len(answers) - statuses[Status.READ]
        cause = f"{unread} of {len(answers)} images were refused or unreadable."
        raise CaselightError(" ".join([*notes, cause] if unread else notes))
    left_out = trial.left_out + not_read(answers, Status.UNREADABLE)
    counts = {str(status): statuses[status] for status in Status if status != Status.UNREADABLE}
    return Evaluation(
        signature=signature(data_signature(trial), trial.split, seed, trial.model),
        model=trial.number,
        counts=counts | {"left_out": len(left_out), "not_new": len(trial.not_new)},
        patients=len({answer.group for answer in answers}),
        referral=referral,
        grading=scales[main.key].images if main and main.key in scales else None,
        scales=scales,
        findings=finding_figures(answers, trial.ticks, protocol, seed),
        predicted_site=_telling(answers, protocol),
        groups={c: group_figures(sites, c, protocol, trial.sensitivity, seed) for c in trial.by},
        drafts=drafts,
        notes=notes,
        left_out=left_out,
        not_scored=not_read(answers, Status.OUT_OF_SCOPE, Status.UNGRADABLE) + trial.not_new,
        protocol=protocol,
        sites=trial.sites,
        mistakes=[Section(title, cards=its) for title, its in cards.items() if its],
    )


def _referrals(sites: Sequence[SiteAnswer], sensitivity: float, seed: int) -> Referrals | None:
    levels = patient_decisions(sites), site_decisions(sites)
    if len({each.group for each in levels[1] if each.referred is not None}) < FEWEST_PATIENTS:
        return None
    return Referrals(sensitivity, *(ReferralFigures.of(its, sensitivity, seed) for its in levels))


def _telling(answers: Sequence[Answer], protocol: Protocol) -> dict[str, Figure] | None:
    known = [
        (answer.reading.predicted_site, truth, answer.group)
        for answer in answers
        if (truth := answer.case.organ if protocol.organs else answer.case.record.eye)
        and answer.reading.status == Status.READ
    ]
    if not (told := [(said == truth, group) for said, truth, group in known if said]):
        return None
    was_told = share([bool(said) for said, _, _ in known], [group for _, _, group in known])
    return {"told": was_told, "right": share([hit for hit, _ in told], [g for _, g in told])}


def _truth(answer: Answer) -> tuple[object, ...]:
    case = answer.case
    further = [sorted(case.other_grades.items())] if case.other_grades else []
    return case.image, case.record, case.keywords, case.grade, case.report, *further


def _was_seen(answer: Answer) -> bool:
    return answer.reading.status != Status.UNREADABLE


def _enough(answers: Sequence[Answer], what: str, notes: list[str]) -> bool:
    patients = len({answer.group for answer in answers})
    if not patients:
        notes.append(f"The model gave no {what}s to score.")
    elif patients < FEWEST_PATIENTS:
        notes.append(
            f"Too few patients to score {what}s: {patients} with a known answer got a {what}, and "
            f"it takes {FEWEST_PATIENTS}."
        )
    return patients >= FEWEST_PATIENTS


def not_read(answers: Sequence[Answer], *statuses: Status) -> list[LeftOut]:
    return [
        LeftOut(answer.case.source, answer.reading.reason or "")
        for answer in answers
        if answer.reading.status in statuses
    ]
