"""The work for a visit is counted, never timed."""

from dataclasses import replace

import sqlalchemy as sa

from caselight.domain.record import Record
from caselight.server.visit_view import view_visit
from tests.clinic.visits import entry, eye_library, queued_visit, write


def queries_in(work, *arguments):
    asked = []

    def note(*_):
        asked.append(1)

    sa.event.listen(sa.Engine, "before_cursor_execute", note)
    try:
        work(*arguments)
    finally:
        sa.event.remove(sa.Engine, "before_cursor_execute", note)
    return len(asked)


def test_many_images_take_no_more_queries_and_each_misfiled_one_is_named(tmp_path):
    store = eye_library(tmp_path / "library")
    images = [entry(tmp_path, "many") for _ in range(30)]
    small, large = queued_visit(store, entry(tmp_path, "few")), queued_visit(store, *images)
    assert queries_in(view_visit, store, large.id) == queries_in(view_visit, store, small.id)

    queued_visit(store, replace(images[4], record=Record("in a visit")))
    with store.write() as db:
        for image, patient in ((7, "in a case"), (9, "many"), (11, None)):
            db.cases.insert(large.images[image].image, "old.png", Record(patient))
    view = view_visit(store, write(store, large, grade="mild").id)
    labels = [image.label for image in view.images if image.under_another_patient]
    assert labels == ["Right eye, image 5", "Right eye, image 8"]
    assert [doubt.split(":")[0] for doubt in view.confirmations[:2]] == labels
