"""What a model makes of a visit's sites, once it has read each image."""

from collections.abc import Callable
from dataclasses import replace

from caselight.assessment.conclusion import can_be_drafted, request_of
from caselight.assessment.sites import Site, evidence_of, sites_of, usable_readings
from caselight.domain.errors import InvalidValueError
from caselight.domain.protocol import Protocol
from caselight.domain.reading import SiteReading
from caselight.domain.visit import Visit, VisitImage
from caselight.models.extraction import ImageFeatures
from caselight.models.model import Model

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
    example = model.example(features, visit.record_of(image))
    try:
        draft = model.writer.draft(example, site, protocol, beams)
    except InvalidValueError as error:
        return replace(reading, warning=f"The library's wording was not used. {error}")
    suggested = model.writer.suggest(example, site, protocol)
    return replace(reading, draft=draft, suggested_keywords=suggested)
