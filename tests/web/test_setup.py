"""Choosing and editing a protocol, and the cases of a library with several scales."""

import pytest
from playwright.sync_api import expect

from caselight import Library
from tests.coloured_cases import coloured_rows, write_table
from tests.web.running import ADMINISTRATOR, API, PASSWORD, READER, Server, with_accounts


@pytest.fixture
def library(tmp_path):
    """An empty library."""
    with Library(tmp_path / "eyes").opened(create=True) as store:
        with_accounts(store)
    return tmp_path / "eyes"


def test_a_request_can_name_no_file_of_the_server(client, tmp_path):
    client.put(f"{API}/setup", json={"scale": "savary-miller"})
    (path := tmp_path / "ours.toml").write_bytes(client.get(f"{API}/protocol.toml").content)
    assert client.put(f"{API}/protocol", json={"name": str(path)}).status_code == 422
    assert client.put(f"{API}/setup", json={"protocol": str(path)}).status_code == 422
    assert client.put(f"{API}/protocol", json={"text": path.read_text("utf-8")}).json() == []
    in_use = client.get(f"{API}/protocol").json()
    assert (in_use["own"], in_use["protocol"]["scales"][0]["name"]) == (True, "savary-miller")
    client.post("/api/sign-in", json={"name": READER, "password": PASSWORD})
    assert client.put(f"{API}/protocol", json={"name": "cataract"}).status_code == 403


def test_a_library_is_begun_filled_regraded_and_given_its_own_protocol(library, new_page, tmp_path):
    rows = [
        {"image": f"{n // 2}-{row['eye']}.png", "retinopathy": row["grade"], "haze": n % 2}
        | {"maculopathy": "present" if n == 5 else "absent", "Camera": "<b>NW400</b>"}
        for n, row in enumerate(coloured_rows(tmp_path / "archive", patients=3))
    ]
    write_table(tmp_path / "archive" / "cases.csv", rows)
    with Server(library) as server:
        page = new_page(server, ADMINISTRATOR)
        page.goto("/")
        page.get_by_label("Retinopathy (ICDR)").check()
        page.get_by_role("button", name="Begin").click()
        expect(page.locator("#scale-columns")).to_have_text(", retinopathy, maculopathy")
        page.set_input_files("[data-input=files]", sorted((tmp_path / "archive").iterdir()))
        page.get_by_label("further scales").fill("haze")
        page.get_by_role("button", name="Add to the library").click()
        expect(page.locator("#added")).to_contain_text("Added 6 cases")

        page.get_by_role("link", name="Cases", exact=True).click()
        expect(page.get_by_label("Scale", exact=True)).to_contain_text("Haze")
        page.get_by_label("Scale", exact=True).select_option("maculopathy")
        page.get_by_role("radio", name="present 1").check()
        expect(page.locator(".tile")).to_have_count(1)
        page.locator(".tile").click()
        expect(page.locator("#case")).to_contain_text("<b>NW400</b>")
        page.get_by_label("New grade for maculopathy").select_option("absent")
        page.get_by_role("button", name="Regrade for maculopathy").click()
        expect(page.locator("#case")).to_contain_text("maculopathy: present → absent")
        expect(page.locator(".tile")).to_have_count(0)

        page.goto("/libraries/eyes/setup")
        with page.expect_download() as download:
            page.get_by_role("link", name="Download").click()
        text = download.value.path().read_text("utf-8")
        page.get_by_label("Our own protocol").check()
        for days, shown in (("soon", "#mistake .danger"), ("730", "#in-use")):
            (path := tmp_path / "ours.toml").write_text(text.replace("= 365", f"= {days}"), "utf-8")
            page.get_by_label("protocol’s file").set_input_files(path)
            page.get_by_role("button", name="Use it").click()
            expect(page.locator(shown)).to_contain_text(days)
