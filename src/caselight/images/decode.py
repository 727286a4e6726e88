"""A file's bytes to an upright 8-bit RGB picture."""

import io
from pathlib import Path

from PIL import Image, ImageOps

from caselight.domain.errors import UnreadableError


def read_file(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise UnreadableError(f"Cannot open the file: {error.strerror}.") from error


def decode(content: bytes, at_least: int | None = None) -> Image.Image:
    """With `at_least`, a large JPEG is decoded at a reduced size, no side of it below that."""
    try:
        picture = Image.open(io.BytesIO(content))
        if at_least:
            picture.draft("RGB", (at_least, at_least))
        return ImageOps.exif_transpose(picture).convert("RGB")
    except OSError as error:
        raise UnreadableError("The file is damaged, or is no image. Export it again.") from error
