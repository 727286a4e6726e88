"""The fonts that a PDF is set in, and which characters they cannot draw."""

import re
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Final

import typst

from caselight.exchange.characters import marked

FAMILIES = ["Noto Sans", "Noto Sans Arabic", "Noto Sans Hebrew", "Noto Sans CJK SC"]
STANDARD: Final = "a-2b"
_PACKAGES = ("manimgx_fonts", "manimgx_fonts_cjk")
_TRIAL = f"#set text(font: {tuple(FAMILIES)})\n#sys.inputs.text".replace("'", '"').encode()
_PRIVATE_USE = "[\ue000-\uf8ff\U000f0000-\U0010ffff]"
# One font must hold both a letter and its accents. So characters are tried alone, then with the
# marks that follow them, and at last in their lines.
_PIECES = (r"[^\0-~]", r".[^\w\0-~]+", r".+")


def load_fonts(own: Path, *, with_typsts: bool = True) -> typst.Fonts:
    """Returns Noto and the library's own fonts. The system's would differ between computers."""
    return _load(own, with_typsts, tuple(sorted(own.glob("*"))))


def drawable(text: str, own: Path) -> str:
    """Returns the text with a mark for whatever no font can draw, which PDF/A would refuse."""
    # Typst's own fonts keep logos and ornaments at private-use code points.
    text = _mark_missing(text, _PRIVATE_USE, load_fonts(own, with_typsts=False))
    for piece in _PIECES:
        text = _mark_missing(text, piece, load_fonts(own))
    return text


def _mark_missing(text: str, piece: str, fonts: typst.Fonts) -> str:
    pieces = sorted({each for each in re.findall(piece, text) if not each.isascii()})
    marks = {each: marked(each) for each in _missing(pieces, fonts)} if pieces else {}
    return re.sub(piece, lambda found: marks.get(found[0], found[0]), text)


def _missing(pieces: list[str], fonts: typst.Fonts) -> list[str]:
    """Returns the pieces that Typst refuses, which are found by halving the list."""
    try:
        inputs = {"text": "\n".join(pieces)}
        typst.compile(_TRIAL, font_paths=fonts, sys_inputs=inputs, pdf_standards=STANDARD)
    except typst.TypstError:
        half = len(pieces) // 2
        return _missing(pieces[:half], fonts) + _missing(pieces[half:], fonts) if half else pieces
    return []


@cache
def _load(own: Path, with_typsts: bool, _listing: tuple[Path, ...]) -> typst.Fonts:
    folders = [*(str(files(package)) for package in _PACKAGES), str(own)]
    return typst.Fonts(False, include_embedded_fonts=with_typsts, font_paths=folders)
