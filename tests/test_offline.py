"""The promise: at work, caselight asks for no name, contacts nobody and leaves the home alone.

The work runs in a network namespace that has nothing but loopback. Every address is routed there
and every packet is seen, whichever library or thread sends it.
"""

import json
import os
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest

from caselight.images.drawing import draw_fundus
from tests.programs import in_namespaces, program
from tests.served import edit, queue, served, sign

EVERY_PROTOCOL, IPV4, IPV6, TCP = 0x0003, 0x0800, 0x86DD, 6
STEPS = ("add", "train", "read", "read --out", "serve")


@pytest.fixture(scope="module")
def traces(dinov2_weights, tmp_path_factory):
    """For each step, where its packets went and what it left in the home."""
    folder, home = tmp_path_factory.mktemp("offline"), tmp_path_factory.mktemp("home")
    random = np.random.default_rng(0)
    rows = ["image,patient,eye,grade,report"]
    for number in range(7):
        grade = ("mild", "severe")[number % 2]
        draw_fundus(0.2 + 0.6 * (number % 2), True, random).save(folder / f"{number}.jpg")
        rows.append(f"{number}.jpg,p{number},right,{grade},There is {grade} cataract.")
    (folder / "cases.csv").write_text("\n".join(rows[:-1]))
    # Nothing is passed on that could turn a library's telemetry off, as CI=true does.
    env = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
    result = subprocess.run(
        [
            *in_namespaces("--net"),
            sys.executable,
            "-m",
            "tests.test_offline",
            folder,
            program("ip"),
        ],
        cwd=Path(__file__).parents[1],
        env=env | {"HOME": str(home), "CASELIGHT_WEIGHTS": str(dinov2_weights)},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert result.returncode == 0, result.stderr
    return json.loads((folder / "traces.json").read_text())


@pytest.mark.parametrize("step", STEPS)
def test_it_asks_for_no_name_and_contacts_nobody(traces, step):
    assert traces[step]["contacted"] == []


@pytest.mark.parametrize("step", STEPS)
def test_it_writes_nothing_in_the_home(traces, step):
    assert traces[step]["written"] == []


def test_a_packet_and_a_file_would_have_been_seen(traces):
    assert traces["control"] == {"contacted": ["127.0.0.1:9"], "written": ["control"]}


class Watch:
    """A record of the packets on loopback and of the files in the home."""

    def __init__(self):
        self._packets, self._files, self._marks = [], set(), threading.Semaphore(0)
        self._wire = socket.socket(
            socket.AF_PACKET, socket.SOCK_DGRAM, socket.htons(EVERY_PROTOCOL)
        )
        threading.Thread(target=self._listen, daemon=True).start()

    def since_last_asked(self, own_port=None):
        """TCP to or from `own_port` is the test's talk with the reading room."""
        _send_to_loopback(1)  # a mark, behind which no earlier packet can be waiting
        assert self._marks.acquire(timeout=60)
        packets, self._packets = self._packets, []
        before, self._files = self._files, {*Path.home().rglob("*")}
        return {
            "contacted": sorted({to for to, tcp_ports in packets if own_port not in tcp_ports}),
            "written": sorted(str(file.relative_to(Path.home())) for file in self._files - before),
        }

    def _listen(self):
        while True:
            packet, (_, protocol, direction, *_) = self._wire.recvfrom(64)
            if direction == socket.PACKET_OUTGOING:
                continue
            if protocol == IPV6:
                self._packets.append((socket.inet_ntop(socket.AF_INET6, packet[24:40]), ()))
            elif protocol == IPV4 and packet[9] != socket.IPPROTO_ICMP:
                ports = int.from_bytes(packet[20:22]), int.from_bytes(packet[22:24])
                if (to := f"{socket.inet_ntoa(packet[16:20])}:{ports[1]}") == "127.0.0.1:1":
                    self._marks.release()
                else:
                    self._packets.append((to, ports if packet[9] == TCP else ()))


def _send_to_loopback(port):
    with socket.socket(type=socket.SOCK_DGRAM) as sender:
        sender.sendto(b"", ("127.0.0.1", port))


def _work(folder, ip):
    os.chdir(folder)
    subprocess.run([ip, "link", "set", "lo", "up"], check=True)
    subprocess.run([ip, "route", "add", "local", "default", "dev", "lo"], check=True)
    watch, traces = Watch(), {}
    commands = {
        "add": "add eyes cases.csv --scale cataract",
        "train": "train eyes",
        "read": "read eyes 6.jpg",
        "read --out": "read eyes 6.jpg --out readings",
    }
    for step, command in commands.items():
        subprocess.run([sys.executable, "-m", "caselight", *command.split()], check=True)
        traces[step] = watch.since_last_asked()
    with served(Path("eyes"), first_time=True) as client:
        visit = queue(client, Path("6.jpg"), patient="p6")
        assert visit["images"][0]["reading"]["status"] == "read"
        client.get(f"reports/{sign(client, edit(client, visit, eye='right'))['uid']}/pdf")
        time.sleep(12)  # ONNX Runtime's uploader waits nine seconds before it first calls out
    traces["serve"] = watch.since_last_asked(client.base_url.port)
    _send_to_loopback(9)
    (Path.home() / "control").touch()
    traces["control"] = watch.since_last_asked()
    Path("traces.json").write_text(json.dumps(traces))


if __name__ == "__main__":
    _work(*sys.argv[1:])
