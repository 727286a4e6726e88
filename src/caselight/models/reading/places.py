"""Questions about places in one image file: where its spots are, and who has a region's like."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from caselight.domain.errors import CaselightError, UnreadableError
from caselight.domain.places import Box, Sighting, SimilarRegions
from caselight.domain.record import Record
from caselight.intake.entry import Entry
from caselight.intake.options import SourceOptions
from caselight.intake.sources import gather
from caselight.models.extraction import extract
from caselight.models.reading.reader import Reader
from caselight.models.reading.sources import for_model
from caselight.models.registry import load_model
from caselight.store.store import Store


def find_spots(
    store: Store, file: Path, grade: str | None, scale: str | None, finding: str | None
) -> Sighting:
    reader, protocol = Reader(store, load_model(store)), store.protocol
    with _one_image(reader, file, Record()) as entry:
        image = extract(reader.model.extractors, entry.file)
        reading = reader.model.predict(image, entry.source, entry.record, protocol)
        return reader.spots.find(entry.file, reading, protocol, grade, scale, finding)


def find_similar_regions(
    store: Store, file: Path, region: Iterable[float], record: Record
) -> SimilarRegions:
    box, reader = Box.checked(region), Reader(store, load_model(store))
    with _one_image(reader, file, record) as entry:
        return reader.regions.find(entry.file, box, entry.record.identity)


@contextmanager
def _one_image(reader: Reader, file: Path, record: Record) -> Iterator[Entry]:
    """Takes it in as `read` does, so that a DICOM file's own patient counts."""
    if file.is_dir():
        raise CaselightError(f"{file} is a folder. Give one image.")
    options = for_model(reader.store, reader.model, SourceOptions(record=record, answers=False))
    with gather([file], options) as found:
        if len(found.items) != 1:
            raise CaselightError(f"{file} holds {len(found.items)} images. Give one.")
        if not isinstance(item := found.items[0], Entry):
            raise UnreadableError(f"{item.source}: {item.cause}")
        yield item
