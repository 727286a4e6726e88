import subprocess
import sys
from pathlib import Path

import pytest
from pynetdicom import AE, AllStoragePresentationContexts, evt

from caselight.clinic.delivery.deliver import deliver, delivery_states
from caselight.exchange.dicom_study import uid_for
from tests.clinic.visits import entry, eye_library, queued_visit, signed_report
from tests.exchange.clinic import amend, free_port, move, name_pacs
from tests.programs import in_namespaces, program


@pytest.fixture
def pacs(tmp_path):
    """A library, the answers that its PACS will give before "success", and what it was sent."""
    store, port, answers, sent = eye_library(tmp_path / "library"), free_port(), [], []

    def answer(event):
        sent.append(event.request.AffectedSOPInstanceUID)
        return answers.pop(0) if answers else 0

    station = AE("PACS")
    station.supported_contexts = AllStoragePresentationContexts
    station.start_server(("127.0.0.1", port), block=False, evt_handlers=[(evt.EVT_C_STORE, answer)])
    name_pacs(store, port)
    yield store, answers, sent
    station.shutdown()


def states(store):
    return [delivery.state for delivery in delivery_states(store).values()]


def test_a_refused_report_is_retried_as_itself_and_holds_up_no_other(pacs, tmp_path):
    store, answers, sent = pacs
    refused = signed_report(store, entry(tmp_path, "1"))
    signed_report(store, entry(tmp_path, "2"))
    queued_visit(store, entry(tmp_path, "a draft"))
    assert states(store) == ["waiting", "waiting"]
    answers.append(0xA700)
    deliver(store)
    assert states(store) == ["failed", "delivered"]
    assert "0xA700" in delivery_states(store, [refused.uid])[refused.uid].error
    deliver(store)
    deliver(store)
    assert states(store) == ["delivered", "delivered"]
    assert (len(sent), len(set(sent))) == (5, 4)


def test_the_command_says_what_is_still_in_the_outbox(pacs, tmp_path, cli):
    store, answers, _ = pacs
    signed_report(store, entry(tmp_path))
    answers.append(0xA700)
    assert "still in the outbox" in cli("deliver", store.folder, code=1).stderr


def test_orthanc_gets_a_report_and_its_amendment_though_it_was_down_at_signing(tmp_path):
    program("Orthanc")
    command = [*in_namespaces("--net"), sys.executable, "-m", "tests.exchange.orthanc", tmp_path]
    result = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert "gave back both" in result.stdout, result.stderr[-3000:]


def test_a_report_amended_to_another_patient_never_reaches_the_first(pacs, tmp_path, cli):
    store, _, sent = pacs
    wrong = signed_report(store, entry(tmp_path, "A"))
    amend(store, move(store, wrong, "B"))
    assert "amended to another patient" in cli("deliver", store.folder).stderr
    assert states(store) == ["superseded", "delivered", "delivered"]
    assert (len(sent), uid_for(wrong, "sr") in sent) == (4, False)


def test_what_was_delivered_before_the_amendment_stays_delivered(pacs, tmp_path):
    store, *_ = pacs
    wrong = signed_report(store, entry(tmp_path, "A"))
    deliver(store)
    move(store, wrong, "B")
    assert states(store) == ["delivered", "waiting"]
