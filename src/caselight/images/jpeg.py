"""JPEG, strictly. Pillow fills what it cannot decode with grey, and says nothing."""

import re

import simplejpeg
from PIL import Image

_DAMAGE = re.compile(r"premature end|bad (huffman|arithmetic) code|instead of RST", re.IGNORECASE)
_LEFT_OVER = re.compile(r"(\d+) extraneous bytes before marker 0xd[0-79]")
_HARMLESS_BYTES = 16


def decode_jpeg(content: bytes, opened: Image.Image, at_least: int | None) -> Image.Image:
    """The picture as it is stored, not yet upright. `opened` is Pillow's view of `content`."""
    if at_least:
        opened.draft(None, (at_least, at_least))
    try:
        pixels = simplejpeg.decode_jpeg(
            content, "RGB", min_width=opened.width, min_height=opened.height, strict=True
        )
    except ValueError as error:
        if _is_damage(str(error), content):
            raise
        return opened.copy()  # a camera's quirk or a rare layout, both of which Pillow takes
    return opened.copy() if opened.mode == "CMYK" else Image.fromarray(pixels)


def _is_damage(warning: str, content: bytes) -> bool:
    """Data left over after the last block means that the decoder lost its place, or is padding."""
    if left_over := _LEFT_OVER.search(warning):
        end = content.rfind(b"\xff\xd9")
        is_padding = len(set(content[end - _HARMLESS_BYTES : end])) == 1
        return int(left_over[1]) > _HARMLESS_BYTES and not is_padding
    return _DAMAGE.search(warning) is not None
