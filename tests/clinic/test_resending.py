"""A DICOM object that comes again, and what else the worklist must not drop in silence."""

import datetime
from dataclasses import replace
from unittest.mock import patch

import pytest

from caselight import Library
from caselight.clinic.worklist.queueing import queue
from caselight.store import visits as visits_table
from tests.clinic.visits import entry
from tests.exchange.clinic import new_library, signed, visit_of
from tests.images.pictures import dicom, dicom_bytes, picture

FIRST = {
    "SOPInstanceUID": "1.2.3.99",
    "PatientID": "5501",
    "PatientName": "Okafor^Ngozi",
    "StudyDate": "20240305",
    "ImageLaterality": "R",
}


@pytest.fixture
def library(tmp_path):
    return new_library(tmp_path / "library")


def an_object(library, seed=0, **changes):
    file = library.folder.parent / "object.dcm"
    dataset = dicom(picture(seed))
    dataset.update(FIRST | changes)
    file.write_bytes(dicom_bytes(dataset))
    return file


def placed(library):
    with library.opened() as store:
        visits = store.ask(lambda db: db.visits.all())
    return [visit.record_of(image) for visit in visits for image in visit.images]


def notices(library):
    with library.opened() as store:
        return [line.cause for line in store.ask(lambda db: db.left_out.lines())]


@pytest.mark.parametrize(
    ("header", "field", "value"),
    [
        ({"ImageLaterality": "L"}, "eye", "left"),
        ({"PatientID": "5502"}, "patient", "5502"),
        ({"PatientID": "0005501"}, "patient", "0005501"),
        ({"PatientName": "Berg^Ola"}, "name", "Berg, Ola"),
        ({"StudyDate": "20240306"}, "date", datetime.date(2024, 3, 6)),
    ],
)
def test_a_correction_is_applied_and_the_first_file_does_not_undo_it(library, header, field, value):
    library.queue(an_object(library))
    [before] = placed(library)
    assert library.queue(an_object(library, **header)).images == 1
    assert (placed(library), notices(library)) == ([replace(before, **{field: value})], [])

    for forwarded in ({}, {}, {"StationName": "PACS"}):
        assert library.queue(an_object(library, **forwarded)).left_out == []
    [notice] = notices(library)
    assert placed(library) == [replace(before, **{field: value})]
    assert "may be an old one" in notice


def test_a_second_correction_of_something_else_is_applied_too(library):
    for header in ({}, {"ImageLaterality": "L"}, {"ImageLaterality": "L", "PatientID": "7"}):
        library.queue(an_object(library, **header))
    assert [(each.patient, each.eye) for each in placed(library)] == [("7", "left")]


def test_a_detail_that_is_added_completes_the_visit_and_stays(library):
    for header in ({}, {"IssuerOfPatientID": "B", "PatientBirthDate": "19510203"}, {}):
        library.queue(an_object(library, **header))
    record = visit_of(library, 1).record
    assert (record.issuer, record.age, len(placed(library)), notices(library)) == ("B", 73, 1, [])


@pytest.mark.parametrize("header", [{"IssuerOfPatientID": "B"}, {"StudyDate": "20240306"}])
def test_news_for_a_signed_report_is_listed(library, header):
    report = signed(library, an_object(library))
    library.queue(an_object(library, **header))
    assert (visit_of(library, 1).record, len(notices(library))) == (report.record, 1)


def test_the_very_same_file_does_not_go_back_to_the_patient_it_was_taken_from(library):
    library.queue(an_object(library))
    visit = visit_of(library, 1)
    library.set_record(1, visit.revision, replace(visit.record, patient="7", name=None))
    assert len(library.queue(an_object(library)).already) == 1
    assert len(library.queue(an_object(library, IssuerOfPatientID="B")).left_out) == 1
    assert [(each.patient, each.issuer) for each in placed(library)] == [("7", None)]


def test_a_new_date_keeps_the_eye_that_the_doctor_set(library):
    library.queue(an_object(library))
    library.edit(1, visit_of(library, 1).revision, {1: {"eye": "left"}})
    library.queue(an_object(library, StudyDate="20240306"))
    assert [(each.date.day, each.eye) for each in placed(library)] == [(6, "left")]


@pytest.mark.parametrize("changes", [{"eye": "left"}, {"issuer": "B"}, {"date": datetime.date.min}])
def test_any_other_file_that_comes_again_with_another_record_is_listed(library, tmp_path, changes):
    first = entry(tmp_path, issuer="A")
    with library.opened() as store:
        again = queue(
            store, [first, first, replace(first, record=replace(first.record, **changes))]
        )
    assert (len(again.already), len(again.notes), len(notices(library))) == (2, 1, 1)
    assert placed(library) == [first.record]


def test_two_names_that_differ_by_an_e_share_no_visit(library):
    for seed, name in enumerate(("Xu^Yu", "Xue^Yue")):
        library.queue(an_object(library, seed, PatientName=name, SOPInstanceUID=f"1.2.{seed}"))
    assert [visit_of(library, number).record.name for number in (1, 2)] == ["Xu, Yu", "Xue, Yue"]


def test_a_procedure_is_assessed_once_a_batch_and_an_unknown_organ_is_named(tmp_path):
    library = Library(tmp_path / "library")
    with library.opened(create=True):
        library.set_up("los-angeles", paired=False)
    stills = [entry(tmp_path, eye=None) for _ in range(32)]
    stills[3] = replace(stills[3], organ="Antrum", keywords=("gastritis",))
    stills[4] = replace(stills[4], organ="jejunum")
    with (
        library.opened() as store,
        patch.object(visits_table, "conclude", wraps=visits_table.conclude) as conclude,
    ):
        [note] = queue(store, stills).notes
    visit = visit_of(library, 1)
    assert (len(visit.images), conclude.call_count) == (32, 2)
    assert (visit.images[3].organ, visit.decisions.notes[0].images) == ("stomach", (4,))
    assert "'jejunum': 1" in note
