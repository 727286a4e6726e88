"""Setting the referral thresholds, on the predictions for patients who were held out."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from caselight.domain.protocol import Protocol
from caselight.domain.reading import Prediction
from caselight.domain.training import ReferralSummary
from caselight.grading.threshold import Threshold
from caselight.models.case_sites import case_sites, site_grades
from caselight.models.dataset import Dataset
from caselight.models.predictor import Grades, Predictor
from caselight.models.referral import Referral, risk_of

FEWEST_SITES = 10
"""Of those that need referral, and of those that do not."""


@dataclass(frozen=True)
class _Site:
    own: list[Grades]
    fellow: list[Grades]
    referable: bool


def with_referral(
    predictor: Predictor,
    dataset: Dataset,
    held_out: Mapping[str, Mapping[int, Prediction]],
    sensitivity: float,
) -> tuple[Predictor, ReferralSummary]:
    """Returns the predictor with its thresholds, where there are the cases to set them on."""
    protocol, conditions = dataset.protocol, dataset.protocol.referral_conditions
    sites = list(_sites(dataset, held_out))
    referable = np.array([site.referable for site in sites], bool)
    count = int(referable.sum())
    summary = ReferralSummary(wanted=sensitivity, sites=len(sites), referable=count, threshold=None)
    if min(count, len(sites) - count) < FEWEST_SITES:
        summary["why"] = (
            f"A threshold takes {FEWEST_SITES} held-out sites that need referral and "
            f"{FEWEST_SITES} that do not, and there are {count} and {len(sites) - count}."
            if conditions
            else "No grade is known to call for one: that takes a healthy grade, or a protocol."
        )
        return predictor, summary

    # An image's threshold is to find its site by any of the images, since one may show nothing.
    of_images = [max(risk_of(each, protocol) or 0.0 for each in site.own) for site in sites]
    pooled = [predictor.pool(site.own, site.fellow, protocol) for site in sites]
    of_sites = [risk_of(each.grades, protocol) or 0.0 for each in pooled]
    thresholds = [Threshold.fit(risks, referable, sensitivity) for risks in (of_images, of_sites)]
    predictor = replace(predictor, referral=Referral(conditions, *thresholds))
    referred = np.array([bool(predictor.pool(s.own, s.fellow, protocol).refer) for s in sites])
    summary["threshold"], summary["image_threshold"] = thresholds[1].cut, thresholds[0].cut
    summary["sensitivity"] = round(float(referred[referable].mean()), 4)
    summary["specificity"] = round(float(1 - referred[~referable].mean()), 4)
    return predictor, summary


def _sites(dataset: Dataset, held_out: Mapping[str, Mapping[int, Prediction]]) -> Iterator[_Site]:
    """Gives each site whose need is known, and that was held out on every scale that it has."""
    cases, protocol = dataset.cases, dataset.protocol
    for site in case_sites(cases, protocol):
        own, fellow = (_grades(held_out, r, site.name, protocol) for r in (site.rows, site.fellow))
        need = protocol.needs_referral(site_grades([cases[row] for row in site.rows], protocol))
        if own and need is not None and risk_of(own[0], protocol) is not None:
            yield _Site(own, fellow, need)


def _grades(
    held_out: Mapping[str, Mapping[int, Prediction]],
    rows: list[int],
    site: str | None,
    protocol: Protocol,
) -> list[Grades]:
    slots = {scale.key: protocol.slot(scale) for scale in protocol.scales_at(site or "")}
    learnt = {key: held_out[slot] for key, slot in slots.items() if slot in held_out}
    whole = [row for row in rows if all(row in each for each in learnt.values())]
    return [{key: each[row] for key, each in learnt.items()} for row in whole]
