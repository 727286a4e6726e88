import datetime
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import pytest

from caselight import Library
from caselight.clinic.safekeeping.verify import verify
from caselight.clinic.worklist.editing import edit
from caselight.clinic.worklist.queueing import queue
from caselight.clinic.worklist.regrouping import set_record
from caselight.clinic.worklist.signing import begin_amendment, sign
from caselight.domain.errors import NotFoundError
from caselight.domain.hashing import content_hash
from caselight.domain.reading import (
    Draft,
    Ground,
    Sentence,
    SitePrediction,
    SiteReading,
)
from caselight.domain.training import TrainOptions
from caselight.models.registry import load_model
from tests.clinic.faults import PIXELS, counts, draw_cases
from tests.clinic.visits import entry, eye_library, fresh, queued_visit, signed_report, write
from tests.exchange.clinic import amend

PATIENT, NAME, WORDS = "MRN-47110815", "Zelda Quistgaard", "Xanthopsia since boyhood."
OPTIONS = PIXELS | {"drafter_features": "pixels"}


@pytest.fixture
def store(tmp_path):
    with closing(eye_library(tmp_path / "library")) as store:
        Library(store.folder).add(draw_cases(tmp_path, "old", 12))
        Library(store.folder).train(**OPTIONS)
        yield store


def traces(store, *secrets):
    """Searched while the library is open, so that its write-ahead log is there too."""
    files = [file for file in store.folder.rglob("*") if file.is_file()]
    found = [(file.name, file.name.encode() + file.read_bytes()) for file in files]
    return {(name, secret) for name, data in found for secret in secrets if secret.encode() in data}


def test_no_byte_of_the_patient_is_left_and_the_model_is_trained_anew(store, tmp_path):
    signed, waiting = (entry(tmp_path, PATIENT, name=NAME) for _ in range(2))
    report = signed_report(store, signed, text=WORDS)
    queue(store, [waiting, replace(waiting, source=f"{PATIENT}.jpg").left_out("Damaged.")])
    (tmp_path / "bad.csv").write_text(f"image,patient,name\ngone.png,{PATIENT},{NAME}")
    Library(store.folder).add(tmp_path / "bad.csv")
    other, case = (
        queued_visit(store, entry(tmp_path, "other")),
        store.ask(lambda db: db.cases.all())[-1].id,
    )
    with store.write() as db:
        db.cases.change(case, name="Quistgaard, Z.")
        db.outbox.record_attempt(report.uid, "The PACS is down.")
        borrowed = Sentence(WORDS, Ground.CASES, (case,))
        reading = SiteReading("", SitePrediction(), draft=Draft(WORDS, (borrowed,)))
        db.visits.update(other.id, readings={"right": reading}, drafted=(borrowed,))
    Library(store.folder).train(**OPTIONS)
    hashes = [content_hash(each.file.read_bytes()) for each in (signed, waiting)]
    secrets = PATIENT, NAME, "Xanthopsia", report.uid, *hashes
    assert {secret for _, secret in traces(store, *secrets)} == set(secrets)

    result = Library(store.folder).erase(PATIENT)

    assert traces(store, *secrets) == set()
    assert (result.cases, result.visits, result.reports, result.models) == (1, 2, 1, [2])
    assert [model.number for model in store.ask(lambda db: db.models.all())] == [1, 3]
    assert (load_model(store).number, load_model(store).manifest.options) == (
        3,
        TrainOptions(**OPTIONS),
    )
    assert (counts(store)["cases"], store.ask(lambda db: db.outbox.states()), verify(store)) == (
        12,
        {},
        [],
    )
    assert "Backups" in result.notes[-1]


def test_a_report_that_was_moved_to_the_right_patient_stays_theirs(store, tmp_path):
    first = signed_report(store, entry(tmp_path, PATIENT, name=NAME))
    visit = begin_amendment(store.acting_as("Ana"), first.visit, fresh(store, first.visit).revision)
    visit = set_record(
        store.acting_as("Ana"),
        visit.id,
        visit.revision,
        replace(visit.record, patient="7", name=None),
    )
    visit = write(store, visit, reason="Wrong patient.")
    sign(store.acting_as("Ana"), visit.id, visit.revision, confirmed=True)
    Library(store.folder).erase(PATIENT)
    assert traces(store, PATIENT, NAME) == set()
    assert [report.record.patient for report in store.ask(lambda db: db.reports.all())] == ["7"]
    assert verify(store) == []


def test_an_image_that_another_patient_has_too_stays_and_is_pointed_out(store, tmp_path):
    (tmp_path / "twin.csv").write_text(f"image,patient\nold0.png,{PATIENT}")
    Library(store.folder).add(tmp_path / "twin.csv")
    assert "has the same image" in Library(store.folder).erase(PATIENT).notes[0]
    assert (verify(store), store.current_model) == ([], 1)


def test_an_unknown_patient_is_an_error(store):
    with pytest.raises(NotFoundError, match="leading zeros"):
        Library(store.folder).erase("old-1")


def test_the_command_erases_only_once_it_is_confirmed(store, tmp_path, cli):
    signed_report(store, entry(tmp_path, PATIENT))
    asked = cli("erase", store.folder, "--patient", PATIENT, input="y\n", code=2)
    assert "1 case, 1 visit, 1 signed report" in asked.stderr
    assert counts(store)["reports"] == 1
    assert "backup" in cli("erase", store.folder, "--patient", PATIENT, input=f"{PATIENT}\n").stderr
    assert counts(store)["reports"] == 0


@pytest.mark.parametrize("mishap", ["interrupted", "damaged cache"])
def test_an_erasure_that_is_cut_short_is_finished_at_the_next_opening(store, monkeypatch, mishap):
    image = store.images.path(store.ask(lambda db: db.cases.get(1)).image)
    (model,) = store.folder.glob("models/*/*.json")
    if mishap == "damaged cache":
        (store.cache_folder / "features.sqlite").write_bytes(b"rot" * 5000)
        Library(store.folder).erase("old-0-id")
    else:
        with monkeypatch.context() as patch:
            patch.setattr(Path, "unlink", Mock(side_effect=KeyboardInterrupt))
            with pytest.raises(KeyboardInterrupt):
                Library(store.folder).erase("old-0-id")
    heard = []
    assert Library(store.folder, notes=heard.append).info()["cases"] == 11
    assert (image.exists(), model.exists()) == (False, False)
    assert (len(heard), traces(store, "old-0-id", image.name)) == (mishap == "interrupted", set())


BORN = datetime.date(1951, 2, 3)


@pytest.fixture
def bare(tmp_path):
    """A library with no model."""
    with closing(eye_library(tmp_path / "library")) as store:
        yield store


def reasons(store):
    return [report.reason for report in store.ask(lambda db: db.reports.all()) if report.reason]


@pytest.mark.parametrize(
    ("reason", "after", "is_listed"),
    [
        ("Mixed up with Mrs Okafor, born 1951-02-03", "Mixed up with Mrs _, born _", False),
        ("Not Okafor, DOB 3 Feb 1951.", "Not _, DOB _.", False),
        ("Not OKAFOR NGOZI (005501).", "Not _ (_).", False),
        ("As Dr Okafor asked.", "As Dr Okafor asked.", True),
        ("Born 03/02/1951, in fact.", "Born 03/02/1951, in fact.", True),
        ("A haemorrhage was missed.", "A haemorrhage was missed.", False),
    ],
)
def test_another_s_reason_loses_what_is_surely_hers(bare, tmp_path, reason, after, is_listed):
    queue(bare, [entry(tmp_path, "5501", name="Okafor, Ngozi", birth_date=BORN)])
    amend(Library(bare.folder), signed_report(bare, entry(tmp_path, "6602")), reason)
    notes = Library(bare.folder).erase("5501").notes
    assert reasons(bare) == [after.replace("_", "[erased]")]
    assert any("visit 2" in note for note in notes) == is_listed


@pytest.mark.parametrize(
    ("name", "after"), [("Noe, Anna", "[erased]"), ("No, Anna", "[erased] No")]
)
def test_an_erased_name_takes_no_denial_along(bare, tmp_path, name, after):
    report = signed_report(bare, entry(tmp_path, "5501", name=name))
    reason = f"Not Anna {name.split(',')[0]}. No macular oedema, no drusen."
    amend(Library(bare.folder), report, reason, {"patient": "6602", "name": None})
    Library(bare.folder).erase("5501")
    assert reasons(bare) == [f"Not {after}. No macular oedema, no drusen."]


def test_a_namesake_under_another_issuer_keeps_her_notices_and_her_id(bare, tmp_path):
    hers, theirs = (entry(tmp_path, "5501", issuer=issuer) for issuer in "AB")
    queue(bare, [hers, hers.left_out("Hers."), theirs.left_out("Of 5501 at B.")])
    amend(Library(bare.folder), signed_report(bare, theirs), "The ID 5501 was checked.")
    (tmp_path / "t.csv").write_text("image,patient,issuer\ngone.png,5501,A\nlost.png,5501,B")
    table = Library(bare.folder).add(tmp_path / "t.csv").left_out_table
    theirs_row = table.read_text().splitlines()[2]
    Library(bare.folder).erase("5501", issuer="A")
    assert [line.cause for line in bare.ask(lambda db: db.left_out.lines())] == ["Of 5501 at B."]
    assert table.read_text().splitlines()[1:] == [theirs_row]
    assert reasons(bare) == ["The ID 5501 was checked."]


def test_a_patient_who_has_only_a_notice_can_be_erased(bare, tmp_path):
    queue(bare, [entry(tmp_path, PATIENT, name=NAME).left_out("Damaged.")])
    Library(bare.folder).erase(PATIENT)
    assert traces(bare, PATIENT, NAME) == set()


def test_every_place_where_others_records_name_her_is_listed(bare, tmp_path):
    queue(bare, [entry(tmp_path, PATIENT, name=NAME)])
    said = f"Sister of {NAME}."
    for patient, changes in enumerate(
        [
            {"sites": {"right": {"text": said}}},
            {"sites": {"right": {"keywords": [said]}}},
            {"impression": said},
            {"outcome": {"action": "refer", "reason": said}},
            {},
        ]
    ):
        visit = queued_visit(bare, entry(tmp_path, str(patient)))
        edit(bare, visit.id, visit.revision, {}, changes=changes)
    first = signed_report(bare, entry(tmp_path, "signed"), text=said)
    amend(Library(bare.folder), first, text="Clear.")
    with bare.write() as db:
        db.cases.insert("0" * 64, "a.png", replace(first.record, patient="9"), details={"a": said})
        db.visits.update(6, drafted=(Sentence("Like Quistgaard.", Ground.KEYWORD),))
    listed = Library(bare.folder).erase(PATIENT).notes[0].partition(": ")[2]
    assert sorted(listed.rstrip(".").split(", ")) == [
        "case 2",
        "the history of case 1",
        *(f"visit {number}" for number in (2, 3, 4, 5, 7)),
    ]
    assert fresh(bare, 6).drafted == ()


def test_a_recall_that_an_erased_visit_had_answered_is_due_again_and_named(bare, tmp_path):
    signed_report(bare, entry(tmp_path, "7", date=datetime.date(2020, 1, 1)))
    signed_report(bare, entry(tmp_path, "7", name="Ana Ruiz"))
    queue(bare, [entry(tmp_path, "7", name="Li Wei")])  # the first visit may now be either's

    def due():
        return bare.ask(lambda db: db.follow_ups.open_until(datetime.date(2022, 1, 1)))

    before, notes = due(), Library(bare.folder).erase("7", name="Ana Ruiz").notes
    assert (before, due()) == ([], [1])
    assert any("recall of visit 1" in note for note in notes)
