"""Signed reports to the PACS, in the order of signing, until it has confirmed each."""

import logging
import threading
from collections.abc import Collection

from caselight.clinic.delivery.export import dicom_object, load_document
from caselight.domain.errors import CaselightError, NotFoundError
from caselight.domain.progress import Progress, silent
from caselight.exchange.clinic import CLINIC_FILE, read_clinic
from caselight.store.outbox import Delivery
from caselight.store.store import Store

_RETRY_SECONDS = 30
_STOP_SECONDS = 5
_log = logging.getLogger(__name__)


def delivery_states(store: Store, uids: Collection[str] | None = None) -> dict[str, Delivery]:
    """Returns the state of all reports or of some, by uid. It is empty where there is no PACS."""
    with store.read() as db:
        return db.outbox.states(uids) if read_clinic(store.folder).pacs else {}


def undelivered(store: Store) -> dict[str, Delivery]:
    with store.read() as db:
        return db.outbox.due() if read_clinic(store.folder).pacs else {}


def deliver(store: Store, progress: Progress = silent) -> None:
    """Try each undelivered report once. `delivery_states` tells what came of it."""
    if (pacs := read_clinic(store.folder).pacs) is None:
        raise CaselightError(f"Name the PACS under [pacs] in {store.folder / CLINIC_FILE}.")
    due = list(undelivered(store))
    for done, uid in enumerate(due):
        from caselight.exchange.pacs import UnreachableError, send

        try:
            document = load_document(store, uid)
            objects = [dicom_object(document, format) for format in pacs.send]
            if uid not in undelivered(store):
                continue  # superseded meanwhile
            send(pacs, objects)
        except NotFoundError:
            continue  # erased meanwhile
        except UnreachableError as error:
            _record(store, due[done:], str(error))
            break
        except CaselightError as error:
            _record(store, [uid], str(error))
        except Exception as error:  # one odd source header must not hold up every later report
            _record(store, [uid], f"The report cannot be written as DICOM: {error}")
        else:
            _record(store, [uid], None)
        progress("Delivering reports", done + 1, len(due))


def _record(store: Store, uids: list[str], error: str | None) -> None:
    with store.write() as db:
        db.outbox.record_attempt(uids, error)


class DeliveryThread:
    """Delivers in the background. A [pacs] that is added while it runs is picked up."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._woken = threading.Event()
        self._stopping = False
        self._thread = threading.Thread(target=self._run, name="delivery", daemon=True)

    def start(self) -> None:
        read_clinic(self._store.folder)  # a mistake in it should stop the start
        self._thread.start()

    def wake(self) -> None:
        """Try now, rather than at the next half minute."""
        self._woken.set()

    def stop(self) -> None:
        """A delivery that is cut short is repeated at the next start."""
        self._stopping = True
        self.wake()
        if self._thread.is_alive():
            self._thread.join(_STOP_SECONDS)

    def _run(self) -> None:
        while not self._stopping:
            try:
                if read_clinic(self._store.folder).pacs:
                    deliver(self._store)
            except (CaselightError, OSError) as error:
                _log.warning("Reports cannot be delivered: %s", error)
            self._woken.wait(_RETRY_SECONDS)
            self._woken.clear()
