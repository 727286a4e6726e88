"""A library while it is served."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from caselight.clinic.archive.pairing import pairing
from caselight.clinic.delivery.deliver import Courier
from caselight.domain.scale import Scale
from caselight.server.desks import Desks
from caselight.server.jobs import Jobs
from caselight.server.second_reader import SecondReader
from caselight.server.setup import is_settled
from caselight.server.uploads import Uploads
from caselight.server.worklist_view import count_to_read
from caselight.store.store import Store


@dataclass(frozen=True)
class LibraryLine:
    name: str
    settled: bool
    """It has cases or reports, so its scale stays."""
    scale: Scale | None
    paired: bool | None
    """None until someone says whether its images are of eyes."""
    model: int | None
    to_read: int
    problem: str | None


class Room:
    def __init__(self, name: str, store: Store) -> None:
        self.name, self.store = name, store
        self.second_reader = SecondReader(store)
        self.courier = Courier(store)
        self.desks = Desks(store)
        self.jobs = Jobs(store)
        self.uploads = Uploads(store)

    def __enter__(self) -> None:
        self.uploads.clear()
        self.courier.start()
        self.second_reader.start()

    def __exit__(self, *_: object) -> None:
        self.jobs.cancel()
        self.second_reader.stop()
        self.courier.stop()
        self.uploads.clear()

    def describe(self) -> LibraryLine:
        store = self.store
        with store.database.read() as db:
            settled, to_read = is_settled(db), count_to_read(db)
        model, problem = store.models.current(), self.second_reader.problem
        return LibraryLine(self.name, settled, store.scale, pairing(store), model, to_read, problem)


def rooms_for(stores: Sequence[Store]) -> dict[str, Room]:
    """Each is named after its folder, with a number where two folders have one name."""
    rooms: dict[str, Room] = {}
    seen = Counter[str]()
    for store in stores:
        name = stem = store.folder.resolve().name
        while name in rooms:
            seen[stem] += 1
            name = f"{stem}-{seen[stem] + 1}"
        rooms[name] = Room(name, store)
    return rooms
