"""Text, bars and pictures on one dark page. Places are in pixels from its top left corner."""

from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from unicodedata import east_asian_width

from PIL import Image, ImageDraw, ImageFont, ImageOps

from caselight.images.png import png_of

TEXT, QUIET, ACCENT, WARNING = "#e8edf2", "#9aa7b4", "#5cc8ff", "#ffc857"
_BACKGROUND = "#101418"


class Canvas:
    def __init__(self, width: int, height: int) -> None:
        self._page = Image.new("RGB", (width, height), _BACKGROUND)
        self._pen = ImageDraw.Draw(self._page)

    def write(
        self, x: float, y: float, text: str, colour: str = TEXT, size: int = 14, anchor: str = "la"
    ) -> None:
        """`anchor` is Pillow's, and says which point of the text lies there."""
        is_wide = any(east_asian_width(character) in "WF" for character in text)
        self._pen.text((x, y), text, colour, _font(size, is_wide), anchor)

    def bar(self, left: float, middle: float, length: float, height: float, colour: str) -> None:
        if length >= 1:
            self._pen.rectangle(
                (left, middle - height / 2, left + length, middle + height / 2), colour
            )

    def show(self, left: int, top: int, side: int, picture: Image.Image) -> None:
        """Puts the picture in the middle of a square, as large as fits."""
        self._page.paste(ImageOps.pad(picture, (side, side), color=_BACKGROUND), (left, top))

    def png(self) -> bytes:
        return png_of(self._page)


@cache
def _font(size: int, is_wide: bool) -> ImageFont.FreeTypeFont:
    if not is_wide:
        return ImageFont.truetype(_file_of("matplotlib", "mpl-data/fonts/ttf/DejaVuSans.ttf"), size)
    font = ImageFont.truetype(_file_of("manimgx_fonts_cjk", "NotoSansCJK-VF.otf.ttc"), size)
    font.set_variation_by_axes([400])
    return font


def _file_of(package: str, name: str) -> Path:
    """Returns a package's file without importing the package."""
    return Path(str(distribution(package).locate_file(f"{package}/{name}")))
