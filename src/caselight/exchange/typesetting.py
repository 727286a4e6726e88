"""PDF/A on the clinic's letterhead, set by Typst. `stationery.typ` holds what all layouts share."""

import base64
import io
import json
import logging
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

import typst
from PIL import Image, ImageOps

from caselight.domain.errors import CaselightError
from caselight.domain.report import Report
from caselight.exchange.characters import plain_text
from caselight.exchange.document import Document
from caselight.exchange.fonts import FAMILIES, STANDARD, drawable, load_fonts

_LOGO_BOX = (1200, 300)
_log = logging.getLogger(__name__)


def typeset(
    layout: str, data: Mapping[str, Any], document: Document, pictures: Mapping[str, bytes]
) -> bytes:
    """Returns the same bytes for the same input. It is set in memory, and writes no file."""
    own_fonts, logo, letterhead = document.folder / "fonts", _logo(document), document.letterhead
    stationery = {
        "paper": letterhead.paper,
        "fonts": FAMILIES,
        "clinic": plain_text(letterhead.name),
        "address": plain_text(letterhead.address),
        "logo": bool(logo),
    }
    text = json.dumps({**data, **stationery}, ensure_ascii=False, indent=0)
    sources = {
        **pictures,
        "logo.svg": logo,
        "data.json": drawable(text, own_fonts).encode(),
        "stationery.typ": (files(__package__) / "stationery.typ").read_bytes(),
        "main.typ": (files(__package__) / layout).read_bytes(),
    }
    try:
        return typst.compile(  # type: ignore[call-overload, no-any-return]  # its stub is behind
            sources,
            font_paths=load_fonts(own_fonts),
            pdf_standards=STANDARD,
            timestamp=int(document.report.signed_at.timestamp()),
        )
    except typst.TypstError as error:
        raise CaselightError(f"The PDF cannot be set: {error.message}.") from error


def footer(report: Report) -> list[str]:
    """Returns what ties a loose page to its patient and its report."""
    record, version = report.record, f"Report {report.uid[:8]}, version {report.version}"
    pieces = filter(None, (record.name, record.patient, version))
    return [" ".join(plain_text(piece).split()) for piece in pieces]


def in_svg(picture: Image.Image, format: str, **options: Any) -> bytes:
    """Returns the picture wrapped in SVG, since Typst takes only text from memory."""
    picture.save(file := io.BytesIO(), format, **options)
    size = f'width="{picture.width}" height="{picture.height}"'
    link = f"data:image/{format};base64,{base64.b64encode(file.getvalue()).decode()}"
    svg = f'<svg xmlns="http://www.w3.org/2000/svg" {size}><image {size} href="{link}"/></svg>'
    return svg.encode()


def _logo(document: Document) -> bytes:
    """Returns the logo, or nothing where it is unusable: no report waits for a logo."""
    if document.letterhead.logo is None:
        return b""
    path = document.folder / document.letterhead.logo
    try:
        with Image.open(path, formats=["PNG", "JPEG"]) as opened:
            logo = ImageOps.exif_transpose(opened).convert("RGBA")
        logo.thumbnail(_LOGO_BOX)
        return in_svg(logo, "png", icc_profile=None)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        _log.warning("The logo %s is no usable PNG or JPEG file, and is left out.", path)
        return b""
