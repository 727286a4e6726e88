"""The limits hold, and huge pictures are read, in a process that may not take much memory."""

import gc
import io
import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
import tifffile

from caselight.images.decode import decode
from tests.images.misdescribed import bare
from tests.images.pictures import dicom_bytes

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's cap on memory")

SIDE = 7200
_CAPPED = """
import re, resource, sys
from pathlib import Path
import tifffile, caselight.images.dicom
from caselight.server.pictures import Size, picture
held = int(re.search(r"VmData:\\s*(\\d+)", Path("/proc/self/status").read_text())[1]) * 1024
resource.setrlimit(resource.RLIMIT_DATA, (held + int(sys.argv[2]),) * 2)
try:
    print(picture(Path(sys.argv[1]), Size.SCREEN)[1])
except Exception as error:
    print(error)
"""


def png(side, bits, rows):
    def chunk(name, data):
        return (
            struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))
        )

    packer, row = zlib.compressobj(1), b"\0" + b"\x90" * (side * bits // 2)
    data = b"".join(packer.compress(row) for _ in range(rows)) + packer.flush()
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, bits, 6, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", data) + chunk(b"IEND", b"")


def tiff(side, rows):
    file, strip = io.BytesIO(), zlib.compress(b"\x90" * (side * 600))
    layout = {"shape": (side, side, 3), "dtype": "u2", "rowsperstrip": 100, "compression": "zlib"}
    tifffile.imwrite(file, iter([strip] * (rows // 100)), **layout)
    return file.getvalue()


def grey_dicom(side, rows):
    samples = np.full((rows, side), 900, "<u2")
    return dicom_bytes(bare(samples, (2, 2), "MONOCHROME2", 12, Rows=side, Columns=side))


def shown(content, most_bytes, folder):
    (folder / "image").write_bytes(content)
    command = [sys.executable, "-c", _CAPPED, folder / "image", str(most_bytes)]
    answer = subprocess.check_output(command, text=True, encoding="utf-8")
    (folder / "image").unlink()
    return answer


@pytest.mark.parametrize(
    ("write", "bytes_a_pixel"),
    [
        pytest.param(lambda: png(SIDE, 8, SIDE), 4, id="PNG with alpha"),
        pytest.param(lambda: png(SIDE, 16, SIDE), 8, id="16-bit PNG with alpha"),
        pytest.param(lambda: tiff(SIDE, SIDE), 6, id="16-bit TIFF"),
        pytest.param(lambda: grey_dicom(SIDE, SIDE), 4, id="DICOM"),
    ],
)
def test_a_huge_picture_takes_little_more_than_its_samples(write, bytes_a_pixel, tmp_path):
    assert shown(write(), SIDE**2 * bytes_a_pixel + 100 * 2**20, tmp_path) == "image/jpeg\n"


@pytest.mark.parametrize(
    "write",
    [lambda: png(20_000, 16, 1), lambda: tiff(20_000, 20_000), lambda: grey_dicom(20_000, 1)],
    ids=["PNG", "TIFF", "DICOM"],
)
def test_a_picture_past_the_limit_is_refused_before_it_takes_memory(write, tmp_path):
    assert "the limit is 150 megapixels" in shown(write(), 30 * 2**20, tmp_path)


@pytest.mark.parametrize("kind", [np.uint8, np.uint16])
def test_a_tiff_is_let_go_of_without_waiting_for_a_collection(kind):
    tifffile.imwrite(file := io.BytesIO(), np.arange(600, dtype=kind).reshape(20, 10, 3))
    content = file.getvalue()
    held = sys.getrefcount(content)
    gc.disable()
    try:
        decode(content)
        assert sys.getrefcount(content) == held
    finally:
        gc.enable()
