"""From a camera or a PACS straight to the worklist."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from caselight.clinic.sources import for_library
from caselight.clinic.worklist.queueing import queue
from caselight.domain.errors import CaselightError, UnreadableError
from caselight.exchange.clinic import Listening, read_clinic
from caselight.intake.entry import LeftOut
from caselight.intake.sources import SourceOptions, gather
from caselight.store.spool import clear_abandoned, spool
from caselight.store.store import Store

if TYPE_CHECKING:
    from caselight.exchange.receiver import Inbox


@dataclass
class Receiver:
    messages: list[str] = field(default_factory=list)
    """A line for each library that listens, which says where."""
    running: ExitStack = field(default_factory=ExitStack)

    def stop(self) -> None:
        self.running.close()


def start_receiver(stores: Sequence[Store]) -> Receiver:
    """Listens for each library whose clinic.toml has a [receiver]. Libraries may share a port."""
    configured = [(s, listening) for s in stores if (listening := read_clinic(s.folder).receiver)]
    if not configured:
        return Receiver()
    from caselight.exchange.receiver import listen

    messages = []
    with ExitStack() as running:
        for (host, port), inboxes in _by_address(configured).items():
            running.callback(listen(host, port, inboxes).shutdown)
            messages += [f"Receiving DICOM as {title} on {host}:{port}." for title in inboxes]
        return Receiver(messages, running.pop_all())


def _by_address(
    configured: Sequence[tuple[Store, Listening]],
) -> dict[tuple[str, int], dict[str, "Inbox"]]:
    from caselight.exchange.receiver import Inbox

    by_address: dict[tuple[str, int], dict[str, Inbox]] = defaultdict(dict)
    for store, listening in configured:
        inboxes = by_address[listening.host, listening.port]
        if listening.title in inboxes:
            raise CaselightError(
                f"Two libraries receive as {listening.title}. Give each its own title."
            )
        clear_abandoned(store.spool_folder)
        scratch = partial(spool, store.spool_folder)
        inboxes[listening.title] = Inbox(listening, partial(_keep, store), scratch)
    return by_address


def _keep(store: Store, file: Path, sender: str) -> None:
    name = f"DICOM from {sender}"
    store = store.acting_as(name)
    with gather([file], for_library(store, SourceOptions())) as found:
        items = [replace(item, source=item.source.replace(str(file), name)) for item in found.items]
        queued = queue(store, items)
    for item in queued.left_out:
        raise UnreadableError(item.cause)
    if queued.images:  # nobody watches a receiver, so frames not kept are told on the worklist
        source = f"{name} in visit {min(queued.visits)}"
        notes = [note.replace(str(file), "the object") for note in found.notes]
        queue(store, [LeftOut(source, note) for note in notes])
