"""Sending objects to a PACS, by C-STORE."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from pydicom import Dataset, uid
from pynetdicom import AE
from pynetdicom.association import Association
from pynetdicom.status import code_to_category

from caselight.exchange.clinic import Pacs

_CONNECT_SECONDS = 10
_ANSWER_SECONDS = 60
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
        return Attempt(f"{name} cannot be found: {error.strerror}.", is_unreachable=True)
    try:
        if refusal := _refusal(association, pacs):
            return Attempt(f"{name} {refusal}.", is_unreachable=True)
        return _store(association, datasets, name)
    finally:
        association.release()


def _refusal(association: Association, pacs: Pacs) -> str | None:
    if association.is_rejected:
        return f"refused us. Check that it knows {pacs.our_title}"
    for context in association.rejected_contexts:
        kind = uid.UID(context.abstract_syntax or "").name
        return f"takes no {kind}. Change `send` in clinic.toml"
    return None if association.is_established else "does not answer"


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
