"""A model's readings beside the truth: for each image, each site and each patient."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from caselight.domain.case import Case
from caselight.domain.protocol import Protocol
from caselight.domain.reading import Prediction, Reading, SitePrediction, Status
from caselight.domain.scale import Scale
from caselight.metrics.referral import Decision
from caselight.models.case_sites import bags_of, case_sites, grade_on, site_grades
from caselight.models.predictor import Predictor


@dataclass(frozen=True)
class Answer:
    case: Case
    """With its true grades, as the scales spell them, and its true report."""
    file: Path
    group: int
    reading: Reading


@dataclass(frozen=True)
class SiteAnswer:
    images: list[Answer]
    visit: tuple[int, int]
    """The same for the sites of one patient on one date."""
    grades: dict[str, str | None]
    needs_referral: bool | None
    prediction: SitePrediction

    def worst(self, scale: Scale) -> Answer:
        """Returns the image that the model finds worst."""

        def severity(answer: Answer) -> tuple[float, bool]:
            found, is_read = answer.reading.grades.get(scale.key), not answer.reading.reason
            return scale.severity(found.grade, found.probabilities) if found else -1, is_read

        return max(self.images, key=severity)


@dataclass(frozen=True)
class Scored:
    """A true grade and its prediction, with the image that stands for them."""

    truth: str
    prediction: Prediction | None
    answer: Answer


def site_answers(
    answers: Sequence[Answer], predictor: Predictor, protocol: Protocol
) -> list[SiteAnswer]:
    """Returns the sites, predicted as the reading room's are. They hold every answer once."""

    def usable(rows: list[int]) -> list[Reading]:
        return [answers[row].reading for row in rows if answers[row].reading.status == Status.READ]

    found = []
    for site in case_sites([answer.case for answer in answers], protocol):
        images = [answers[row] for row in site.rows]
        grades = site_grades([image.case for image in images], protocol)
        own, fellow = usable(site.rows), usable(site.fellow)
        prediction = predictor.predict_site(own, fellow, protocol, site.name or "")
        visit = images[0].group, site.visit
        found.append(SiteAnswer(images, visit, grades, protocol.needs_referral(grades), prediction))
    return found


def by_image(sites: Sequence[SiteAnswer], scale: Scale, protocol: Protocol) -> list[Scored]:
    """Returns each image's grade, but for stills that were graded together just their site's."""
    scored = []
    for site in sites:
        cases = [image.case for image in site.images]
        together = {row for bag in bags_of(cases, scale, protocol) for row in bag}
        scored += by_site([site], scale) if together else []
        scored += [
            Scored(truth, image.reading.grades.get(scale.key), image)
            for row, image in enumerate(site.images)
            if row not in together and (truth := grade_on(scale, image.case, protocol))
        ]
    return scored


def by_site(sites: Sequence[SiteAnswer], scale: Scale) -> list[Scored]:
    return [
        Scored(truth, site.prediction.grades.get(scale.key), site.worst(scale))
        for site in sites
        if (truth := site.grades[scale.key])
    ]


def site_decisions(sites: Sequence[SiteAnswer]) -> list[Decision]:
    return [
        Decision(need, site.prediction.refer, site.prediction.refer_probability, site.visit[0])
        for site in sites
        if (need := site.needs_referral) is not None
    ]


def patient_decisions(sites: Sequence[SiteAnswer]) -> list[Decision]:
    """Returns a decision for each visit. Any site refers it, and an ungradable one holds it."""
    visits: dict[tuple[int, int], list[Decision]] = defaultdict(list)
    for site in sites:
        visits[site.visit] += site_decisions([site])
    decisions = []
    for its in filter(None, visits.values()):
        said = {each.referred for each in its}
        referred = True if True in said else None if None in said else False
        chance = max(each.probability or 0.0 for each in its)
        decisions.append(Decision(any(d.needed for d in its), referred, chance, its[0].group))
    return decisions
