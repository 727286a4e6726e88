import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from caselight import Library
from caselight.store.store import Store
from tests.coloured_cases import ON_PIXELS, coloured_rows, write_table
from tests.programs import program
from tests.web.running import ADMINISTRATOR, PASSWORD, Server, open_client, with_accounts

_PATIENCE_MS = 90_000  # a busy machine must not fail a test


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    table = write_table(folder / "cases.csv", coloured_rows(folder / "images", patients=18))
    Library(folder / "eyes").add(table, scale="cataract")
    store = Store(folder / "eyes")
    Library(store.folder).train(**ON_PIXELS)
    with_accounts(store)
    store.close()
    return folder / "eyes"


@pytest.fixture
def library(trained, tmp_path):
    """A trained cataract library of its own, with an administrator and a reader."""
    return shutil.copytree(trained, tmp_path / "eyes")


@pytest.fixture
def client(library):
    """The application in this process, signed in as the administrator."""
    with open_client(library) as client:
        client.post("/api/sign-in", json={"name": ADMINISTRATOR, "password": PASSWORD})
        yield client


@pytest.fixture
def server(library):
    with Server(library) as server:
        yield server


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=_PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=program("chromium"),
            args=["--disable-background-networking", "--disable-component-update"],
        )


@pytest.fixture
def new_page(browser):
    """Opens pages, and fails on a script's error, a broken policy or a request to elsewhere."""
    contexts, faults = [], []

    def open_page(server, name=None):
        context = browser.new_context(base_url=server.url, viewport={"width": 1280, "height": 720})
        context.set_default_timeout(_PATIENCE_MS)
        contexts.append(context)
        if name:
            context.request.post("/api/sign-in", data={"name": name, "password": PASSWORD})
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on(
            "console", lambda line: "Content Security" in line.text and faults.append(line.text)
        )
        page.on("request", lambda sent: sent.url.startswith(server.url) or faults.append(sent.url))
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []
