"""What must never reach a report, through the web API."""

import datetime
from contextlib import contextmanager
from pathlib import Path

import pytest

from caselight import Library
from tests.coloured_cases import ON_PIXELS, coloured_rows, write_table
from tests.images.pictures import dicom, dicom_bytes, picture, saved
from tests.web.running import ADMINISTRATOR, API, PASSWORD, READER, open_client, upload


def send(client, files, **record):
    return client.post(f"{upload(client, files)}/queue", json=record).json()


def read(client, visit):
    return client.post(f"{API}/visits/{visit}/reading").json()


def edit(client, visit, reason=None, **changes):
    images = {visit["images"][0]["id"]: changes}
    body = {"revision": visit["revision"], "images": images, "reason": reason}
    assert client.patch(f"{API}/visits/{visit['id']}", json=body).status_code == 200
    return read(client, visit["id"])


def act(client, visit, action, method="POST", **body):
    address = f"{API}/visits/{visit['id']}/{action}"
    answer = client.request(method, address, json={"revision": visit["revision"], **body})
    assert answer.is_success, answer.text
    return answer.json()


@contextmanager
def administering(folder):
    with open_client(folder) as client:
        secret = client.app.state.accounts.invite_administrator()
        first = {"name": ADMINISTRATOR, "password": PASSWORD, "secret": secret}
        client.post("/api/first-account", json=first)
        yield client


def worklist(client):
    return client.post(f"{API}/worklist/search", json={"state": "all"}).json()["visits"]


@pytest.fixture
def mild_eye(client, tmp_path):
    file = Path(coloured_rows(tmp_path / "new", 1, first=300)[0]["image"])
    (visit,) = send(client, {"a.png": file.read_bytes()}, patient="0042")["visits"]
    return edit(client, read(client, visit), eye="left")


@pytest.mark.parametrize(
    "keyword", ["family history of severe cataract", "rule out severe cataract", "severe cataract"]
)
def test_no_keyword_changes_the_grade_that_the_doctor_chose(client, mild_eye, keyword):
    visit = edit(client, edit(client, mild_eye, grade="normal"), keywords=[keyword])
    is_asked = any("a keyword says severe" in doubt for doubt in visit["confirmations"])
    assert is_asked == (keyword == "severe cataract")
    [part] = act(client, visit, "sign", confirmed=True)["parts"]
    assert (part["grade"], "Severe cataract" in part["text"]) == ("normal", False)
    assert is_asked or keyword in part["text"].lower()


def test_a_keyword_s_grade_comes_and_goes_with_it_and_a_doubt_sets_none(client, mild_eye):
    visit, grades = mild_eye, []
    for keywords in (["severe cataract"], ["moderate cataract"], [], ["rule out severe cataract"]):
        visit = edit(client, visit, keywords=keywords)
        grades.append(visit["images"][0]["grade"])
    assert grades == ["severe", "moderate", "mild", "mild"]
    assert "mild cataract" in visit["images"][0]["text"].lower()


def test_a_case_retired_by_hand_neither_calibrates_nor_scores(client, library):
    for case in range(1, 37, 6):
        client.put(f"{API}/cases/{case}/grade", json={"grade": "severe"})
        client.post(f"{API}/cases/{case}/retire")
    opened = Library(library)
    checked = opened.train(**ON_PIXELS).summary["grading"]["validation"]
    assert (checked["cases"], checked["score"]) == (30, 1.0)
    assert opened.prune(0.5).curve[-1]["score"] == 1.0
    assert opened.evaluate().to_json()["grading"]["cases"] == 30


def test_a_long_history_shows_its_latest_visits_and_counts_the_rest(client, library, tmp_path):
    days = [datetime.date(2020, 1, 1) + datetime.timedelta(30 * month) for month in range(45)]
    rows = [{"image": f"{day}.png", "patient": "0042", "date": day} for day in days]
    for seed, row in enumerate(rows):
        picture(seed).save(tmp_path / row["image"])
    Library(library).add(write_table(tmp_path / "history.csv", rows))
    visit = read(client, *send(client, {"a.png": saved(picture(99))}, patient="0042")["visits"])
    assert [each["date"] for each in visit["earlier"]] == [str(day) for day in days[:4:-1]]
    assert visit["earlier_omitted"] == 5


def test_a_history_is_of_one_person_under_any_of_her_ids(client, library, tmp_path):
    people = [("0042", "Ruiz^Ana"), ("42", "Ruiz^Ana"), ("0042", "Li^Wei"), ("0042", "Ruiz^Ana")]
    files = [tmp_path / f"{seed}.dcm" for seed in range(4)]
    for seed, (patient, name) in enumerate(people):
        known = {"PatientID": patient, "PatientName": name, "PatientBirthDate": "19500203"}
        files[seed].write_bytes(dicom_bytes(dicom(picture(seed), **known)))
    Library(library).add(*files[:3])
    visit = read(client, *send(client, {"new.dcm": files[3].read_bytes()})["visits"])
    assert [image["id"] for each in visit["earlier"] for image in each["images"]] == [37, 38]
    bare = read(client, *send(client, {"a.png": saved(picture(9))}, patient="0042")["visits"])
    assert (bare["earlier"], "more than one person" in bare["mismatch"]) == ([], True)


@pytest.mark.parametrize("grades", ["no,yes", "absent,present", "negative,positive", "no DR,DR"])
def test_the_diseased_come_first_on_a_scale_of_two(tmp_path, grades):
    healthy, diseased = grades.split(",")
    rows = [{"image": f"{n}.png", "grade": grade} for n, grade in enumerate((healthy, diseased))]
    for seed, row in enumerate(rows):
        picture(seed).save(tmp_path / row["image"])
    Library(folder := tmp_path / "other" / "eyes").add(write_table(tmp_path / "t.csv", rows))
    with administering(folder) as other:
        for seed, grade in enumerate((healthy, diseased, healthy)):
            (visit,) = send(other, {"a.png": saved(picture(seed + 5))})["visits"]
            edit(other, read(other, visit), grade=grade)
        found = other.post(f"{API}/worklist/search", json={}).json()["visits"]
        assert [visit["images"][0]["grade"] for visit in found] == [diseased, healthy, healthy]

        other.put(f"{API}/setup/paired", json={"paired": False})
        Library(folder).add(write_table(tmp_path / "eye.csv", [rows[0] | {"eye": "left"}]))
        assert other.get(API).json()["paired"] is False


def test_a_new_order_takes_the_old_model_s_readings_off_the_worklist(tmp_path):
    rows = coloured_rows(tmp_path / "images", 12)
    library, table = Library(tmp_path / "other" / "eyes"), write_table(tmp_path / "t.csv", rows)
    library.add(table, scale="severe,moderate,mild")
    library.train(**ON_PIXELS)
    library.read(coloured_rows(tmp_path / "new", 1, first=300)[0]["image"], queue=True)
    with administering(library.folder) as other:
        assert read(other, 1)["images"][0]["reading"]["or_worse"]["severe"] == pytest.approx(1)
        library.add(table, scale="mild,moderate,severe")
        assert read(other, 1)["images"][0]["reading"] is None


def an_object(seed=0, **attributes):
    dataset = dicom(picture(seed), PatientID="0042", StudyDate="20240305", ImageLaterality="R")
    dataset.update({"SOPInstanceUID": "1.2.3.99", **attributes})
    return {"object.dcm": dicom_bytes(dataset)}


def placed(client):
    return [(v["record"]["patient"], [i["eye"] for i in v["images"]]) for v in worklist(client)]


@pytest.mark.parametrize(
    ("again", "expected"),
    [
        ({"StationName": "OTHER"}, [("0042", ["right"])]),
        ({"StudyDate": "20240306"}, [("0042", ["right"])]),
        ({"ImageLaterality": "L"}, [("0042", ["left"])]),
        ({"PatientID": "0107"}, [("0107", ["right"])]),
        ({"seed": 1, "ImageLaterality": "L"}, [("0042", ["right", "left"])]),
    ],
)
def test_an_object_that_is_sent_again_is_one_image(client, library, again, expected):
    for files in (an_object(), an_object(**again), an_object(**again)):
        assert send(client, files)["left_out"] == []
    assert placed(client) == expected
    assert len(list(library.glob("images/*/*"))) == 36 + len(expected[0][1])


def test_a_repeat_undoes_no_doctor_s_correction_and_a_signed_report_is_not_touched(client):
    visit = read(client, *send(client, an_object())["visits"])
    visit = edit(client, visit, eye="left", grade="mild")
    send(client, an_object(StationName="OTHER"))
    act(client, read(client, visit["id"]), "sign", confirmed=True)
    [notice] = send(client, an_object(PatientID="0107"))["left_out"]
    assert (placed(client), "amend it" in notice["cause"]) == ([("0042", ["left"])], True)


def test_an_object_that_is_added_again_is_one_case(library, tmp_path):
    for side in "RL":
        (tmp_path / "a.dcm").write_bytes(an_object(ImageLaterality=side)["object.dcm"])
        result = Library(library).add(tmp_path / "a.dcm")
    assert (result.added, [(d.column, d.new) for d in result.differences]) == (0, [("eye", "left")])


def test_erasure_spares_others_and_takes_the_name_out_of_a_reason(client, library, tmp_path):
    hers = an_object(PatientID="MRN-4711", PatientName="Quistgaard^Zelda")
    visit = edit(client, read(client, *send(client, hers)["visits"]), grade="mild")
    act(client, visit, "sign", confirmed=True)
    visit = act(client, read(client, visit["id"]), "amend")
    visit = act(client, visit, "record", "PUT", patient="0107")
    visit = edit(client, visit, reason="Filed under Mrs Quistgaard (MRN-4711) by mistake.")
    act(client, visit, "sign", confirmed=True)
    for patient in ("MRN-4711", "0200"):
        send(client, {f"broken {patient}.jpg": b"\xff\xd8 cut"}, patient=patient)
    (tmp_path / "t.csv").write_text("image,patient\ngone.png,MRN-4711\nlost.png,0200")
    table = Library(library).add(tmp_path / "t.csv").left_out_table
    waiting = upload(client, {"other.png": saved(picture(5)), **an_object(6, PatientID="MRN-4711")})

    Library(library).erase("MRN-4711")

    [report] = read(client, visit["id"])["reports"]
    assert report["reason"] == "Filed under Mrs [erased] ([erased]) by mistake."
    assert [line["source"] for line in client.get(f"{API}/left-out").json()] == ["broken 0200.jpg"]
    assert ("lost.png" in table.read_text(), "gone.png" in table.read_text()) == (True, False)
    assert client.post(f"{waiting}/queue", json={}).json()["images"] == 1
    files = [f for f in library.rglob("*") if f.is_file() and "images" not in f.parts]
    assert [f for f in files if any(s in f.read_bytes() for s in (b"MRN-4711", b"Quistg"))] == []


def test_the_command_line_and_python_are_logged(client, library, cli):
    cli("prune", library, "--keep", "0.5", "--apply")
    cli("prune", library, "--undo")
    Library(library).train(**ON_PIXELS)
    entries = client.post(f"{API}/log/search", json={}).json()[2::-1]
    assert [(entry["by"].partition(" ")[2], entry["action"]) for entry in entries] == [
        ("(command line)", "pruned 18 cases"),
        ("(command line)", "restored 18 pruned cases"),
        ("(Python)", "trained and switched to"),
    ]


def test_a_change_of_role_leaves_a_disabled_account_disabled(client):
    [reader] = [each["id"] for each in client.get("/api/accounts").json() if each["name"] == READER]
    for change in ({"disabled": True}, {"role": "administrator"}):
        account = client.put(f"/api/accounts/{reader}/access", json=change).json()
    assert (account["role"], account["disabled"]) == ("administrator", True)
