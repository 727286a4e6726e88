"""A starter is made in one library's pages, and begins another in its own."""

from playwright.sync_api import expect

from caselight import Library
from tests.coloured_cases import write_table
from tests.spotted_cases import eye_rows, trained
from tests.web.running import ADMINISTRATOR, API, PASSWORD, READER, Server, with_accounts


def test_only_an_administrator_makes_or_takes_a_starter(client):
    assert client.get(f"{API}/starter.safetensors").status_code == 404
    assert client.post(f"{API}/jobs/train", json={"starter": "../../weights"}).status_code == 404
    client.post("/api/sign-in", json={"name": READER, "password": PASSWORD})
    assert client.post(f"{API}/jobs/export", json={}).status_code == 403
    assert client.get(f"{API}/starter.safetensors").status_code == 403
    assert client.delete(f"{API}/starter").status_code == 403


def test_a_starter_is_made_and_begun_with(new_page, tmp_path):
    rows = eye_rows(tmp_path, 31)
    rows[0] |= {"retinopathy": "", "maculopathy": ""}
    source, begun = trained(tmp_path, rows, "diabetic-eye"), Library(tmp_path / "eyes")
    for library in (source, begun):
        with library.opened(create=True) as store:
            with_accounts(store)
    with Server(source.folder) as server:
        page = new_page(server, ADMINISTRATOR)
        page.goto("/libraries/library/library#models")
        expect(page.locator("#grade-next .tile")).to_have_count(1)
        page.get_by_label("Origin").fill("<b>Synthetic</b>")
        page.get_by_label("Licence").fill("CC0")
        page.get_by_role("button", name="Make a starter").click()
        with page.expect_download() as download:
            page.get_by_role("link", name="Download the starter").click()
        download.value.save_as(starter := tmp_path / "starter.safetensors")

    with Server(begun.folder) as server:
        page = new_page(server, ADMINISTRATOR)
        page.goto("/")
        page.get_by_label("another clinic’s starter").check()
        page.get_by_label("starter’s file").set_input_files(tmp_path / "cases.csv")
        page.get_by_role("button", name="Begin").click()
        expect(page.locator("#job")).to_contain_text("cases.csv is not a starter")
        page.get_by_text("Begin with another clinic’s starter").click()
        page.get_by_label("starter’s file").set_input_files(starter)
        page.get_by_role("button", name="Train a new model").click()
        expect(page.locator("#models-list")).to_contain_text("Origin: <b>Synthetic</b>")
        expect(page.locator("#models-list .badge.warn")).to_have_text("Unchecked")

        day = write_table(tmp_path / "day.csv", eye_rows(tmp_path, 1, first=101), ["retinopathy"])
        begun.queue(day)
        page.goto("/libraries/eyes/visits/1")
        expect(page.locator(".scale .who").first).to_contain_text("model, unchecked")
