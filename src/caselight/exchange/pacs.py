"""Sending objects to a PACS, by C-STORE."""

from collections.abc import Sequence

from pydicom import Dataset, uid
from pynetdicom import AE
from pynetdicom.status import code_to_category

from caselight.domain.errors import CaselightError
from caselight.exchange.clinic import Pacs

_CONNECT_SECONDS = 10
_ANSWER_SECONDS = 60
_ALREADY_THERE = 0x0111


class UnreachableError(CaselightError):
    """The PACS takes nothing at present, so there is no use in trying the next report."""


def send(pacs: Pacs, datasets: Sequence[Dataset]) -> None:
    """Returns only if the PACS has confirmed every object."""
    ours = AE(pacs.our_title)
    ours.connection_timeout = ours.acse_timeout = _CONNECT_SECONDS
    ours.dimse_timeout = ours.network_timeout = _ANSWER_SECONDS
    for dataset in datasets:
        syntaxes = [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian]
        ours.add_requested_context(dataset.SOPClassUID, syntaxes)
    name = f"The PACS {pacs.title} at {pacs.host}:{pacs.port}"
    try:
        association = ours.associate(pacs.host, pacs.port, ae_title=pacs.title)
    except OSError as error:
        raise UnreachableError(f"{name} cannot be found: {error.strerror}.") from error
    try:
        if association.is_rejected:
            raise UnreachableError(f"{name} refused us. Check that it knows {pacs.our_title}.")
        for context in association.rejected_contexts:
            kind = uid.UID(context.abstract_syntax or "").name
            raise UnreachableError(f"{name} takes no {kind}. Change `send` in clinic.toml.")
        for dataset in datasets:
            answer = association.send_c_store(dataset) if association.is_established else Dataset()
            if "Status" not in answer:
                raise UnreachableError(f"{name} does not answer.")
            is_kept = code_to_category(answer.Status) in ("Success", "Warning")
            if not is_kept and answer.Status != _ALREADY_THERE:
                raise CaselightError(f"{name} did not keep it (status 0x{answer.Status:04X}).")
    finally:
        association.release()
