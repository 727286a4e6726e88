import datetime
import json
import subprocess
import sys
from pathlib import Path

import pytest

from caselight import CaselightError
from caselight.domain.identity import Identity
from caselight.domain.report import is_one_record
from tests.exchange.clinic import (
    amend,
    dataset,
    free_port,
    move,
    name_pacs,
    photograph,
    signed,
    still,
)
from tests.in_process import run
from tests.programs import in_namespaces, program

REFUSED = 0xA700


def states(library):
    """Delivers, and returns the state of each report."""
    return [delivery.state for delivery in library.deliver().values()]


def log_of(library):
    with library.opened() as store:
        return store.ask(lambda db: db.log.search())


def test_a_refused_report_is_retried_as_itself_and_holds_up_no_other(library, pacs, tmp_path):
    answers, sent = pacs
    refused = signed(library, patient="1")
    signed(library, patient="2")
    library.queue(photograph(tmp_path, patient="a draft"))
    answers.append(REFUSED)
    first = library.deliver()
    assert [one.state for one in first.values()] == ["failed", "delivered"]
    assert "0xA700" in first[refused.uid].error
    assert states(library) == states(library) == ["delivered", "delivered"]
    assert (len(sent), len({each.SOPInstanceUID for each in sent})) == (5, 4)
    assert [entry.action for entry in log_of(library)].count("delivered version 1 of") == 2


def test_a_retry_after_an_amendment_is_the_same_object(library, pacs):
    answers, sent = pacs
    first = signed(library)
    answers += [0, REFUSED]
    library.deliver()
    amend(library, first)
    assert states(library) == ["delivered", "delivered"]
    assert sent[:2] == sent[2:4]


def test_the_command_says_what_is_still_in_the_outbox(library, pacs, cli):
    signed(library)
    pacs[0].append(REFUSED)
    assert "still in the outbox" in cli("deliver", library.folder, code=1).stderr


def test_orthanc_gets_a_report_and_its_amendment_though_it_was_down_at_signing(tmp_path):
    program("Orthanc")
    command = [*in_namespaces("--net"), sys.executable, "-m", "tests.exchange.orthanc", tmp_path]
    result = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert "gave back both" in result.stdout, result.stderr[-3000:]


@pytest.mark.parametrize(
    ("status", "words"),
    [(0xB000, "changed some attributes"), (0xB006, "discarded"), (0xB007, "does not match")],
)
def test_a_warning_of_the_pacs_is_kept_past_a_retry_and_shown(library, pacs, status, words):
    signed(library)
    pacs[0].extend([status, REFUSED])
    library.deliver()
    said = run("deliver", library.folder, code=0).stderr
    assert words in said
    assert f"0x{status:X}" in said


def test_an_id_that_dicom_cannot_hold_is_delivered_under_one_of_its_own(library, pacs):
    ids = ["00\\42", "00/42", "7" * 70 + "a", "7" * 70 + "b", "two  spaces", "病" * 30]
    reports = [signed(library, patient=patient) for patient in ids]
    deliveries = library.deliver()
    assert {one.state for one in deliveries.values()} == {"delivered"}
    filed = [each.PatientID for each in pacs[1][::2]]
    assert len(set(filed)) == len(ids)
    assert (filed[1], filed[4]) == (ids[1], ids[4])
    assert ids[2] in pacs[1][4].PatientComments
    assert filed[0] in deliveries[reports[0].uid].warning


def test_a_report_amended_to_another_patient_never_reaches_the_first(library, pacs):
    amend(library, move(library, signed(library, patient="A"), patient="B"))
    assert "is not sent, since it was amended" in run("deliver", library.folder, code=0).stderr
    assert states(library) == ["superseded", "delivered", "delivered"]
    assert [each.PatientID for each in pacs[1]] == ["B"] * 4


def test_what_reached_the_wrong_record_is_a_task_until_it_is_confirmed(library, pacs, cli):
    wrong = signed(library, patient="MRN-A", name="Zelda Quist")
    library.deliver()
    move(library, wrong, patient="MRN-B")
    said = run("deliver", library.folder, code=1).stderr
    assert all(each in said for each in ("MRN-A", *(one.SOPInstanceUID for one in pacs[1][:2])))
    lines = json.loads(run("deliver", library.folder, "--json", code=1).stdout)
    assert [line["state"] for line in lines.values()] == ["to_remove", "delivered"]
    assert lines[wrong.uid]["removal"]["objects"]["SR"] == pacs[1][0].SOPInstanceUID
    (library.folder / "clinic.toml").rename(settings := library.folder / "set aside")
    assert wrong.uid[:8] in cli("deliver", library.folder, code=2).stderr
    run("deliver", library.folder, "--removed", wrong.uid[:8], code=0)
    settings.rename(library.folder / "clinic.toml")
    assert run("deliver", library.folder, code=0).stderr == ""
    assert (states(library), len(pacs[1])) == (["removed", "delivered"], 4)
    assert "confirmed the removal" in log_of(library)[0].action
    assert "MRN" not in str(log_of(library))
    with pytest.raises(CaselightError, match="waits to be removed"):
        library.confirm_removal(wrong.uid)


@pytest.mark.parametrize(
    ("answers", "state"),
    [
        pytest.param([0, REFUSED], "to_remove", id="in part"),
        pytest.param([lambda event: event.assoc.abort() or 0], "to_remove", id="no answer"),
        pytest.param([REFUSED], "superseded", id="refused"),
    ],
)
def test_what_may_have_arrived_is_a_task_too(library, pacs, answers, state):
    wrong = signed(library, patient="A")
    pacs[0].extend(answers)
    assert states(library) == ["failed"]
    move(library, wrong, patient="B")
    assert states(library) == [state, "delivered"]


def test_what_never_left_is_no_task(library):
    name_pacs(library.folder, free_port())
    wrong = signed(library, patient="A")
    library.deliver()
    move(library, wrong, patient="B")
    assert (states(library), library.removals()) == (["superseded", "failed"], [])


def test_a_sender_that_is_killed_does_not_hide_what_has_arrived(library, pacs):
    wrong = signed(library, patient="A")
    pacs[0].append(lambda _: sender.kill() or 0)
    sender = subprocess.Popen([sys.executable, "-m", "caselight", "deliver", library.folder])
    assert sender.wait() != 0
    move(library, wrong, patient="B")
    assert states(library) == ["to_remove", "delivered"]


@pytest.mark.parametrize(
    ("record", "is_another"),
    [
        ({"issuer": "SOUTH"}, True),
        ({"name": "Quist, Zelda", "birth_date": datetime.date(1980, 1, 2)}, True),
        ({"name": "Quist, Zelda"}, True),
        ({"name": "Nunes, Jose"}, False),
        ({"birth_date": datetime.date(1980, 1, 2)}, False),
    ],
)
def test_one_id_may_be_another_patient(library, pacs, tmp_path, record, is_another):
    source = photograph(tmp_path, IssuerOfPatientID="NORTH", PatientBirthDate="19500607")
    first = signed(library, source)
    library.deliver()
    second = dataset(library, amend(library, first, record=record), "sr")
    assert states(library)[0] == ("to_remove" if is_another else "delivered")
    assert (second.StudyInstanceUID != pacs[1][0].StudyInstanceUID) == is_another
    assert ("PredecessorDocumentsSequence" not in second) == is_another
    assert second.IssuerOfPatientID == record.get("issuer", "NORTH")


BORN = datetime.date(1951, 2, 3)


@pytest.mark.parametrize(
    ("then", "now", "is_one"),
    [
        (("Okafor, Ngozi", None, "female"), ("Berg, Ola", BORN, "male"), False),
        (("Okafor, Ngozi", BORN, "female"), ("Berg, Ola", BORN, "female"), False),
        (("Okafor, Ngozi", BORN, "female"), (None, BORN.replace(year=1980), "male"), False),
        (("Okafor, Ngozi", None, None), ("Okafor, Chidi", BORN, None), False),
        (("王伟", BORN, None), ("王芳", BORN, None), False),
        (("Okafur, Ngozi", None, "female"), ("Ngozi Okafor", BORN, "female"), True),
        (("Okafor, Ngozi", BORN, "female"), ("Berg, Ngozi", BORN, "female"), True),
        (("王小明", BORN, None), ("王晓明", BORN, None), True),
        ((None, None, "male"), ("Okafor, Ngozi", BORN, "female"), True),
    ],
)
def test_one_corrected_detail_keeps_a_record_and_another_name_does_not(then, now, is_one):
    first, second = Identity("5501", None, *then), Identity("5501", None, *now)
    assert is_one_record(first, second) == is_one_record(second, first) == is_one


def test_a_move_under_one_id_leaves_the_study_though_no_birth_date_was_known(
    library, pacs, tmp_path
):
    wrong = signed(library, still(tmp_path, "R", PatientBirthDate="", AccessionNumber="HERS"))
    library.deliver()
    move(library, wrong, name="Berg, Ola", sex="male", birth_date=BORN)
    assert states(library) == ["to_remove", "delivered"]
    hers, _, his, _ = pacs[1]
    assert (his.StudyInstanceUID != hers.StudyInstanceUID, his.AccessionNumber) == (True, "")


def test_an_amendment_back_to_the_first_patient_turns_the_task_round(library, pacs):
    first = signed(library, patient="A")
    library.deliver()
    second = move(library, first, patient="B")
    library.deliver()
    move(library, second, patient="A")
    assert states(library) == ["delivered", "to_remove", "delivered"]


@pytest.mark.parametrize("erased", ["MRN-A", "MRN-B"])
def test_the_task_outlasts_an_erasure_and_keeps_nothing_of_the_patient(library, pacs, erased):
    wrong = signed(library, patient="MRN-A", name="Zelda Quist")
    library.deliver()
    move(library, wrong, patient="MRN-B")
    uid = pacs[1][0].SOPInstanceUID
    assert uid in " ".join(library.erase(erased).notes)
    assert uid in run("deliver", library.folder, code=1).stderr
    assert erased.encode() not in (library.folder / "library.sqlite").read_bytes()
    library.confirm_removal(wrong.uid)
    assert library.removals() == []
