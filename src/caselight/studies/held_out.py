"""Cases whose answers are known, and their readings by a model that is not shown those."""

from collections.abc import Iterator, Sequence

from caselight.domain.case import Case
from caselight.domain.protocol import Protocol
from caselight.domain.reading import Reading
from caselight.features.workers import in_threads
from caselight.intake.entry import Entry
from caselight.models.feature_source import FeatureSource
from caselight.models.model import Model


def as_cases(entries: Sequence[Entry], images: Sequence[str]) -> list[Case]:
    """Returns a source's entries as cases, numbered from 1. `images` are their files' hashes."""
    return [
        Case(
            number, image, e.source, e.record, e.keywords, e.grade, e.report, e.split,
            other_grades=e.other_grades, organ=e.organ, series=e.series, details=e.details,
        )
        for number, (e, image) in enumerate(zip(entries, images, strict=True), start=1)
    ]  # fmt: skip


def read_held_out(
    model: Model, cases: Sequence[Case], protocol: Protocol, features: FeatureSource
) -> Iterator[Reading]:
    images = in_threads(lambda case: model.recall(features, case.image), cases)
    for done, (case, image) in enumerate(zip(cases, images, strict=True), start=1):
        features.progress("Reading", done, len(cases))
        yield model.read(image, case, protocol)
