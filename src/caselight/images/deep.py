"""Decoding files of more than eight bits a sample, which Pillow would clip, darken or refuse."""

import io
import logging
import struct
from collections.abc import Iterator
from functools import partial
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFile

from caselight.images.depth import Tone, stretch, tone_of, top_bits
from caselight.images.limits import check_pixels
from caselight.images.strips import assemble

# Real files bend the standard all the time. What matters to us is raised as an error.
logging.getLogger("tifffile").setLevel(logging.CRITICAL)


def decode_deep(
    opened: ImageFile.ImageFile, content: bytes, at_least: int | None
) -> Image.Image | None:
    """Returns the picture as it is stored, not yet upright, or None if it is not deep."""
    if opened.format == "PNG" and content[24] == 16:  # the bit depth, in the first chunk
        return _decode_png(opened, content, at_least)
    if content.startswith((b"P5", b"P6")):
        start = opened.tile[0].offset
        if (white := int(content[:start].split()[-1])) > 255:
            shape = opened.height, opened.width, len(opened.getbands())
            samples = np.frombuffer(content, ">u2", np.prod(shape), start).reshape(shape)
            return _picture(samples, _tone_up_to(white, samples), at_least)
    if opened.mode.startswith(("I", "F")):
        samples = np.atleast_3d(np.asarray(opened))
        return _picture(samples, tone_of(samples), at_least)
    return None


def decode_deep_tiff(
    content: bytes, number: int, at_least: int | None
) -> tuple[Image.Image, int | None] | None:
    """Returns a page as it is stored and its orientation, or None if it is not deep."""
    import tifffile  # too slow an import for every JPEG to pay

    # tifffile leaves a cycle of references, in which an open stream would keep the whole file.
    with io.BytesIO(content) as stream, tifffile.TiffFile(stream) as file:
        page = file.pages.get(number).aspage()
        if (bits := int(np.max(page.bitspersample))) <= 8:
            return None
        check_pixels(page.imagewidth, page.imagelength * page.imagedepth)
        if page.samplesperpixel > 4:
            raise ValueError(f"it has {page.samplesperpixel} samples a pixel")
        if page.is_final:  # stored just as it is used, so it needs no copy
            kind = np.dtype(page.dtype).newbyteorder(file.byteorder)
            samples = np.frombuffer(content, kind, page.size, page.dataoffsets[0])
        else:
            samples = page.asarray(maxworkers=1, buffersize=2**22)
        white = int(np.max(page.tags.valueof("MaxSampleValue", 0)))
        orientation = page.tags.valueof("Orientation")
    samples = samples.reshape(page.shape)
    samples = np.moveaxis(samples, 0, -1) if page.axes.startswith("S") else np.atleast_3d(samples)
    # MaxSampleValue may also be this picture's own peak, which says nothing of the depth.
    is_depth = white > 255 and white.bit_count() == white.bit_length()
    stated = white.bit_length() if is_depth else bits
    tone = tone_of(_colours(samples), stated if stated < 16 else None)
    if page.photometric == tifffile.PHOTOMETRIC.MINISWHITE:
        return _picture(samples, lambda part: ~tone(part), at_least), orientation
    return _picture(samples, tone, at_least), orientation


def _decode_png(opened: Image.Image, content: bytes, at_least: int | None) -> Image.Image:
    samples = np.atleast_3d(imagecodecs.png_decode(content))
    colours, chunks = _colours(samples), dict(_chunks(content, b"sBIT", b"eXIf"))
    opened.info["exif"] = chunks.get(b"eXIf")  # or Pillow decodes it all again to look
    bits = max(chunks.get(b"sBIT", b"\0")[: colours.shape[2]])
    # The samples should have been widened to sixteen bits, but often are not.
    stated = (16 if colours.max() >= 2**bits else bits) if 0 < bits <= 16 else None
    return _picture(samples, tone_of(colours, stated), at_least)


def _chunks(png: bytes, *names: bytes) -> Iterator[tuple[bytes, bytes]]:
    at = 8
    while at + 8 <= len(png):
        length, name = struct.unpack_from(">I4s", png, at)
        if name in names:
            yield name, png[at + 8 : at + 8 + length]
        at += 12 + length


def _tone_up_to(white: int, samples: NDArray[Any]) -> Tone:
    if white == 2**16 - 1:  # which says no more than that a sample has two bytes
        return tone_of(samples)
    if white.bit_count() == white.bit_length() and samples.max() <= white:
        return top_bits(white.bit_length())
    return partial(stretch, black=0, white=white)


def _colours(samples: NDArray[Any]) -> NDArray[Any]:
    return samples[..., :-1] if samples.shape[2] in (2, 4) else samples


def _picture(samples: NDArray[Any], tone: Tone, at_least: int | None) -> Image.Image:
    colours = _colours(samples)
    layers = [(colours, tone)]
    if (alpha := samples[..., colours.shape[2] :]).size:
        layers.append((alpha, tone_of(alpha)))  # it fills sixteen bits where colours use twelve

    def strip(rows: slice) -> Image.Image:
        levels = np.dstack([its_tone(layer[rows]) for layer, its_tone in layers])
        return Image.fromarray(levels[..., 0] if levels.shape[2] == 1 else levels)

    return assemble((samples.shape[1], samples.shape[0]), strip, at_least)
