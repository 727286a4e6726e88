"""Sending objects to a PACS by C-STORE, and testing it by C-ECHO."""

import socket
import ssl
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from pydicom import Dataset, uid
from pynetdicom import AE, evt
from pynetdicom.association import Association
from pynetdicom.pdu import A_ASSOCIATE_RJ
from pynetdicom.sop_class import Verification  # type: ignore[attr-defined]
from pynetdicom.status import code_to_category

from caselight.domain.errors import CaselightError
from caselight.exchange.clinic import Pacs
from caselight.exchange.tls import tls_context, tls_fault

_CONNECT_SECONDS = 10
_ANSWER_SECONDS = 60
_PROBE_SECONDS = 3
_CLASSES = {"sr": uid.ComprehensiveSRStorage, "dicom-pdf": uid.EncapsulatedPDFStorage}
SYNTAXES = (uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian)
_UNKNOWN_CALLED_TITLE, _TRANSIENT = 7, 2
_ALREADY_THERE = 0x0111
_WARNINGS = {
    0xB000: "changed some attributes, which may include the patient's",
    0xB006: "discarded some attributes",
    0xB007: "found that it does not match its SOP class",
}


@dataclass
class Attempt:
    """What came of sending one report's objects."""

    error: str | None = None
    """The cause of the failure. It is None only if the PACS has confirmed every object."""
    is_unreachable: bool = False
    """Whether the PACS takes nothing at present, so that the next report need not be tried."""
    may_have_arrived: bool = False
    warnings: list[str] = field(default_factory=list)


def send(pacs: Pacs, datasets: Sequence[Dataset]) -> Attempt:
    try:
        with _associated(pacs, [each.SOPClassUID for each in datasets]) as association:
            return _store(association, datasets, _name(pacs))
    except CaselightError as error:
        return Attempt(str(error), is_unreachable=True)


def echo(pacs: Pacs) -> str | None:
    """Returns why reports could not be delivered, or None if all is well. No report is sent."""
    try:
        with _associated(
            pacs, [Verification, *map(_CLASSES.__getitem__, pacs.send)]
        ) as association:
            status = association.send_c_echo().get("Status") if association.is_established else None
    except CaselightError as error:
        return str(error)
    if status is None:
        return f"{_name(pacs)} let us in, but does not answer a C-ECHO."
    return f"{_name(pacs)} refused a C-ECHO (status 0x{status:04X})." if status else None


def _name(pacs: Pacs) -> str:
    return f"The PACS {pacs.title} at {pacs.host}:{pacs.port}"


@contextmanager
def _associated(pacs: Pacs, classes: Iterable[str]) -> Iterator[Association]:
    ours = AE(pacs.our_title)
    ours.connection_timeout = ours.acse_timeout = _CONNECT_SECONDS
    ours.dimse_timeout = ours.network_timeout = _ANSWER_SECONDS
    for sop_class in classes:
        ours.add_requested_context(sop_class, list(SYNTAXES))
    tls = (tls_context(pacs.tls), pacs.tls.name or pacs.host) if pacs.tls else None
    # Where the PACS hangs up quickly after a rejection, pynetdicom reports only a lost connection.
    rejections: list[A_ASSOCIATE_RJ] = []

    def note_rejection(event: evt.Event) -> None:
        if isinstance(event.pdu, A_ASSOCIATE_RJ):
            rejections.append(event.pdu)

    try:
        association = ours.associate(
            pacs.host,
            pacs.port,
            ae_title=pacs.title,
            tls_args=tls,
            evt_handlers=[(evt.EVT_PDU_RECV, note_rejection), (evt.EVT_CONN_OPEN, _send_at_once)],
        )
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", "that is no host name")
        raise CaselightError(f"{_name(pacs)} cannot be found: {cause}.") from error
    try:
        refusal = _refusal(association, rejections, pacs)
        if refusal or not association.is_established:
            raise CaselightError(f"{_name(pacs)} {refusal or _why_silent(pacs, tls)}.")
        yield association
    finally:
        association.release()


def _send_at_once(event: evt.Event) -> None:
    """Otherwise each object waits until the PACS has acknowledged the command before it."""
    if (wrapper := event.assoc.dul.socket) and wrapper.socket:
        wrapper.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


def _refusal(association: Association, rejections: list[A_ASSOCIATE_RJ], pacs: Pacs) -> str | None:
    for answer in rejections:
        if answer.result == _TRANSIENT:
            return "refused us for now, as when it is busy"
        if answer.reason_diagnostic == _UNKNOWN_CALLED_TITLE:
            return "refused us, since that is not its title. Correct the title in the settings"
        return f"refused us. Check that it knows {pacs.our_title}"
    for context in association.rejected_contexts:
        if context.abstract_syntax == Verification:
            return "takes no C-ECHO, so only a delivery can test it"
        kind = uid.UID(context.abstract_syntax or "").name
        return f"takes no {kind}. Change what is sent, in the settings"
    return None


def _why_silent(pacs: Pacs, tls: tuple[ssl.SSLContext, str] | None) -> str:
    """Connects once more to learn the cause, which pynetdicom only logs."""
    try:
        connection = socket.create_connection((pacs.host, pacs.port), _PROBE_SECONDS)
    except OSError as error:
        return f"does not answer: {error.strerror or error}. Check that it runs, and its port"
    context, name = tls or (ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), pacs.host)
    try:
        with (
            connection,
            context.wrap_socket(connection, server_hostname=name) as secured,
            suppress(TimeoutError),
        ):
            secured.recv(1)  # TLS 1.3 objects to our certificate only after the handshake
    except OSError as error:
        if tls:
            return tls_fault(error) or (
                "does not answer in TLS. Check its port, and whether it wants a certificate from "
                "us. If it has no TLS, turn that off in the settings"
            )
        if tls_fault(error):
            return "expects TLS. Turn that on in the settings"
    return "does not answer in DICOM. Check its port"


def _store(association: Association, datasets: Sequence[Dataset], name: str) -> Attempt:
    warnings: list[str] = []
    for kept, dataset in enumerate(datasets):
        answer = association.send_c_store(dataset) if association.is_established else Dataset()
        if "Status" not in answer:  # it may have kept the object before it fell silent
            return Attempt(f"{name} does not answer.", True, True, warnings)
        comment = answer.get("ErrorComment")
        status = f"status 0x{answer.Status:04X}" + (f": {comment}" if comment else "")
        category = code_to_category(answer.Status)
        if category == "Warning":
            what = _WARNINGS.get(answer.Status, "gave a warning")
            warnings.append(f"The PACS kept it, but {what} ({status}).")
        elif category != "Success" and answer.Status != _ALREADY_THERE:
            return Attempt(f"{name} did not keep it ({status}).", False, kept > 0, warnings)
    return Attempt(may_have_arrived=True, warnings=warnings)
