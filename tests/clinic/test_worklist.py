import datetime
from dataclasses import replace

import pytest

from caselight.clinic.worklist.editing import dismiss, reopen
from caselight.clinic.worklist.queueing import queue
from caselight.clinic.worklist.regrouping import detach, join, set_record
from caselight.domain.errors import ConflictError, InvalidValueError
from caselight.domain.record import Eye, Record
from caselight.domain.visit import VisitState
from caselight.intake.entry import Entry, LeftOut
from tests.clinic.visits import (
    DAY,
    concluded,
    entry,
    fresh,
    queued_visit,
    signed_report,
    texts,
    write,
)


def all_visits(store):
    with store.read() as db:
        return db.visits.all()


def test_one_patient_and_day_make_one_visit_with_the_right_eye_first(store, tmp_path):
    queue(store, [entry(tmp_path, eye=Eye.LEFT)])
    queue(store, [entry(tmp_path, eye=Eye.RIGHT, age=61)])
    (visit,) = all_visits(store)
    assert [image.eye for image in visit.images] == [Eye.RIGHT, Eye.LEFT]
    assert visit.record == Record(patient="0042", date=DAY, age=61)
    assert all(store.images.path(image.image).is_file() for image in visit.images)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"patient": None}, {"patient": None}),
        ({"patient": "0042"}, {"patient": "42"}),
        ({"date": DAY}, {"date": DAY + datetime.timedelta(days=1)}),
        ({"date": DAY}, {"date": None}),
        ({"name": "Ana Ruiz"}, {"name": "Li Wei"}),
    ],
)
def test_images_are_never_grouped_by_guess(store, tmp_path, first, second):
    result = queue(store, [entry(tmp_path, **first), entry(tmp_path, **second)])
    assert len(result.visits) == 2


def test_undated_images_share_a_visit_only_if_they_came_together(store, tmp_path):
    queue(store, [entry(tmp_path, date=None), entry(tmp_path, date=None)])
    queue(store, [entry(tmp_path, date=None)])
    first, second = all_visits(store)
    assert (len(first.images), len(second.images)) == (2, 1)
    assert len(join(store.acting_as("Ana"), first.id, first.revision, second.id).images) == 3


def test_a_late_image_leaves_a_signed_visit_alone(store, tmp_path):
    report = signed_report(store, entry(tmp_path))
    assert queued_visit(store, entry(tmp_path, eye=Eye.LEFT)).id != report.visit


def test_every_item_is_queued_or_named(store, tmp_path):
    good = entry(tmp_path)
    broken = tmp_path / "broken.jpg"
    broken.write_bytes(b"\xff\xd8 not much of a picture")
    items = [good, good, Entry("broken.jpg", broken), LeftOut("row.jpg", "No such file.")]
    result = queue(store, items)
    assert (result.images, result.already) == (1, [good.source])
    assert [item.source for item in result.left_out] == ["broken.jpg", "row.jpg"]


def test_the_worst_grade_comes_first_and_the_unread_last(store, tmp_path):
    for patient, grade in [("a", "mild"), ("b", None), ("c", "proliferative"), ("d", "none")]:
        write(store, queued_visit(store, entry(tmp_path, patient)), grade=grade)
    assert [visit.record.patient for visit in all_visits(store)] == ["c", "a", "d", "b"]


def test_a_second_editor_gets_a_conflict(store, tmp_path):
    visit = queued_visit(store, entry(tmp_path))
    write(store, visit, by="Ana", text="Mine.")
    with pytest.raises(ConflictError, match="Ana changed"):
        write(store, visit, by="Ben", text="No, mine.")
    assert texts(store, visit) == ["Mine."]


def test_an_image_that_arrives_during_typing_is_no_conflict(store, tmp_path):
    visit = queued_visit(store, entry(tmp_path))
    queue(store, [entry(tmp_path, eye=Eye.LEFT)])
    assert texts(store, write(store, visit, text="Clear.")) == ["Clear.", ""]


def test_assigning_an_image_joins_it_to_the_visit_of_that_day(store, tmp_path):
    known = write(store, queued_visit(store, entry(tmp_path)), text="Kept.")
    alone = queued_visit(store, entry(tmp_path, patient=None, eye=Eye.LEFT, date=None))
    joined = set_record(store.acting_as("Ana"), alone.id, alone.revision, Record("0042", date=DAY))
    assert (joined.id, texts(store, joined)) == (known.id, ["Kept.", ""])
    assert len(all_visits(store)) == 1


def test_visits_of_two_patients_cannot_be_joined(store, tmp_path):
    one, other = (queued_visit(store, entry(tmp_path, patient)) for patient in "ab")
    with pytest.raises(InvalidValueError, match="one patient"):
        join(store.acting_as("Ana"), one.id, one.revision, other.id)


def test_a_detached_image_waits_unassigned(store, tmp_path):
    visit = queued_visit(store, entry(tmp_path), entry(tmp_path, eye=Eye.LEFT))
    detach(store.acting_as("Ana"), visit.id, visit.revision, visit.images[1].id)
    assert [(v.record.patient, len(v.images)) for v in all_visits(store)] == [
        ("0042", 1),
        (None, 1),
    ]


def test_a_dismissed_visit_comes_back_whole(store, tmp_path):
    visit = write(store, queued_visit(store, entry(tmp_path)), text="Kept.")
    gone = dismiss(store.acting_as("Ana"), visit.id, visit.revision)
    assert gone.state == VisitState.DISMISSED
    back = reopen(store.acting_as("Ana"), gone.id, gone.revision)
    assert back == replace(visit, revision=back.revision, edited_revision=back.revision)


@pytest.mark.parametrize("date", [DAY, None])
def test_images_that_come_again_with_their_patient_are_assigned(store, tmp_path, date):
    named = [entry(tmp_path, eye=eye, date=date) for eye in (Eye.RIGHT, Eye.LEFT)]
    queue(store, [replace(one, record=Record()) for one in named])
    write(store, fresh(store, 2), text="Typed before.")
    assert queue(store, named).visits == [1]
    (visit,) = all_visits(store)
    assert visit.record == Record("0042", date=date)
    assert [(part.site.eye, part.text) for part in concluded(store, visit).parts] == [
        (Eye.RIGHT, ""),
        (Eye.LEFT, "Typed before."),
    ]


def test_a_patient_never_gets_one_image_in_two_visits(store, tmp_path):
    named = entry(tmp_path, eye=Eye.LEFT)
    stray = queued_visit(store, replace(named, record=Record(eye=Eye.RIGHT)))
    first = queued_visit(store, named)
    with pytest.raises(InvalidValueError, match="already has this image"):
        set_record(store.acting_as("Ana"), stray.id, stray.revision, Record("0042"))
    first = dismiss(store.acting_as("Ana"), first.id, first.revision)
    set_record(store.acting_as("Ana"), stray.id, stray.revision, Record("0042"))
    with pytest.raises(ConflictError, match="same image"):
        reopen(store.acting_as("Ana"), first.id, first.revision)


@pytest.mark.parametrize("field", ["date", "birth_date"])
@pytest.mark.parametrize("year", [24, 9024])
def test_a_slip_in_a_year_is_refused(store, tmp_path, field, year):
    visit = queued_visit(store, entry(tmp_path))
    record = Record("0042", **{field: DAY.replace(year=year)})
    with pytest.raises(InvalidValueError, match="between 1880 and today"):
        set_record(store.acting_as("Ana"), visit.id, visit.revision, record)
