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

from caselight.clinic.delivery.deliver import DeliveryThread, deliver, delivery_states, undelivered
from caselight.clinic.delivery.export import export_report
from tests.clinic.visits import eye_library
from tests.exchange.clinic import STUDY, amend, name_pacs, sign_photographs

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
    store = eye_library(folder / "library")
    name_pacs(store, 4242)
    first = sign_photographs(store, folder, text="视盘边缘模糊。")
    deliver(store)
    assert delivery_states(store)[first.uid].state == "failed"
    store.close()

    storage = str(folder / "orthanc")
    settings = {"DicomAet": "PACS", "StorageDirectory": storage, "IndexDirectory": storage}
    (folder / "orthanc.json").write_text(json.dumps(settings))
    web = httpx.Client(base_url="http://127.0.0.1:8042", trust_env=False)
    with subprocess.Popen(["/usr/sbin/Orthanc", folder / "orthanc.json"]) as orthanc:
        try:
            wait_until(lambda: web.get("/system").is_success)
            store = eye_library(folder / "library")
            delivery = DeliveryThread(store)
            delivery.start()
            wait_until(lambda: delivery.wake() or not undelivered(store))
            second = amend(store, first)
            wait_until(lambda: delivery.wake() or not undelivered(store))
            delivery.stop()
            with store.database.write() as db:  # as if every confirmation had been lost
                db.exec_driver_sql("DELETE FROM outbox")
            deliver(store)
            assert not undelivered(store)
            kept = [web.get(f"/instances/{id}/file").content for id in web.get("/instances").json()]
        finally:
            orthanc.terminate()
    given_back = {each.SOPInstanceUID: each for each in map(dcmread, map(io.BytesIO, kept))}
    assert len(kept) == 4
    for report in (first, second):
        for format in ("sr", "dicom-pdf"):
            ours = dcmread(io.BytesIO(export_report(store, report.uid, format)[1]))
            assert given_back[ours.SOPInstanceUID] == ours
            assert ours.StudyInstanceUID == STUDY
    print("Orthanc gave back both versions.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
