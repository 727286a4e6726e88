"""How often a research copy holds back a clean image, and how much drawn lettering it finds.

python -m benchmarks.lettering DATA [SPLIT]
"""

import io
import random
import sys
from collections import defaultdict
from importlib.resources import files
from pathlib import Path

from matplotlib import get_data_path
from PIL import Image, ImageDraw, ImageFont

from benchmarks.judging import rows_of
from caselight.images.field import blank_outside_field, find_field
from caselight.images.lettering import has_lettering

SETS = ("odir", "csdi", "rahim", "edd", "angiograms")
COLOURS = ("white", "yellow", "lime", "cyan", "black", "silver")
SIZES = (0.02, 0.03, 0.05, 0.08)
"""The font's size, as a share of the picture's height. It is 8 pixels at least."""
TEXTS = ("DOE^JANE", "Erika Muster", "ID 20240042", "Roe, R. 1950-03-05", "Иванова А.")
_LATIN = Path(get_data_path()) / "fonts" / "ttf"
FONTS = {
    "sans": (_LATIN / "DejaVuSans.ttf", TEXTS),
    "bold": (_LATIN / "DejaVuSans-Bold.ttf", TEXTS),
    "mono": (_LATIN / "DejaVuSansMono.ttf", TEXTS),
    "serif": (_LATIN / "STIXGeneral.ttf", TEXTS),
    "Chinese": (files("manimgx_fonts_cjk") / "NotoSansCJK-VF.otf.ttc", ("王小明", "张三 男 54岁")),
}
_MOST_IMAGES = 300


def images_of(folder, split):
    return [row["file"] for row in rows_of(folder) if row["split"] == split][:_MOST_IMAGES]


def lettered(picture, chance):
    """Returns the picture with a line over its field, saved as JPEG, and how the line was drawn."""
    size, colour, font = map(chance.choice, (SIZES, COLOURS, list(FONTS)))
    path, texts = FONTS[font]
    face = ImageFont.truetype(path, max(8, round(size * picture.height)))
    if font == "Chinese":
        face.set_variation_by_axes([400])
    left, top, right, bottom = find_field(picture).box(picture.size)
    x, y = left + chance.uniform(0.35, 0.65) * (right - left), chance.uniform(0.2, 0.8)
    drawn, file = picture.copy(), io.BytesIO()
    place = round(x), round(top + y * (bottom - top))
    ImageDraw.Draw(drawn).text(place, chance.choice(texts), colour, face, "mm")
    drawn.save(file, "JPEG", quality=85)
    return Image.open(file).convert("RGB"), (f"size {size}", colour, font)


def main(data, split="test"):
    chance, found = random.Random(0), defaultdict(list)
    for name in SETS:
        for path in images_of(Path(data) / name, split):
            picture = Image.open(path).convert("RGB")
            found[f"{name}, as it is"].append(has_lettering(blank_outside_field(picture)))
            drawn, style = lettered(picture, chance)
            is_found = has_lettering(blank_outside_field(drawn))
            for key in (f"{name}, lettered", *style, "all lettered"):
                found[key].append(is_found)
    for key, results in sorted(found.items()):
        print(f"{key:24} {sum(results):4} of {len(results):4}  {sum(results) / len(results):.1%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
