"""Finding weights, with a hub of the test's own on loopback."""

import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
from safetensors.numpy import save

from caselight.domain.errors import CaselightError
from caselight.features.dino import NETWORK
from caselight.features.weights import find_weights, is_intact

SMALL = save({"weight": np.ones(1000)})
ASKED = "/timm/small/resolve/main/model.safetensors"


class Hub(BaseHTTPRequestHandler):
    """It redirects to a store of files, as the real one does."""

    def do_GET(self):
        self.server.requests.append((self.path, {name.lower() for name in self.headers}))
        self.server.agents.add(self.headers["User-Agent"])
        stored = self.path.endswith("/stored")
        self.send_response(self.server.status if stored else 302)
        self.send_header("Location", "/stored")
        self.end_headers()
        self.wfile.write(self.server.content if stored else b"")

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def home(tmp_path, monkeypatch):
    for name in list(os.environ):
        if name.upper().endswith("_PROXY") or name.startswith(("HF_", "HUGGING", "XDG_", "CASELI")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    return tmp_path


@pytest.fixture
def hub(home, monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        server.requests, server.agents, server.status, server.content = [], set(), 200, SMALL
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}/")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def files_in(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def test_a_download_is_one_request_that_tells_nothing_of_the_user(hub, home, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "a-made-up-token")
    for _ in range(2):
        assert find_weights("small").path.read_bytes() == SMALL
    plain = {"host", "user-agent", "accept-encoding", "connection"}
    assert hub.requests == [(ASKED, plain), ("/stored", plain)]
    assert hub.agents == {"caselight"}
    assert files_in(home) == [home / ".cache" / "caselight" / "small.safetensors"]


def test_a_proxy_is_used(hub, monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{hub.server_port}")
    find_weights("small")
    assert hub.requests[0][0] == f"http://127.0.0.1:{hub.server_port}{ASKED}"  # as to a proxy


@pytest.mark.parametrize(
    ("name", "status", "content", "cause"),
    [
        (NETWORK, 200, SMALL, "not the published file"),
        ("small", 200, SMALL[:-8], "not the published file"),
        ("small", 200, b"<html>Sign in to the guest network</html>", "not the published file"),
        ("small", 404, b"", "Not Found"),
    ],
    ids=["another hash", "cut short", "a portal's page", "missing"],
)
def test_a_bad_download_leaves_nothing_and_says_what_to_do(hub, home, name, status, content, cause):
    hub.status, hub.content = status, content
    with pytest.raises(CaselightError, match=f"{cause}.*CASELIGHT_WEIGHTS"):
        find_weights(name)
    assert files_in(home) == []


def test_the_hubs_offline_setting_is_kept(hub, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with pytest.raises(CaselightError, match="HF_HUB_OFFLINE"):
        find_weights("small")
    assert hub.requests == []


def test_a_librarys_copy_comes_first_then_the_users_then_the_hubs_cache(hub, home, monkeypatch):
    repository = home / ".cache" / "huggingface" / "hub" / "models--timm--small"
    copies = [home / folder / "small.safetensors" for folder in ("own", "given")]
    copies.append(repository / "snapshots" / "abc" / "model.safetensors")
    for file, content in [*((copy, SMALL) for copy in copies), (repository / "refs/main", b"abc")]:
        file.parent.mkdir(parents=True)
        file.write_bytes(content)
    monkeypatch.setenv("CASELIGHT_WEIGHTS", str(home / "given"))
    for copy in copies:
        assert find_weights("small", home / "own").path == copy
        copy.unlink()
    assert hub.requests == []


def test_changed_weights_are_refused(dinov2_weights, tmp_path):
    [whole] = dinov2_weights.iterdir()
    for name, content in ((NETWORK, SMALL), ("small", SMALL[:-8])):
        (tmp_path / f"{name}.safetensors").write_bytes(content)
        with pytest.raises(CaselightError, match="not the published"):
            find_weights(name, tmp_path)
    assert (is_intact(whole), is_intact(tmp_path / whole.name)) == (True, False)
