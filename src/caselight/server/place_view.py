"""Places in a visit's image: its spots, and who has a region's like. Each look is logged."""

from caselight.domain.places import Box, Sighting, SimilarRegions
from caselight.domain.scale import MAIN
from caselight.server.case_view import log_cases_seen
from caselight.server.second_reader import SecondReader
from caselight.store.store import Store


def spots_of(
    store: Store,
    second_reader: SecondReader,
    image: int,
    grade: str | None,
    scale: str | None,
    finding: str | None,
) -> Sighting:
    """Without a grade or finding, it takes the site's grade, or the model's where that has none."""
    with store.read() as db:
        visit, protocol = db.visits.holding(image), db.settings.protocol
        site = db.visits.conclusion(visit).of_image(image).site
    if grade is None and finding is None:
        grade = site.given.get(protocol.scale_named(scale or MAIN).key)
    reader, entry = second_reader.reader(), second_reader.entry(visit, visit.image(image))
    store.log_seen(f"visit {visit.id}")
    reading = reader.predict_stored(entry)
    return reader.spots.find(entry.file, reading, protocol, grade, scale, finding)


def regions_like(store: Store, second_reader: SecondReader, image: int, box: Box) -> SimilarRegions:
    visit = store.ask(lambda db: db.visits.holding(image))
    entry = second_reader.entry(visit, visit.image(image))
    found = second_reader.reader().regions.find(entry.file, box, entry.record.identity)
    log_cases_seen(store, [match.case for match in found.matches])
    return found
