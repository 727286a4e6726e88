"""Delivery to a real Orthanc. It listens on every interface, so this runs under `unshare -n`."""

import fcntl
import io
import json
import socket
import struct
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx
from pydicom import dcmread

from caselight.clinic.delivery.deliver import DeliveryThread
from tests.exchange.clinic import STUDY, amend, dataset, name_pacs, new_library, photograph, signed

SIOCSIFFLAGS, IFF_UP = 0x8914, 0x1


def wait_until(condition):
    for _ in range(600):
        with suppress(httpx.TransportError):
            if condition():
                return
        time.sleep(0.1)
    raise TimeoutError


def main(folder):
    assert len(Path("/proc/net/route").read_text().splitlines()) <= 1, "run this under unshare -n"
    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH14x", b"lo", IFF_UP))
    library = new_library(folder / "library")
    name_pacs(library.folder, 4242)
    first = signed(library, photograph(folder, "R"), photograph(folder, "L"), text="视盘边缘模糊。")
    assert library.deliver()[first.uid].state == "failed"

    storage = str(folder / "orthanc")
    settings = {"DicomAet": "PACS", "StorageDirectory": storage, "IndexDirectory": storage}
    (folder / "orthanc.json").write_text(json.dumps(settings))
    web = httpx.Client(base_url="http://127.0.0.1:8042", trust_env=False)
    with subprocess.Popen(["/usr/sbin/Orthanc", folder / "orthanc.json"]) as orthanc:
        try:
            wait_until(lambda: web.get("/system").is_success)
            with library.acting_as("caselight").opened() as store:
                delivery = DeliveryThread(store)
                delivery.start()
                second = amend(library, first)
                wait_until(lambda: delivery.wake() or not store.ask(lambda db: db.outbox.due()))
                delivery.stop()
                with store.database.write() as db:  # as if every confirmation had been lost
                    db.exec_driver_sql("DELETE FROM outbox")
            assert {one.state for one in library.deliver().values()} == {"delivered"}
            kept = [web.get(f"/instances/{id}/file").content for id in web.get("/instances").json()]
        finally:
            orthanc.terminate()
    given_back = {each.SOPInstanceUID: each for each in map(dcmread, map(io.BytesIO, kept))}
    assert len(kept) == 4
    for report in (first, second):
        for format in ("sr", "dicom-pdf"):
            ours = dataset(library, report, format)
            assert given_back[ours.SOPInstanceUID] == ours
            assert ours.StudyInstanceUID == STUDY
    print("Orthanc gave back both versions.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
