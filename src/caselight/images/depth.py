"""Decoding images of more than eight bits a sample, whose greys Pillow would clip to white."""

import io
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from PIL import Image, TiffImagePlugin


def is_deep(opened: Image.Image, content: bytes) -> bool:
    if isinstance(opened, TiffImagePlugin.TiffImageFile):
        return bool(np.max(opened.tag_v2.get(TiffImagePlugin.BITSPERSAMPLE, 1)) > 8)
    if opened.format == "PNG":
        return content[24] == 16  # the bit depth, in the first chunk
    return opened.mode.startswith(("I", "F"))


def decode_deep(opened: Image.Image, content: bytes) -> Image.Image:
    """Returns the picture as it is stored, not yet upright."""
    if opened.format == "TIFF":
        return _decode_tiff(content, opened.tell())
    if opened.format == "PNG":
        return _picture(imagecodecs.png_decode(content))
    return _picture(np.asarray(opened))


def to_eight_bits(samples: NDArray[Any], most_bits: int = 16) -> NDArray[np.uint8]:
    """Returns the highest eight of the bits in use, whose number files seldom state truly."""
    peak = samples.max()
    if samples.dtype.kind == "f" and samples.min() >= 0 and peak <= 1:
        return stretch(samples, 0, 1)
    if samples.dtype.kind == "f" or samples.min() < 0 or peak >= 2**16:
        return stretch(samples, np.nanmin(samples), np.nanmax(samples))
    surplus = max(min(_bits_in_use(samples), most_bits) - 8, 0)
    return np.asarray(samples >> surplus, dtype=np.uint8)


def stretch(samples: NDArray[Any], black: float, white: float) -> NDArray[np.uint8]:
    span = max(float(white) - float(black), 1e-12)
    levels = (samples.astype(np.float32) - float(black)) * (255 / span)
    return np.nan_to_num(levels, copy=False).clip(0, 255).round().astype(np.uint8)


def _bits_in_use(samples: NDArray[Any]) -> int:
    peak = int(samples.max())
    if peak < 2**8:
        return 8
    sample = samples.ravel()[:: 1 + samples.size // 100_000]
    if sample.any() and not ((sample % 257).any() and (sample % 256).any()):
        return 16  # widened from eight bits, however dark
    # 10 and 14 bits are rare, so only a picture that reaches their white is taken for them.
    for bits, least_peak in ((10, 0.9), (12, 0), (14, 0.9)):
        if least_peak * 2**bits <= peak < 2**bits:
            return bits
    return 16


def _decode_tiff(content: bytes, number: int) -> Image.Image:
    import tifffile  # too slow an import for every JPEG to pay

    with tifffile.TiffFile(io.BytesIO(content)) as file:
        page = file.pages.get(number).aspage()
        samples = page.asarray(maxworkers=1)
    if page.axes.startswith("S"):
        samples = np.moveaxis(samples, 0, -1)
    picture = _picture(samples)
    if page.photometric == tifffile.PHOTOMETRIC.MINISWHITE:
        return picture.point(lambda level: 255 - level)
    return picture


def _picture(samples: NDArray[Any]) -> Image.Image:
    if samples.ndim == 3 and samples.shape[2] in (2, 4):
        # Alpha fills all sixteen bits even where the colours use twelve.
        parts = to_eight_bits(samples[..., :-1]), to_eight_bits(samples[..., -1:])
        return Image.fromarray(np.concatenate(parts, axis=2))
    return Image.fromarray(to_eight_bits(samples))
