"""A signed report as PDF/A, set by Typst. `report.typ` holds the layout."""

import base64
import datetime
import io
import json
import logging
from importlib.resources import files
from typing import Any

import typst
from PIL import Image, ImageOps

from caselight.domain.errors import CaselightError
from caselight.exchange.characters import plain_text
from caselight.exchange.document import Document
from caselight.exchange.fonts import FAMILIES, STANDARD, drawable, load_fonts
from caselight.images.decode import decode

_PICTURE_SIDE = 1000
_LOGO_BOX = (1200, 300)
_log = logging.getLogger(__name__)


def report_pdf(document: Document) -> bytes:
    """Returns the same bytes for the same document. It is set in memory, and writes no file."""
    own_fonts, logo = document.folder / "fonts", _logo(document)
    sources = {f"{image}.svg": _picture(content) for image, content in document.images.items()}
    data = json.dumps(_data(document) | {"logo": bool(logo)}, ensure_ascii=False, indent=0)
    sources |= {
        "logo.svg": logo,
        "report.json": drawable(data, own_fonts).encode(),
        "main.typ": (files(__package__) / "report.typ").read_bytes(),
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


def _data(document: Document) -> dict[str, Any]:
    report, record, letterhead = document.report, document.report.record, document.letterhead
    details = {
        "Patient": record.name,
        "Patient ID": record.patient,
        "Date of birth": record.birth_date and _day(record.birth_date),
        "Examined": _day(record.date) if record.date else "not recorded",
        "Age": None if record.age is None else f"{record.age} years",
        "Sex": record.sex,
        "ID issued by": record.issuer,
    }
    footer = (record.name, record.patient, f"Report {report.uid[:8]}, version {report.version}")
    replaces = f"Version {report.version}. It replaces all earlier versions of this report."
    return {
        "title": document.title,
        "paper": letterhead.paper,
        "fonts": FAMILIES,
        "clinic": plain_text(letterhead.name),
        "address": plain_text(letterhead.address),
        "replaces": replaces if report.version > 1 else None,
        "superseded": _superseded(document),
        "details": [(name, plain_text(value)) for name, value in details.items() if value],
        "grade_label": document.grade_label,
        "parts": [
            {
                "heading": document.heading(part),
                "picture": f"{part.image}.svg",
                "grade": part.grade and plain_text(part.grade),
                "text": plain_text(part.text),
            }
            for part in report.parts
        ],
        "history": [
            (str(v.version), _time(v.signed_at), *map(plain_text, (v.signer, v.reason or "")))
            for v in document.versions
        ],
        "signer": plain_text(report.signer),
        "signed_at": _time(report.signed_at),
        "software": document.software_note,
        "footer": [" ".join(plain_text(piece).split()) for piece in footer if piece],
    }


def _superseded(document: Document) -> str | None:
    if (latest := document.superseded_by) is None:
        return None
    advice = "It is not this patient's report." if document.is_misfiled else "Do not rely on it."
    return f"SUPERSEDED by version {latest.version} of {_time(latest.signed_at)}. {advice}"


def _picture(original: bytes) -> bytes:
    picture = decode(original, _PICTURE_SIDE)
    picture.thumbnail((_PICTURE_SIDE, _PICTURE_SIDE), Image.Resampling.LANCZOS)
    return _in_svg(picture, "jpeg", quality=90, subsampling=0)


def _in_svg(picture: Image.Image, format: str, **options: Any) -> bytes:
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
        return _in_svg(logo, "png", icc_profile=None)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        _log.warning("The logo %s is no usable PNG or JPEG file, and is left out.", path)
        return b""


def _day(day: datetime.date) -> str:
    return f"{day.day} {day:%B %Y}"


def _time(moment: datetime.datetime) -> str:
    local = moment.astimezone()
    return f"{_day(local)}, {local:%H:%M %Z}"
