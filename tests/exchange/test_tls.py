"""TLS in both directions, against dcmtk, and the test of a PACS."""

import socket
import subprocess
from contextlib import contextmanager, suppress

import pytest
from pynetdicom.acse import ACSE

from caselight import CaselightError
from caselight.clinic.delivery.receive import start_receiver
from tests.exchange.clinic import free_port, name_pacs, signed, still
from tests.exchange.test_receiver import receiving, visits_of, wait_until
from tests.programs import program

OURS = {"certificate": "ours.pem", "key": "key.pem"}
TRUSTING = {"trusted": "ca.pem"}


def section(name, keys, settings):
    if settings is None:
        return ""
    lines = (f"{n} = '{v if n == 'name' else keys / v}'\n" for n, v in settings.items())
    return f"[{name}.tls]\n{''.join(lines)}"


def dcmtk_tls(keys, shown, trusted="ca"):
    identity = ["+tla"] if shown == "none" else ["+tls", keys / "key.pem", keys / f"{shown}.pem"]
    return [*identity, "+cf", keys / f"{trusted}.pem"] if shown else []


@contextmanager
def storescp(library, *options):
    def is_listening():
        with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
            return True

    name_pacs(library.folder, port := free_port())
    command = [program("storescp"), *options, "-od", library.folder.parent, str(port)]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(is_listening)
            yield
        finally:
            process.kill()


def add_settings(library, text):
    with (library.folder / "clinic.toml").open("a") as file:
        file.write(text)


def test_a_report_is_delivered_with_certificates_on_both_sides(library, keys, tmp_path, cli):
    signed(library)
    with storescp(library, *dcmtk_tls(keys, "named")):
        for name in ("ca.pem", *OURS.values()):
            (library.folder / name).write_bytes((keys / name).read_bytes())
        files = "".join(f"{name} = '{file}'\n" for name, file in (OURS | TRUSTING).items())
        add_settings(library, f"[pacs.tls]\n{files}")
        assert "another name" in cli("deliver", library.folder, "--check", code=2).stderr
        assert ["another name" in one.error for one in library.deliver().values()] == [True]
        add_settings(library, "name = 'pacs.example'")
        assert library.check_pacs() is None
        assert list(tmp_path.glob("SR*")) == []
        assert [one.state for one in library.deliver().values()] == ["delivered"]
    assert len([*tmp_path.glob("SR*"), *tmp_path.glob("PDF*")]) == 2


@pytest.mark.parametrize(
    ("shown", "settings", "cause"),
    [
        ("theirs", OURS, "an unknown CA"),
        ("stranger", OURS | TRUSTING, "an unknown CA"),
        ("expired", OURS | TRUSTING, "has a certificate that has expired"),
        ("theirs", TRUSTING, "wants a certificate from us"),
        ("theirs", OURS | TRUSTING | {"certificate": "expired.pem"}, "our certificate has expired"),
        ("theirs", OURS | TRUSTING | {"certificate": "stranger.pem"}, "issued our certificate"),
        ("theirs", None, "expects TLS"),
        (None, TRUSTING, "does not answer in TLS"),
    ],
)
def test_the_check_names_what_is_wrong_with_tls(library, keys, shown, settings, cause):
    with storescp(library, *dcmtk_tls(keys, shown)):
        add_settings(library, section("pacs", keys, settings))
        assert cause in library.check_pacs()


def test_a_refusal_is_named_though_the_pacs_hangs_up_before_we_look(library, monkeypatch):
    send_request = ACSE.send_request

    def send_and_dawdle(acse):
        send_request(acse)
        acse.assoc.dul.join(1)  # which ends with the connection

    with storescp(library, "--refuse"):
        monkeypatch.setattr(ACSE, "send_request", send_and_dawdle)
        assert "Check that it knows CASELIGHT" in library.check_pacs()


def test_the_check_names_other_causes(library, keys):
    assert "Name the PACS" in library.check_pacs()
    with storescp(library, "--refuse"):
        assert "Check that it knows CASELIGHT" in library.check_pacs()
    assert "Connection refused" in library.check_pacs()
    for settings, cause in (
        ({"trusted": "missing.pem"}, "No such file"),
        ({"certificate": "ours.pem"}, "certificate and key together"),
        (OURS | {"key": "ca.pem"}, "belong together"),
    ):
        name_pacs(library.folder, free_port())
        add_settings(library, section("pacs", keys, settings))
        assert cause in library.check_pacs()


@pytest.mark.parametrize(
    ("settings", "shown", "trusted", "cause"),
    [
        (OURS, "none", "ca", None),
        (OURS | TRUSTING, "theirs", "ca", None),
        (OURS | {"trusted": "theirs.pem"}, "theirs", "ca", None),
        (OURS | TRUSTING, "none", "ca", "showed no certificate"),
        (OURS | TRUSTING, "stranger", "ca", "an unknown CA"),
        (OURS | TRUSTING, "expired", "ca", "has expired"),
        (OURS, "none", "stranger", "issued our certificate"),
        (OURS, None, None, "does not use TLS"),
        (None, "none", "ca", "uses TLS"),
    ],
)
def test_the_receiver_takes_an_image_or_logs_why_not(
    tmp_path, keys, caplog, settings, shown, trusted, cause
):
    store = receiving(tmp_path, "FUNDUS", port := free_port(), section("receiver", keys, settings))
    titles = ["-aet", "CAMERA", "-aec", "FUNDUS", "-ta", "5", "127.0.0.1", str(port)]
    command = [program("storescu"), *dcmtk_tls(keys, shown, trusted), *titles, still(tmp_path)]
    # A caller who says nothing must hold up nobody.
    with start_receiver([store]), socket.create_connection(("127.0.0.1", port)):
        subprocess.run(command, timeout=30)
        wait_until(lambda: (cause or "") in caplog.text)
    assert len(visits_of(store)) == (cause is None)


def test_libraries_on_one_port_must_agree_on_tls(tmp_path, keys):
    plain = receiving(tmp_path, "PLAIN", port := free_port())
    with pytest.raises(CaselightError, match="differ in"):
        start_receiver([plain, receiving(tmp_path, "SAFE", port, section("receiver", keys, OURS))])
