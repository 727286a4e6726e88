"""Any image file as something that a browser shows."""

import io
import threading
from collections.abc import Sequence
from enum import StrEnum
from functools import lru_cache
from pathlib import Path

from PIL import Image

from caselight.domain.places import Spot
from caselight.images.decode import decode, read_file
from caselight.images.field import blank_outside_field
from caselight.images.heat import ring_layer

_decoding = threading.Semaphore(4)  # a large montage takes 300 MB while it is decoded


class Size(StrEnum):
    THUMBNAIL = "thumbnail"
    SCREEN = "screen"
    """Quick to make and send. The page shows it until the full picture has come."""
    FULL = "full"
    """Every pixel, without loss."""


def picture(file: Path, size: Size, *, field_only: bool = False) -> tuple[bytes, str]:
    """Returns the content and its media type. Nothing of the file's header comes along.

    `field_only` blanks the border, where devices burn in the patient's name.
    """
    if size == Size.FULL:
        with _decoding:
            image = decode(read_file(file))
            return as_png(blank_outside_field(image) if field_only else image), "image/png"
    return (_thumbnail if size == Size.THUMBNAIL else _screen)(file, field_only), "image/jpeg"


def rings(file: Path, spots: Sequence[Spot]) -> bytes:
    """Returns a transparent PNG file of the picture's shape."""
    with _decoding:
        size = decode(read_file(file), at_least=512).size
    return as_png(ring_layer(size, spots))


def as_png(image: Image.Image) -> bytes:
    content = io.BytesIO()
    image.save(content, "PNG", compress_level=1, icc_profile=None)
    return content.getvalue()


# A file is named by its content, so these never go stale.
@lru_cache(maxsize=2000)
def _thumbnail(file: Path, field_only: bool) -> bytes:
    return _jpeg(file, field_only, side=256, quality=85)


@lru_cache(maxsize=64)
def _screen(file: Path, field_only: bool) -> bytes:
    return _jpeg(file, field_only, side=1280, quality=92)


def _jpeg(file: Path, field_only: bool, side: int, quality: int) -> bytes:
    with _decoding:
        image = decode(read_file(file), at_least=side * 3 // 4)
        image.thumbnail((side, side), Image.Resampling.BILINEAR)
    if field_only:
        image = blank_outside_field(image)
    content = io.BytesIO()
    image.save(content, "JPEG", quality=quality, subsampling=0, comment=b"")
    return content.getvalue()
