"""Decoding DICOM pixels into the picture that a viewer shows."""

import io
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pydicom import Dataset, encaps, uid
from pydicom.pixels import processing
from pydicom.pixels.utils import pixel_array

from caselight.domain.errors import UnreadableError
from caselight.images.depth import stretch, to_eight_bits
from caselight.images.dicom_header import frame_count, read_dataset
from caselight.images.jpeg import decode_jpeg
from caselight.images.limits import check_pixels

_PLAIN_JPEG = (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit)
_EVERY_JPEG = (
    *uid.JPEGTransferSyntaxes,
    *uid.JPEGLSTransferSyntaxes,
    *uid.JPEG2000TransferSyntaxes,
)
_ADOBE_RGB_MARKER = b"\xff\xee\x00\x0eAdobe\x00\x64\x00\x00\x00\x00\x00"
_JPEG_LS_FRAME = b"\xff\xf7"
_MEASURING = ("CT", "MR", "PT", "NM", "RTDOSE")
"""Modalities whose values are measurements, with no white of their own."""


def decode_dicom(content: bytes, at_least: int | None = None) -> Image.Image:
    """Returns the first frame. An icon lies in a sequence of its own, and is never read."""
    return decode_frame(read_dataset(io.BytesIO(content)), 0, at_least)


def decode_frames(path: Path) -> Iterator[Image.Image]:
    dataset = read_dataset(path)
    for index in range(frame_count(dataset)):
        yield decode_frame(dataset, index)


def decode_frame(dataset: Dataset, index: int, at_least: int | None = None) -> Image.Image:
    check_pixels(dataset.Columns, dataset.Rows)
    syntax = dataset.file_meta.TransferSyntaxUID
    if syntax in uid.MPEGTransferSyntaxes:
        raise UnreadableError("The file is a video, where one image is needed.")
    if not any(name in dataset for name in ("PixelData", "FloatPixelData", "DoubleFloatPixelData")):
        raise ValueError("its pixels are missing")
    samples = _samples(dataset, index, at_least)
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        colours = processing.apply_color_lut(samples, dataset)[..., :3]
        # Some files keep 8-bit colours in the 16-bit table.
        return Image.fromarray((colours >> 8 if colours.max() > 255 else colours).astype(np.uint8))
    if samples.ndim == 3:
        bits = dataset.BitsStored
        return Image.fromarray(to_eight_bits(samples >> max(bits - 16, 0), bits))
    grey = _grey(samples, dataset)
    is_negative = dataset.PhotometricInterpretation == "MONOCHROME1"
    return Image.fromarray(255 - grey if is_negative else grey).convert("RGB")


def _samples(dataset: Dataset, index: int, at_least: int | None) -> NDArray[Any]:
    """Returns a frame's RGB values, greys or palette indices."""
    syntax = dataset.file_meta.TransferSyntaxUID
    if syntax not in _EVERY_JPEG:
        return pixel_array(dataset, index=index)
    stream = encaps.get_frame(dataset.PixelData, index, number_of_frames=frame_count(dataset))
    if syntax in _PLAIN_JPEG and dataset.BitsStored <= 8:
        return _jpeg_samples(stream, dataset, at_least)
    samples = _precise_samples(stream, dataset)
    # JPEG 2000 undoes its own colour transforms, YBR_ICT and YBR_RCT.
    if dataset.PhotometricInterpretation.startswith(("YBR_FULL", "YBR_PARTIAL")):
        return processing.convert_color_space(to_eight_bits(samples), "YBR_FULL", "RGB")
    if dataset.PixelRepresentation != (samples.dtype.kind == "i"):
        # The header knows the sign better than the stream. The shifts carry it up, or clear it.
        unused = max(8 * samples.itemsize - dataset.BitsStored, 0)
        signed_or_not = f"{'ui'[dataset.PixelRepresentation]}{samples.itemsize}"
        samples = (samples.astype(signed_or_not) << unused) >> unused
    return samples


def _precise_samples(stream: bytes, dataset: Dataset) -> NDArray[Any]:
    """Decodes JPEG 2000, JPEG-LS, and lossless or 12-bit JPEG, which pydicom needs plug-ins for."""
    syntax = dataset.file_meta.TransferSyntaxUID
    # A stream may be larger than the header says.
    if syntax in uid.JPEG2000TransferSyntaxes:
        check_pixels(*Image.open(io.BytesIO(stream), formats=["JPEG2000"]).size)
        return imagecodecs.jpeg2k_decode(stream)
    if b"\xff\xd9" not in stream[-64:]:
        raise ValueError("its JPEG data ends early")
    if syntax in uid.JPEGLSTransferSyntaxes:
        rows, columns = struct.unpack_from(">HH", stream, stream.index(_JPEG_LS_FRAME) + 5)
        check_pixels(columns, rows)
        return imagecodecs.jpegls_decode(stream)
    as_stored = "RGB" if dataset.SamplesPerPixel == 3 else None
    return imagecodecs.jpeg8_decode(stream, colorspace=as_stored, outcolorspace=as_stored)


def _jpeg_samples(stream: bytes, dataset: Dataset, at_least: int | None) -> NDArray[Any]:
    """Decodes 8-bit JPEG. The header's "RGB" counts only if the stream names no colour space."""
    opened = Image.open(io.BytesIO(stream), formats=["JPEG"])
    check_pixels(*opened.size)
    is_subsampled = len({layer[1:3] for layer in getattr(opened, "layer", ())}) > 1
    is_silent = not (is_subsampled or "jfif" in opened.info or "adobe_transform" in opened.info)
    if is_silent and dataset.PhotometricInterpretation == "RGB":
        stream = stream[:2] + _ADOBE_RGB_MARKER + stream[2:]
        opened = Image.open(io.BytesIO(stream), formats=["JPEG"])
    samples = np.asarray(decode_jpeg(stream, opened, at_least))
    return samples[..., 0] if opened.mode == "L" and samples.ndim == 3 else samples


def _grey(samples: NDArray[Any], dataset: Dataset) -> NDArray[np.uint8]:
    values = processing.apply_modality_lut(samples, dataset)
    if dataset.get("VOILUTSequence"):
        bits = dataset.VOILUTSequence[0].LUTDescriptor[2]
        return stretch(processing.apply_voi(values.astype(np.int32), dataset), 0, 2**bits - 1)
    if dataset.get("WindowWidth") and dataset.get("WindowCenter") is not None:
        centre, width = (np.ravel(v)[0] for v in (dataset.WindowCenter, dataset.WindowWidth))
        return stretch(values, centre - width / 2, centre + width / 2 - 1)
    bits = dataset.get("BitsStored", 32)
    if bits < 8 or (bits > 8 and dataset.get("Modality") in _MEASURING):
        return stretch(values, values.min(), values.max())
    return to_eight_bits(samples, bits)
