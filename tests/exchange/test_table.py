import csv
import datetime

from caselight.domain.reading import Reading, Status
from caselight.domain.record import Eye
from tests.exchange.clinic import (
    TODAY,
    eye,
    reassessed,
    screened,
    still,
    visit_of,
)


def rows_of(library):
    (file,) = library.export(library.folder.parent / "out", ["csv"]).files
    return list(csv.DictReader(file.read_text("utf-8-sig").splitlines()))


def test_each_site_of_the_latest_version_is_a_row(library):
    first = screened(library, right=eye(), left={"gradable": False})
    ticks = {"hard exudates": "present", "IRMA": "absent"}
    chosen = {"action": "refer", "within_days": 7, "reason": "Pregnant."}
    right = eye("moderate", "present", findings=ticks)
    second = reassessed(library.acting_as("=Ben"), first, sites={"right": right}, outcome=chosen)
    right, left = rows_of(library)
    assert right == {
        **dict.fromkeys(("issuer", "model_retinopathy", "model_maculopathy", "model"), ""),
        "patient": "5501",
        "visit": "1",
        "date": str(TODAY),
        "site": "right",
        "images": "1",
        "gradable": "yes",
        "final_retinopathy": "moderate",
        "final_maculopathy": "present",
        "findings": "hard exudates",
        "absent_findings": "IRMA",
        "outcome": "refer",
        "due": str(TODAY + datetime.timedelta(days=7)),
        "overridden": "yes",
        "signer": "'=Ben",
        "version": "2",
        "queued_at": first.queued_at,
        "first_signed_at": first.signed_at.isoformat(timespec="seconds"),
        "signed_at": second.signed_at.isoformat(timespec="seconds"),
    }
    assert (left["site"], left["gradable"], left["final_retinopathy"]) == ("left", "no", "")


def read_as(library, visit, grade, model):
    reading = Reading("", Status.READ, grade=grade, probabilities={grade: 1.0}, model=model)
    with library.opened() as store, store.write() as db:
        for image in db.visits.get(visit).images:
            db.visits.set_reading(image.id, reading)


def test_the_models_grade_is_that_of_the_first_signing(library, tmp_path):
    (number,) = library.queue(still(tmp_path, "R")).visits
    read_as(library, number, "mild", 1)
    revision = visit_of(library, number).revision
    visit = library.edit(number, revision, changes={"sites": {"right": eye("severe")}})
    first = library.sign(number, visit.revision, confirmed=True)
    read_as(library, number, "severe", 2)
    second = reassessed(library, first, images={0: {"eye": Eye.LEFT}})
    assert second.sites[0].model_grades == {"retinopathy": "severe"}
    (row,) = rows_of(library)
    wanted = "site", "model_retinopathy", "final_retinopathy", "model"
    assert [row[name] for name in wanted] == ["left", "mild", "severe", "1"]
