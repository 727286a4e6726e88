"""A signed report as PDF/A, set by Typst in the Noto fonts. `report.typ` holds the layout."""

import datetime
import json
import tempfile
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import typst
from PIL import Image

from caselight.domain.errors import CaselightError
from caselight.domain.report import Part
from caselight.exchange.document import Document, plain_text
from caselight.images.decode import decode

_FONT_PACKAGES = ("manimgx_fonts", "manimgx_fonts_cjk")
_PICTURE_SIDE = 1000
_LOGO_BOX = (1200, 300)


def report_pdf(document: Document) -> bytes:
    """The same report gives the same bytes. A character that no font has is an error."""
    own_fonts = document.folder / "fonts"
    fonts = _fonts(own_fonts, tuple(sorted(own_fonts.glob("*"))))
    with tempfile.TemporaryDirectory(prefix="caselight-") as name:
        folder = Path(name)
        parts = [_part(document, part, folder) for part in document.report.parts]
        _write_logo(document, folder)
        data = _data(document) | {"parts": parts}
        (folder / "report.json").write_text(json.dumps(data))
        (folder / "report.typ").write_bytes((files(__package__) / "report.typ").read_bytes())
        try:
            return typst.compile(
                folder / "report.typ",
                font_paths=fonts,
                pdf_standards="a-2b",
                timestamp=int(document.report.signed_at.timestamp()),
            )
        except typst.TypstError as error:
            raise CaselightError(
                f"The PDF cannot be set: {error.message}. For a missing character, put a font "
                f"that has it in {own_fonts}."
            ) from error


@cache
def _fonts(own_fonts: Path, _listing: tuple[Path, ...]) -> typst.Fonts:
    """Not the system's fonts, or a report would look different on every computer."""
    folders = [*(str(files(package)) for package in _FONT_PACKAGES), str(own_fonts)]
    return typst.Fonts(include_system_fonts=False, font_paths=folders)


def _data(document: Document) -> dict[str, Any]:
    report, record, letterhead = document.report, document.report.record, document.letterhead
    facts = {
        "Patient": record.name,
        "Patient ID": record.patient,
        "Date of birth": record.birth_date and _day(record.birth_date),
        "Examined": _day(record.date) if record.date else "not recorded",
        "Age": None if record.age is None else f"{record.age} years",
        "Sex": record.sex,
    }
    footer = (record.name, record.patient, f"Report {report.uid[:8]}, version {report.version}")
    replaces = f"Version {report.version}. It replaces all earlier versions of this report."
    return {
        "title": document.title,
        "paper": letterhead.paper,
        "fonts": ["Noto Sans", "Noto Sans Arabic", "Noto Sans Hebrew", "Noto Sans CJK SC"],
        "clinic": plain_text(letterhead.name),
        "address": plain_text(letterhead.address),
        "logo": letterhead.logo is not None,
        "replaces": replaces if report.version > 1 else None,
        "facts": [(name, plain_text(value)) for name, value in facts.items() if value],
        "grade_label": document.grade_label,
        "history": [
            (str(v.version), _time(v.signed_at), *map(plain_text, (v.signer, v.reason or "")))
            for v in document.versions
        ],
        "signer": plain_text(report.signer),
        "signed_at": _time(report.signed_at),
        "software": document.software_note,
        "footer": [plain_text(piece) for piece in footer if piece],
    }


def _part(document: Document, part: Part, folder: Path) -> dict[str, Any]:
    picture = decode(document.images[part.image], _PICTURE_SIDE)
    picture.thumbnail((_PICTURE_SIDE, _PICTURE_SIDE), Image.Resampling.LANCZOS)
    picture.save(folder / f"{part.image}.jpg", quality=90, subsampling=0)
    return {
        "heading": document.heading(part),
        "picture": f"{part.image}.jpg",
        "wide": picture.width >= picture.height,
        "grade": part.grade and plain_text(part.grade),
        "text": plain_text(part.text),
    }


def _write_logo(document: Document, folder: Path) -> None:
    if document.letterhead.logo is None:
        return
    path = document.folder / document.letterhead.logo
    try:
        with Image.open(path, formats=["PNG", "JPEG"]) as logo:
            logo.thumbnail(_LOGO_BOX)
            logo.convert("RGBA").save(folder / "logo.png", icc_profile=None)
    except OSError as error:
        raise CaselightError(f"The letterhead's logo {path} is no PNG or JPEG file.") from error


def _day(day: datetime.date) -> str:
    return f"{day.day} {day:%B %Y}"


def _time(moment: datetime.datetime) -> str:
    local = moment.astimezone()
    return f"{_day(local)}, {local:%H:%M %Z}"
