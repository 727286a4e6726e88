from contextlib import closing
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import pytest

from caselight import Library
from caselight.clinic.safekeeping.verify import verify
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
    assert (image.exists(), (store.folder / "models" / "0001").exists()) == (False, False)
    assert (len(heard), traces(store, "old-0-id", image.name)) == (mishap == "interrupted", set())
