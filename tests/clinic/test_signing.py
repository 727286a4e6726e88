import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from caselight import Library
from caselight.clinic.archive.setup import set_paired
from caselight.clinic.worklist.editing import edit
from caselight.clinic.worklist.queueing import queue
from caselight.clinic.worklist.regrouping import set_record
from caselight.clinic.worklist.signing import begin_amendment, discard_amendment, sign
from caselight.domain.errors import ConflictError, InvalidValueError
from caselight.domain.reading import BLANK, Reading, Status
from caselight.domain.record import Eye, Record, Sex
from caselight.domain.visit import VisitState
from caselight.store.store import Store
from tests.clinic.visits import (
    DAY,
    concluded,
    entry,
    fresh,
    queued_visit,
    signed_report,
    write,
)


def cases(store):
    with store.read() as db:
        return db.cases.all()


def amending(store, report):
    return begin_amendment(
        store.acting_as("Ben"), report.visit, fresh(store, report.visit).revision
    )


def test_each_image_joins_the_library_with_its_site_s_part(store, tmp_path):
    eyes = (Eye.RIGHT, Eye.LEFT, Eye.LEFT)
    visit = queued_visit(store, *(entry(tmp_path, eye=eye) for eye in eyes))
    parts = [("mild", "One dot."), ("severe", "Many blots.")]
    edits = {i.id: {"grade": g, "text": t} for i, (g, t) in zip(visit.images, parts, strict=False)}
    visit = edit(store.acting_as("Ana"), visit.id, visit.revision, edits)
    assert cases(store) == []
    report = sign(store.acting_as("Ana"), visit.id, visit.revision)
    assert [(c.record.eye, c.grade, c.report, c.signed) for c in cases(store)] == [
        (Eye.RIGHT, "mild", "One dot.", True),
        (Eye.LEFT, "severe", "Many blots.", True),
        (Eye.LEFT, "severe", "Many blots.", True),
    ]
    assert [bool(case.series) for case in cases(store)] == [False, True, True]
    with store.read() as db:
        assert db.reports.get(report.uid) == report


@pytest.mark.parametrize(
    ("record", "text", "message"),
    [
        ({"eye": None}, "Clear.", "which eye"),
        ({"patient": None}, "Clear.", "Set the patient"),
        ({}, f"A {BLANK} year old.", "blank"),
        ({}, " ", "grade or some text"),
    ],
)
def test_what_is_unknown_blocks_signing(store, tmp_path, record, text, message):
    visit = write(store, queued_visit(store, entry(tmp_path, **record)), text=text)
    with pytest.raises(InvalidValueError, match=message):
        sign(store.acting_as("Ana"), visit.id, visit.revision, confirmed=True)


def test_an_image_that_arrived_unseen_is_not_signed(store, tmp_path):
    visit = write(store, queued_visit(store, entry(tmp_path)), grade="none")
    queue(store, [entry(tmp_path, eye=Eye.LEFT)])
    with pytest.raises(ConflictError, match="Look at the visit again"):
        sign(store.acting_as("Ana"), visit.id, visit.revision, confirmed=True)


def test_a_signed_visit_is_locked(store, tmp_path):
    visit = fresh(store, signed_report(store, entry(tmp_path)).visit)
    with pytest.raises(ConflictError, match="locked"):
        write(store, visit, text="Something else.")
    with pytest.raises(ConflictError, match="locked"):
        sign(store.acting_as("Ana"), visit.id, visit.revision)


def test_an_amendment_needs_a_reason_and_the_case_follows_it(store, tmp_path):
    first = signed_report(store, entry(tmp_path))
    visit = write(store, amending(store, first), by="Ben", grade="moderate", text="Blots.")
    assert cases(store)[0].grade == "mild"
    with pytest.raises(InvalidValueError, match="why"):
        sign(store.acting_as("Ben"), visit.id, visit.revision)
    visit = write(store, visit, by="Ben", reason="Missed the blots.")
    second = sign(store.acting_as("Ben"), visit.id, visit.revision)
    assert (second.version, second.signer, second.reason) == (2, "Ben", "Missed the blots.")
    assert [(case.grade, case.report) for case in cases(store)] == [("moderate", "Blots.")]
    with store.read() as db:
        assert db.reports.of_visit(visit.id) == [first, second]


def test_an_amendment_that_takes_the_grade_away_retires_the_case(store, tmp_path):
    visit = amending(store, signed_report(store, entry(tmp_path)))
    visit = write(store, visit, grade=None, text="Too dark.", reason="Cannot be judged.")
    sign(store.acting_as("Ben"), visit.id, visit.revision)
    assert [(case.grade, case.retired) for case in cases(store)] == [(None, "withdrawn")]


def test_an_amendment_moves_the_case_to_the_right_patient(store, tmp_path):
    visit = amending(store, signed_report(store, entry(tmp_path, name="Wrong Name")))
    visit = set_record(store.acting_as("Ben"), visit.id, visit.revision, Record("0107", date=DAY))
    visit = write(store, visit, by="Ben", reason="Wrong patient.")
    sign(store.acting_as("Ben"), visit.id, visit.revision)
    assert [case.record for case in cases(store)] == [Record("0107", date=DAY, eye=Eye.RIGHT)]
    Library(store.folder).erase("0042")
    with store.read() as db:
        assert [report.record.patient for report in db.reports.all()] == ["0107"]


def test_an_unsigned_amendment_does_not_expose_a_report_to_another_s_erasure(store, tmp_path):
    report = signed_report(store, entry(tmp_path))
    visit = amending(store, report)
    set_record(store.acting_as("Ben"), visit.id, visit.revision, Record("0107", "Li Wei"))
    Library(store.folder).erase("0107")
    with store.read() as db:
        assert db.reports.all() == [report]
    assert fresh(store, visit.id).record == report.record


def test_discarding_an_amendment_brings_back_what_was_signed(store, tmp_path):
    report = signed_report(store, entry(tmp_path))
    visit = write(store, amending(store, report), grade="severe", text="Other.", eye=Eye.LEFT)
    visit = discard_amendment(store.acting_as("Ben"), visit.id, visit.revision)
    [part] = concluded(store, visit).parts
    assert (visit.state, part.site.name) == (VisitState.SIGNED, "right")
    assert (part.site.given, part.text) == (report.sites[0].grades, report.sites[0].text)


def test_signing_an_archived_image_makes_no_second_case(store, tmp_path):
    image = entry(tmp_path)
    with store.write() as db:
        kept = store.images.put(image.file.read_bytes())
        db.cases.insert(kept, "old.png", Record("0042", age=70), grade="none")
    signed_report(store, image)
    assert [(c.grade, c.record.age, c.signed) for c in cases(store)] == [("mild", 70, True)]


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE reports SET content = '{}'",
        "DELETE FROM reports",
        "INSERT OR REPLACE INTO reports SELECT * FROM reports",
        "UPDATE access_log SET by = 'nobody'",
        "DELETE FROM access_log",
        "INSERT OR REPLACE INTO access_log SELECT * FROM access_log",
    ],
)
def test_the_database_itself_guards_reports_and_the_log(store, tmp_path, statement):
    signed_report(store, entry(tmp_path))
    signed_report(store, entry(tmp_path, "someone else"))
    Library(store.folder).erase("someone else")
    with closing(sqlite3.connect(store.database.path)) as db, pytest.raises(sqlite3.IntegrityError):
        db.execute(statement)


def test_erasing_removes_one_patient_s_visits_and_reports(store, tmp_path):
    _, kept = (signed_report(store, entry(tmp_path, patient)) for patient in ("0042", "0107"))
    Library(store.folder).erase("0042")
    with store.read() as db:
        assert (db.reports.all(), db.integrity.images()) == ([kept], {kept.parts[0].image})


@pytest.mark.parametrize("patient", [None, "0107"])
def test_an_unsigned_amendment_does_not_shield_a_visit_from_erasure(store, tmp_path, patient):
    visit = amending(store, signed_report(store, entry(tmp_path, name="First Name")))
    set_record(store.acting_as("Ben"), visit.id, visit.revision, Record(patient, "First Name"))
    Library(store.folder).erase("0042")
    with store.read() as db:
        assert (db.visits.all(), db.reports.all(), db.integrity.images()) == ([], [], set())


def test_a_text_that_no_longer_fits_the_amended_record_needs_confirmation(store, tmp_path):
    image = entry(tmp_path, age=81, sex=Sex.FEMALE)
    visit = amending(store, signed_report(store, image, text="An 81-year-old woman."))
    visit = set_record(
        store.acting_as("Ben"), visit.id, visit.revision, Record("7", age=30, sex=Sex.MALE)
    )
    visit = write(store, visit, reason="Wrong patient.")
    with pytest.raises(InvalidValueError) as refusal:
        sign(store.acting_as("Ben"), visit.id, visit.revision)
    assert str(refusal.value) == (
        "Confirm these before signing: Right eye: the text gives an age that the record does not. "
        "Right eye: the text gives a sex that the record does not."
    )


def test_doubts_about_the_patient_need_confirmation(store, tmp_path):
    first = entry(tmp_path, name="First Name")
    signed_report(store, first)
    for doubtful, message in (
        (replace(first, record=Record("0107", eye=Eye.RIGHT)), "under another patient"),
        (entry(tmp_path, name="Second Person"), "on record with the name First Name"),
    ):
        visit = write(store, queued_visit(store, doubtful), grade="mild")
        with pytest.raises(InvalidValueError, match=message):
            sign(store.acting_as("Ana"), visit.id, visit.revision)


def test_a_blank_clears_what_was_signed_but_not_what_the_archive_knew(store, tmp_path):
    image = entry(tmp_path)
    with store.write() as db:
        kept = store.images.put(image.file.read_bytes())
        db.cases.insert(kept, "old.png", Record("0042", age=70), grade="none", report="Old.")
    report = signed_report(store, image, text="")
    assert [(case.grade, case.report) for case in cases(store)] == [("mild", "Old.")]
    for text, expected in (("", "Old."), ("New.", "New."), ("", None)):
        visit = write(store, amending(store, report), grade="severe", text=text, reason="Again.")
        sign(store.acting_as("Ben"), visit.id, visit.revision)
        assert [(case.report, case.record.age) for case in cases(store)] == [(expected, 70)]


def test_a_report_names_no_model_that_refused_every_image(store, tmp_path):
    visit = queued_visit(store, entry(tmp_path))
    with store.write() as db:
        db.visits.set_reading(visit.images[0].id, Reading("", Status.OUT_OF_SCOPE, model=1))
    visit = write(store, visit, grade="mild")
    assert sign(store.acting_as("Ana"), visit.id, visit.revision, confirmed=True).model is None


def test_an_image_needs_its_eye_until_someone_says_that_these_are_not_eyes(tmp_path):
    store = Store.open_or_create(tmp_path / "unstated")
    visit = write(store, queued_visit(store, entry(tmp_path, eye=None)), text="Clear.")
    with pytest.raises(InvalidValueError, match="If these are not eyes"):
        sign(store.acting_as("Ana"), visit.id, visit.revision, confirmed=True)
    set_paired(store, False)
    visit = fresh(store, visit.id)
    assert sign(store.acting_as("Ana"), visit.id, visit.revision).parts[0].eye is None


def test_a_scale_for_eyes_cannot_be_unpaired(store):
    with pytest.raises(ConflictError, match="settles it"):
        set_paired(store, False)
