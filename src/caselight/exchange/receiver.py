"""A DICOM receiver (C-ECHO and C-STORE) on one port, for named senders only."""

import ipaddress
import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydicom import Dataset, uid
from pynetdicom import AE, ALL_TRANSFER_SYNTAXES, AllStoragePresentationContexts, evt
from pynetdicom.sop_class import Verification  # type: ignore[attr-defined]

from caselight.domain.errors import CaselightError, UnreadableError
from caselight.exchange.arrivals import Spool, spool_arrivals
from caselight.exchange.clinic import Listening

_log = logging.getLogger(__name__)

_SUCCESS, _OUT_OF_RESOURCES, _CANNOT_UNDERSTAND = 0x0000, 0xA700, 0xC000
# A rejection's result, source and reason.
_UNKNOWN_SENDER, _UNKNOWN_CALLED_TITLE, _CONGESTED = (1, 1, 3), (1, 1, 7), (2, 3, 1)
# The first that a sender offers is taken, and an explicit one keeps private elements whole.
_SYNTAXES = list(dict.fromkeys([uid.ExplicitVRLittleEndian, *ALL_TRANSFER_SYNTAXES]))


@dataclass(frozen=True)
class Inbox:
    listening: Listening
    keep: Callable[[Path, str], None]
    """Takes a file and its sender's title, and returns once the file is safely on disk."""
    spool: Spool
    """Gives a scratch folder inside the library."""


def listen(host: str, port: int, inboxes: Mapping[str, Inbox]) -> AE:
    """Returns a station that serves until its `shutdown`. `inboxes` is by called title."""
    station = AE()
    station.add_supported_context(Verification)
    for context in AllStoragePresentationContexts:
        if context.abstract_syntax and "Image Storage" in context.abstract_syntax.name:
            station.add_supported_context(context.abstract_syntax, _SYNTAXES)
    handlers: list[Any] = [
        (evt.EVT_REQUESTED, _admit, [inboxes]),
        (evt.EVT_C_STORE, _store, [inboxes]),
    ]
    try:
        station.start_server((host, port), block=False, evt_handlers=handlers)
    except OSError as error:
        raise CaselightError(
            f"The DICOM receiver cannot listen on {host}:{port}: {error.strerror}. Change its "
            "host or port in clinic.toml."
        ) from error
    return station


def _admit(event: evt.Event, inboxes: Mapping[str, Inbox]) -> None:
    if rejection := _rejection(event, inboxes):
        event.assoc.acse.send_reject(*rejection)
        event.assoc.kill()


def _rejection(event: evt.Event, inboxes: Mapping[str, Inbox]) -> tuple[int, int, int] | None:
    called, sender = _titles(event)
    address = ipaddress.ip_address(event.assoc.requestor.address)
    senders = inboxes[called].listening.senders if called in inboxes else ()
    if not any(known.title == sender and known.address in (None, address) for known in senders):
        _log.warning(
            "The DICOM receiver refused %r at %s, which called %r.", sender, address, called
        )
        return _UNKNOWN_SENDER if senders else _UNKNOWN_CALLED_TITLE
    try:
        spool_arrivals(event.assoc, inboxes[called].spool)
    except Exception as error:  # pynetdicom would log it, and admit the sender without a spool
        _log.warning("The DICOM receiver has no room for %r: %s", sender, error)
        return _CONGESTED
    return None


def _store(event: evt.Event, inboxes: Mapping[str, Inbox]) -> Dataset:
    called, sender = _titles(event)
    answer = Dataset()
    answer.Status = _SUCCESS
    try:
        if not event.dataset_path.exists():
            raise CaselightError("The disk is full.")
        inboxes[called].keep(event.dataset_path, sender)
    except (CaselightError, OSError) as error:
        _log.warning("An image from %r was not kept: %s", sender, error)
        is_the_file = isinstance(error, UnreadableError)
        answer.Status = _CANNOT_UNDERSTAND if is_the_file else _OUT_OF_RESOURCES
        answer.ErrorComment = "The image cannot be read" if is_the_file else "Not saved; try again"
    return answer


def _titles(event: evt.Event) -> tuple[str, str]:
    request = event.assoc.requestor.primitive
    assert request is not None
    return request.called_ae_title.strip(), request.calling_ae_title.strip()
