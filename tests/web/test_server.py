import socket
import ssl
import subprocess

import httpx
import pytest

from caselight.domain.errors import CaselightError
from caselight.web.server import Tls, serve
from tests.programs import program
from tests.web.running import ADMINISTRATOR, PASSWORD, Server


def test_another_interface_needs_tls_and_a_name(tmp_path):
    with pytest.raises(CaselightError, match="TLS"):
        serve([tmp_path / "new"], "0.0.0.0")
    tls = Tls(tmp_path / "absent.pem", tmp_path / "absent.key")
    with pytest.raises(CaselightError, match="--name"):
        serve([tmp_path / "new"], "0.0.0.0", tls=tls)
    with pytest.raises(CaselightError, match="PEM"):
        serve([tmp_path / "new"], tls=tls)
    assert not (tmp_path / "new").exists()


def test_a_port_in_use_gets_a_message(tmp_path):
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        pytest.raises(CaselightError, match="--port"),
    ):
        serve([tmp_path / "new"], port=taken.getsockname()[1])


def test_one_sign_in_over_tls_opens_every_library(library, tmp_path):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    make = f"{program('openssl')} req -x509 -newkey ed25519 -nodes -subj /CN=test -addext"
    subprocess.run(
        [*make.split(), "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key],
        check=True,
    )
    with Server(tmp_path / "new", library, "--certificate", certificate, "--key", key) as server:
        trust = ssl.create_default_context(cafile=certificate)
        with httpx.Client(base_url=server.url, verify=trust, timeout=60, trust_env=False) as client:
            answer = client.post("/api/sign-in", json={"name": ADMINISTRATOR, "password": PASSWORD})
            assert "Secure" in answer.headers["set-cookie"]
            assert [one["name"] for one in client.get("/api/libraries").json()] == ["new", "eyes"]
        with pytest.raises(CaselightError, match="already being served"):
            serve([library], port=0)
        assert "/welcome" not in server.kill()


def test_models_lists_and_switches(cli, library):
    assert "1 (in use)" in cli("models", library, "--use", 1).stdout
    assert "no model 7" in cli("models", library, "--use", 7, code=2).stderr
