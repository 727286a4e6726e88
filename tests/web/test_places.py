"""Spots and marked regions, in the web API and in Chromium. The pictures are synthetic."""

import io
import shutil
from pathlib import Path

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.spotted_cases import eye_rows, spotted, trained
from tests.web.doctor import assert_accessible, press
from tests.web.running import API, READER, with_accounts

MACULA = {"left": 0.4, "top": 0.4, "right": 0.6, "bottom": 0.6}


@pytest.fixture(scope="module")
def queued(tmp_path_factory):
    """One visit, of a patient who has cases too. Only its image has a black border."""
    rows = eye_rows(folder := tmp_path_factory.mktemp("places"), 24)
    for row in rows:
        row["keywords"] = "drusen" if row["maculopathy"] == "present" else "normal macula"
    library = trained(folder, rows, "diabetic-eye")
    file = Path(spotted(folder, "new", 99, lesion=2, macula=1, left=1))
    framed = Image.new("RGB", (480, 320))
    framed.paste(Image.open(file).resize((320, 320)), (80, 0))
    framed.save(file)
    library.queue(file, patient="p0")
    with library.opened() as store:
        with_accounts(store)
    return library.folder, {n for n, row in enumerate(rows, 1) if row["maculopathy"] == "present"}


@pytest.fixture
def library(queued, tmp_path):
    return shutil.copytree(queued[0], tmp_path / "eyes")


def test_the_api_gives_spots_rings_and_other_patients_regions(client, queued):
    def get(route, **query):
        return client.get(f"{API}/images/1/{route}", params=query)

    [spot] = get("spots", finding="drusen").json()["spots"]
    assert (spot["x"], spot["y"]) == pytest.approx((0.5, 0.5), abs=0.05)
    rings = Image.open(io.BytesIO(get("heat-map", finding="drusen").content))
    left, top, right, bottom = rings.getbbox()
    assert (left + right) / 2 / rings.width == pytest.approx(spot["x"], abs=0.01)
    assert rings.getpixel(((left + right) // 2, (top + bottom) // 2))[3] == 0
    assert get("spots", grade="none").json()["spots"] == []

    cases = [each["case"] for each in get("similar-regions", **MACULA).json()["matches"]]
    assert len(cases) == 5
    assert not {1, 2} & set(cases)
    log = client.post(f"{API}/log/search", json={}).text
    assert f"cases {', '.join(map(str, cases))}" in log
    refusals = get("spots", finding="x"), get("similar-regions", **MACULA | {"top": "nan"})
    assert [each.status_code for each in refusals] == [422, 422]


def centre_of(node):
    box = node.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_a_doctor_sees_the_spots_and_finds_a_regions_like(server, new_page):
    page = new_page(server, READER)
    page.goto("/libraries/eyes/visits/1")
    expect(page.locator("#nearest .thumb").first).to_be_visible()
    pane, region = page.locator(".pane.active"), page.locator(".pane.active .region")
    press(page, "h")
    expect(pane).to_contain_text("spots for “moderate”")
    lesion = centre_of(pane.locator(".ring").first)
    press(page, "Shift+H Shift+H")
    expect(pane).to_contain_text("spots for “drusen”")
    assert centre_of(pane.locator(".ring").first)[1] > lesion[1] + 50

    press(page, "r")
    before = region.bounding_box()
    press(page, "ArrowUp Shift+ArrowRight")
    after = region.bounding_box()
    assert after["y"] < before["y"]
    assert after["width"] > before["width"]
    assert_accessible(page)
    press(page, "Enter")
    expect(page.locator("#nearest .region")).to_have_count(5)
    press(page, "c")
    expect(page.locator(".pane.foreign .region")).to_be_visible()
    press(page, "Escape Escape")
    expect(page.locator("#nearest-title")).to_contain_text("Nearest")
    expect(region).to_have_count(0)

    press(page, "Shift+H + r")
    expect(pane).to_contain_text("spots for “moderate”")
    x, y = centre_of(pane.locator(".ring").first)
    page.mouse.move(x + 30, y + 30)
    page.mouse.down()
    page.mouse.move(x - 30, y - 30)
    with page.expect_response("**/similar-regions?*") as asked:
        page.mouse.up()
    assert centre_of(region) == pytest.approx((x, y), abs=2)
    left, top, right, bottom = (
        float(e.split("=")[1]) for e in asked.value.url.split("?")[1].split("&")
    )
    assert ((left + right) / 2, (top + bottom) / 2) == pytest.approx((0.5, 0.25), abs=0.06)
    expect(page.locator("#nearest-title")).to_contain_text("Like the marked region")
