"""What a model makes of a visit's sites, once it has read each image."""

from collections.abc import Callable
from dataclasses import replace

from caselight.assessment.conclusion import can_be_drafted, request_of
from caselight.assessment.sites import Site, evidence_of, sites_of, usable_readings
from caselight.assessment.wording import statements
from caselight.domain.errors import InvalidValueError
from caselight.domain.protocol import Protocol
from caselight.domain.reading import Draft, SiteReading
from caselight.domain.visit import Visit, VisitImage
from caselight.drafting.keywords import FOLLOWS_YOUR_GRADE
from caselight.models.extraction import ImageFeatures
from caselight.models.model import Model
from caselight.text.grades import grade_in_keywords

FeaturesOf = Callable[[VisitImage], ImageFeatures]


def read_sites(
    model: Model, visit: Visit, protocol: Protocol, features_of: FeaturesOf, beams: int = 3
) -> dict[str, SiteReading]:
    """Returns each site's prediction and draft. Those that are up to date are not made again."""
    evidence, readings = evidence_of(visit, protocol), {}
    sites = sites_of(visit, protocol)
    for site in sites:
        if (known := visit.readings.get(site.name)) and known.evidence == evidence:
            readings[site.name] = known
            continue
        fellow = [i for s in sites if site.eye and s.eye not in (None, site.eye) for i in s.images]
        own, other = usable_readings(site.images), usable_readings(fellow)
        prediction = model.predictor.predict_site(own, other, protocol, site.name)
        readings[site.name] = SiteReading(evidence, prediction)
    for site in sites_of(replace(visit, readings=readings), protocol):
        request = request_of(site, visit, protocol, evidence)
        if (reading := readings[site.name]).request != request:
            reading = SiteReading(evidence, reading.prediction, request)
            if can_be_drafted(site, protocol):
                reading = _drafted(reading, model, site, visit, protocol, features_of, beams)
            readings[site.name] = reading
    return readings


def _drafted(
    reading: SiteReading,
    model: Model,
    site: Site,
    visit: Visit,
    protocol: Protocol,
    features_of: FeaturesOf,
    beams: int,
) -> SiteReading:
    """Drafts from the image that the model finds worst, for the site's grade."""
    if (features := features_of(image := site.worst_first()[0])).unreadable:
        return reading
    scale, said = protocol.scale, statements(site, protocol)
    predicted = protocol.on_main_scale(reading.prediction.grades)
    given = site.grades[scale.key] if scale else None
    chosen = given.grade if given and given.by != "model" else None
    example = model.example(
        features, visit.record_of(image), said, predicted.grade if predicted else None
    )
    suggested = [
        keyword
        for keyword in (() if said else model.writer.suggest(example))
        if not given or grade_in_keywords([keyword], scale) in (None, given.grade)
    ]
    try:
        draft = model.writer.draft(example, chosen_grade=chosen, beams=beams)
    except InvalidValueError as error:
        return replace(reading, warning=f"The library's wording was not used. {error}")
    return replace(reading, draft=_own(draft), suggested_keywords=tuple(suggested))


def _own(draft: Draft | None) -> Draft | None:
    """Drops the warning that the doctor differs from the model, which the page shows anyway."""
    if draft is None:
        return None
    kept = (each for each in draft.warnings if not each.startswith(FOLLOWS_YOUR_GRADE))
    return replace(draft, warnings=tuple(kept))
