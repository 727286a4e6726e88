import io
import json
import time

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

from caselight.server import uploads
from tests.web.running import API, PASSWORD, READER, new_visits, upload


@pytest.fixture
def visit(client, tmp_path):
    """The first of three queued visits, read by the model."""
    files = {file.name: file.read_bytes() for file in new_visits(tmp_path / "new", patients=3)}
    queued = client.post(f"{upload(client, files)}/queue", json={}).json()
    assert (queued["images"], len(queued["visits"])) == (6, 3)
    views = [client.post(f"{API}/visits/{one}/reading").json() for one in queued["visits"]]
    return views[0]


def edit(client, visit, **changes):
    body = {"revision": visit["revision"], "images": {visit["images"][0]["id"]: changes}}
    assert client.patch(f"{API}/visits/{visit['id']}", json=body).status_code == 200
    return client.post(f"{API}/visits/{visit['id']}/reading").json()


def sign(client, visit):
    body = {"revision": visit["revision"], "confirmed": True}
    answer = client.post(f"{API}/visits/{visit['id']}/sign", json=body)
    assert answer.status_code == 201, answer.text
    return answer.json()


def finish_job(client, started):
    assert started.status_code == 202, started.text
    while (job := client.get(f"{API}/job").json())["state"] == "running":
        time.sleep(0.1)
    return job


def encoded(pixels, form):
    content = io.BytesIO()
    Image.fromarray(pixels).save(content, form)
    return content.getvalue()


def test_the_worklist_is_most_urgent_first_and_can_be_searched(client, visit):
    def grades(**search):
        found = client.post(f"{API}/worklist/search", json=search).json()["visits"]
        return [line["images"][0]["grade"] for line in found]

    assert grades() == ["severe", "moderate", "mild"]
    assert grades(patient="p102", date_to="2024-03-05") == ["mild"]
    assert grades(patient="%") == grades(date_from="2024-03-06") == grades(state="signed") == []


def test_two_readers_are_not_handed_the_same_visit(client, visit):
    first = client.post(f"{API}/worklist/next", json={}).json()
    client.post("/api/sign-in", json={"name": READER, "password": PASSWORD})
    assert client.post(f"{API}/worklist/next", json={}).json()["id"] != first["id"]


def test_the_draft_follows_the_doctor_s_grade_but_never_replaces_their_words(client, visit):
    visit = edit(client, visit, grade="severe")
    assert "severe cataract" in visit["images"][0]["text"].lower()
    visit = edit(client, edit(client, visit, text="My own words."), grade="mild")
    image = visit["images"][0]
    assert (image["text"], image["grade"]) == ("My own words.", "mild")
    assert "mild cataract" in image["reading"]["draft"].lower()
    assert edit(client, visit, text=None)["images"][0]["text"] == image["reading"]["draft"]


def test_a_grade_in_the_keywords_is_the_doctor_s_grade(client, visit):
    image = edit(client, visit, keywords=["severe cataract"])["images"][0]
    assert (image["grade"], image["reading"]["grade"]) == ("severe", "moderate")


def test_a_withheld_grade_is_not_stated_by_the_draft(client, visit):
    image = edit(client, visit, grade=None)["images"][0]
    assert (image["grade"], image["text"]) == (None, "")


def test_text_against_the_grade_or_the_eye_needs_confirmation(client, visit):
    visit = edit(client, visit, text="Severe cataract in the left eye.")
    assert visit["confirmations"][:2] == [
        "Right eye: the text names the other eye.",
        "Right eye: the text does not agree with the grade, which is moderate.",
    ]


def test_an_id_that_is_on_record_under_another_name_is_pointed_out(client, visit):
    def name(visit_id, name):
        revision = client.get(f"{API}/visits/{visit_id}").json()["revision"]
        body = {"revision": revision, "patient": " 0042 ", "name": name}
        return client.put(f"{API}/visits/{visit_id}/record", json=body).json()["mismatch"]

    assert [name(1, "Rosa Marchetti"), name(2, "MARCHETTI, Rosa")] == [None, None]
    assert "the name Rosa Marchetti" in name(2, "Li Wei")


def test_a_signed_case_is_a_nearest_case_at_once_and_changes_no_grade(client, visit, tmp_path):
    sign(client, edit(client, visit, grade="severe"))
    pixels = np.asarray(Image.open(tmp_path / "new" / "100-right.png"))
    address = upload(client, {"twin.png": encoded(pixels // 2 * 2, "PNG")})
    (twin,) = client.post(f"{address}/queue", json={"patient": "other"}).json()["visits"]
    (image,) = client.post(f"{API}/visits/{twin}/reading").json()["images"]
    nearest = client.get(f"{API}/images/{image['id']}/nearest").json()[0]
    assert (nearest["signed"], nearest["grade"], image["grade"]) == (True, "severe", "moderate")
    assert (
        client.put(f"{API}/cases/{nearest['case']}/grade", json={"grade": "mild"}).status_code
        == 409
    )
    (counts,) = client.get(f"{API}/agreement").json()
    assert (counts["grades"], counts["grades_changed"], counts["drafts_changed"]) == (2, 1, 0)


def test_a_refused_image_can_still_be_graded_and_signed(client):
    address = upload(client, {"blank.png": encoded(np.zeros((128, 128, 3), np.uint8), "PNG")})
    (queued,) = client.post(f"{address}/queue", json={"patient": "0042"}).json()["visits"]
    visit = client.post(f"{API}/visits/{queued}/reading").json()
    (image,) = visit["images"]
    assert (image["grade"], image["text"]) == (None, "The images do not allow a grade.")
    assert image["reading"]["status"] in ("ungradable", "out_of_scope")
    (part,) = sign(client, edit(client, visit, grade="severe", eye="left"))["parts"]
    assert (part["grade"], part["eye"]) == ("severe", "left")


def test_the_full_picture_has_every_pixel_of_a_tiff(client):
    pixels = np.random.default_rng(0).integers(0, 255, (1400, 1500, 3), np.uint8)
    client.post(f"{upload(client, {'scan.tif': encoded(pixels, 'TIFF')})}/queue", json={})
    shown = Image.open(io.BytesIO(client.get(f"{API}/images/1/picture").content))
    assert np.array_equal(shown, pixels)


def test_a_signed_report_downloads_and_the_log_names_no_patient(client, visit):
    report = sign(client, edit(client, visit, text="A private remark."))
    assert client.get(f"{API}/reports/{report['uid']}/pdf").content.startswith(b"%PDF")
    assert client.get(f"{API}/reports/{visit['id'] + 1}/pdf").status_code == 404
    entries = client.post(f"{API}/log/search", json={"subject": f"visit {visit['id']}"}).json()
    actions = [entry["action"] for entry in reversed(entries)]
    assert actions == ["queued", "saw", "edited", "signed", "exported as pdf"]
    whole = json.dumps(client.post(f"{API}/log/search", json={}).json())
    assert not any(detail in whole for detail in ("p100", "private", ".png"))


def test_an_uploaded_table_cannot_name_a_file_on_the_server(client, tmp_path):
    outside = new_visits(tmp_path / "outside", patients=1)[0]
    names = (outside, f"../../../../../outside/{outside.name}", tmp_path / "absent.png")
    table = "image,patient\n" + "".join(f"{name},1\n" for name in names)
    queued = client.post(f"{upload(client, {'t.csv': table.encode()})}/queue", json={}).json()
    assert (queued["images"], len(queued["left_out"])) == (0, 3)
    assert len(client.get(f"{API}/left-out").json()) == 3


def test_a_file_s_name_cannot_leave_its_upload(client):
    address = upload(client, {})
    for name in ("../up.png", "/root.png", "a/../../up.png", "..\\up.png", "%00", "."):
        answer = client.put(f"{address}/files", content=b"x", headers={"X-File-Name": name})
        assert answer.status_code == 422, name


def test_an_upload_past_a_limit_is_refused(client, monkeypatch):
    address = upload(client, {"first": b"x"})
    for limit in ("MOST_FILES", "MOST_BYTES", "MOST_FILE_BYTES"):
        with monkeypatch.context() as patch:
            patch.setattr(uploads, limit, 1)
            answer = client.put(f"{address}/files", content=b"xx", headers={"X-File-Name": "next"})
        assert (answer.status_code, uploads.LIMITS in answer.json()["detail"]) == (422, True), limit


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(text=st.text())
def test_any_text_comes_back_as_it_was_typed(client, visit, text):
    latest = client.get(f"{API}/visits/{visit['id']}").json()
    assert edit(client, latest, text=text)["images"][0]["text"] == text


def test_a_new_model_waits_for_the_switch_and_then_reads_the_untouched_visits(client, visit):
    edit(client, visit, text="Begun.")
    started = client.post(f"{API}/jobs/train", json={"grader": "fisher", "features": "pixels"})
    assert client.post(f"{API}/jobs/audit").status_code == 409
    assert finish_job(client, started)["state"] == "done"
    assert [model["current"] for model in client.get(f"{API}/models").json()] == [True, False]
    client.put(f"{API}/models/current", json={"number": 2})
    client.get(f"{API}/cases/map")
    views = [client.post(f"{API}/visits/{one}/reading").json() for one in (1, 2)]
    assert [view["images"][0]["reading"]["model"] for view in views] == [1, 2]


def test_a_job_that_fails_says_why_and_one_that_is_cancelled_leaves_nothing(client):
    job = finish_job(client, client.post(f"{API}/jobs/train", json={"grader": "oracle"}))
    assert (job["state"], "no grader 'oracle'" in job["error"]) == ("failed", True)
    client.post(f"{API}/jobs/train", json={"features": "pixels"})
    client.delete(f"{API}/job")
    assert client.get(f"{API}/job").json()["state"] == "cancelled"
    assert len(client.get(f"{API}/models").json()) == 1


def test_a_damaged_model_is_named_and_the_doctors_work_on(client, library, tmp_path):
    room = client.app.state.rooms["eyes"]
    with room.store.write() as db:
        files = room.store.model_files
        number = files.save(db.models, files.load(db.models.get(1)), {})
        next(files.folder.rglob("*.json")).write_text("{}")
        db.settings.set("model", number)  # a switch would refuse it: the damage came later
    image = new_visits(tmp_path / "new", patients=1)[0]
    client.post(f"{upload(client, {'a.png': image.read_bytes()})}/queue", json={"patient": "7"})
    assert "damaged" in client.post(f"{API}/visits/1/reading").json()["detail"]
    body = {"revision": 0, "images": {1: {"eye": "left", "grade": "mild"}}}
    assert sign(client, client.patch(f"{API}/visits/1", json=body).json())["model"] is None


def test_a_settled_finding_leaves_the_audit_s_list(client):
    client.put(f"{API}/cases/1/grade", json={"grade": "severe"})
    assert finish_job(client, client.post(f"{API}/jobs/audit"))["state"] == "done"

    def doubted():
        found = client.get(f"{API}/findings").json()["first"]
        return [(f["cases"][0]["id"], f["suggested_grade"]) for f in found if f["suggested_grade"]]

    assert doubted() == [(1, "mild")]
    client.put(f"{API}/cases/1/grade", json={"grade": "mild"})
    assert doubted() == []


def test_cases_are_filtered_retired_and_restored(client):
    def total(**search):
        return client.post(f"{API}/cases/search", json=search).json()["total"]

    assert (total(), total(grade="mild"), total(text="view is hazy"), total(ids=[1, 2])) == (
        36,
        12,
        12,
        2,
    )
    client.post(f"{API}/cases/1/retire")
    assert (total(), total(retired=True), len(client.get(f"{API}/cases/map").json()["x"])) == (
        35,
        1,
        35,
    )
    history = client.post(f"{API}/cases/1/restore").json()["history"]
    assert [step["new"] for step in history] == ["by hand", None]
    assert "mild cataract" in client.get(f"{API}/keywords").json()
    seen = client.post(f"{API}/log/search", json={"subject": "case 36"}).json()
    assert {(entry["action"], entry["subject"][-4:]) for entry in seen} == {("saw", ", 36")}


def test_only_a_recorded_join_leads_from_one_visit_to_another(client, visit):
    first = f"{API}/visits/{visit['id']}"
    taken = {"revision": visit["revision"], "image": visit["images"][0]["id"]}
    assert client.post(f"{first}/detach", json=taken).status_code == 200
    stray = client.get(f"{API}/images/{taken['image']}/visit").json()
    assert client.get(f"{first}/joined").json()["id"] == visit["id"] != stray["id"]
    record = {name: visit["record"][name] for name in ("patient", "date")}
    client.put(f"{API}/visits/{stray['id']}/record", json=record | {"revision": stray["revision"]})
    assert client.get(f"{API}/visits/{stray['id']}/joined").json()["id"] == visit["id"]
    assert client.get(f"{API}/visits/999/joined").status_code == 404
