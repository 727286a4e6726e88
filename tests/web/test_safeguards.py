"""What the API does to keep patients apart, and the worklist in use."""

import io

import numpy as np
import pytest
from PIL import Image, ImageDraw

from tests.web.running import API, new_visits, upload
from tests.web.test_api import encoded, finish_job


def test_an_upload_with_a_slip_in_its_year_is_refused_and_kept(client, tmp_path):
    address = upload(client, {"a.png": new_visits(tmp_path / "new", patients=1)[0].read_bytes()})
    assert client.post(f"{address}/queue", json={"date": "0024-03-05"}).status_code == 422
    assert client.post(f"{address}/queue", json={"date": "2024-03-05"}).json()["images"] == 1


def test_a_mistake_in_the_clinic_s_settings_is_a_notice_on_the_worklist(client, library):
    (library / "clinic.toml").write_text("[pacs\n")
    worklist = client.post(f"{API}/worklist/search", json={}).json()
    assert "clinic.toml is not TOML" in worklist["delivery_problem"]


def test_looking_at_the_files_left_out_is_logged(client):
    client.get(f"{API}/left-out")
    latest = client.post(f"{API}/log/search", json={}).json()[0]
    assert (latest["action"], latest["subject"]) == ("saw", "the files left out")


@pytest.fixture
def added(client):
    """The result of adding a picture with a name in its corner, and a broken file."""
    picture = Image.new("RGB", (400, 300))
    ImageDraw.Draw(picture).ellipse((100, 20, 360, 280), fill=(190, 90, 40))
    ImageDraw.Draw(picture).text((4, 4), "A NAME", fill="white")
    files = {"named.png": encoded(np.asarray(picture), "PNG"), "broken.png": b"cut short"}
    started = client.post(f"{upload(client, files)}/add", json={})
    assert finish_job(client, started)["state"] == "done"
    return client.get(f"{API}/jobs/add/result").json()


def test_no_table_points_into_an_upload_that_is_gone(added, library):
    assert [item["source"] for item in added["left_out"]] == ["broken.png"]
    assert ("left_out_table" in added, list(library.rglob("*.csv"))) == (False, [])


@pytest.mark.usefixtures("added")
def test_a_similar_case_is_shown_without_its_burned_in_name(client):
    (case,) = client.post(f"{API}/cases/search", json={"text": "named.png"}).json()["cases"]

    def brightest_in_corner(kind, size):
        content = client.get(f"{API}/{kind}/{case['id']}/picture?size={size}").content
        return np.asarray(Image.open(io.BytesIO(content)))[:16, :40].max()

    for size in ("thumbnail", "screen", "full"):
        assert brightest_in_corner("cases", size) > 100
        assert brightest_in_corner("similar-cases", size) == 0
