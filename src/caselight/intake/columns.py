"""A table's headings, to the columns that caselight knows."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from caselight.domain.errors import CaselightError
from caselight.domain.record import Eye
from caselight.intake.options import SourceOptions

HEADER_WITHIN = 50
"""Rows of title and notes that may stand above the header."""

# The first heading that a table has wins.
_HEADINGS = {
    "image": "image, image path, file path, path, image file, image file name, file name, file, "
    "image name, image id, img, photo, photograph, picture, fundus, video, imagen, 图像, 文件名",
    "patient": "patient, patient id, patient no, patient number, mrn, medical record number, "
    "hospital number, pid, subject, subject id, paciente, 患者编号, 病历号, id",
    "issuer": "issuer, issuer of patient id, assigning authority",
    "name": "name, patient name, full name, nombre, 姓名",
    "birth_date": "birth date, date of birth, dob, patient birth date, birthday, born, 出生日期",
    "date": "date, exam date, examination date, date of exam, date of examination, study date, "
    "visit date, acquisition date, capture date, fecha, 检查日期, 日期",
    "eye": "eye, laterality, image laterality, side, eye side, od os, ojo, 眼别",
    "age": "age, patient age, age years, edad, 年龄",
    "sex": "sex, gender, patient sex, patient gender, sexo, 性别",
    "keywords": "keywords, keyword, diagnostic keywords, tags, 关键词",
    "grade": "grade, grading, severity, stage, level, class, class name, label, grado, 分级",
    "report": "report, report text, findings, caption, clinical description, informe, 报告",
    "split": "split, split index, subset, partition, set, fold",
}
COLUMNS = tuple(_HEADINGS)
_OF_ONE_EYE = ("image", "keywords", "grade", "report")
_SIDE_WORDS = {Eye.RIGHT: ("right", "od", "re", "r"), Eye.LEFT: ("left", "os", "le", "l", "oi")}


@dataclass(frozen=True)
class Layout:
    """Where one image's cells are in a row. A row with both eyes has two layouts."""

    places: dict[str, int]
    eye: Eye | None = None


def plain_heading(heading: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", heading).casefold())


_PLAIN = {name: list(map(plain_heading, text.split(","))) for name, text in _HEADINGS.items()}


def known_headings(row: Sequence[str], options: SourceOptions) -> int:
    known = {heading for headings in _PLAIN.values() for heading in headings}
    known |= {plain_heading(heading) for heading in options.columns.values()}
    return sum(plain_heading(cell) in known or _side(cell)[1] in known for cell in row)


def find_header(rows: Sequence[Sequence[str]], options: SourceOptions) -> int:
    start = range(min(len(rows), HEADER_WITHIN))
    return max(start, key=lambda at: (known_headings(rows[at], options), any(rows[at])), default=0)


def find_layouts(header: Sequence[str], options: SourceOptions) -> list[Layout]:
    """Returns where each image's cells are in a row. It is empty if no column names an image."""
    named = _named_columns(options)
    plain = [plain_heading(heading) for heading in header]
    sides = [_side(heading) for heading in header]
    layouts = []
    for eye in () if "image" in named else _SIDE_WORDS:
        of_eye = [rest if side is eye else "" for side, rest in sides]
        own = {name: named[f"{eye}_{name}"] for name in _OF_ONE_EYE if f"{eye}_{name}" in named}
        places = _places(of_eye, {}, _OF_ONE_EYE) | _places(plain, own, ())
        if "image" in places:
            # An unsided grade is the patient's, and may be the other eye's alone.
            shared = [name for name in COLUMNS if name not in (*_OF_ONE_EYE, "eye")]
            places = _places(plain, named, shared) | places
            for name in set(_OF_ONE_EYE) & named.keys():
                places |= _places(of_eye, {name: named[name]}, ())
            layouts.append(Layout({n: at for n, at in places.items() if n in COLUMNS}, eye))
    layouts = layouts or [Layout(_places(plain, named, COLUMNS))]
    if "image" not in layouts[0].places:
        return []
    for heading in named.values():
        if plain_heading(heading) not in (*plain, *(rest for _, rest in sides)):
            raise CaselightError(f"There is no column '{heading}'. {list_headings(header)}")
    for layout in layouts:
        for at in layout.places.values():
            if plain.count(plain[at]) > 1:
                raise CaselightError(f"Two columns are headed '{header[at]}'. Rename one.")
    return layouts


def list_headings(header: Sequence[str]) -> str:
    headings = [heading.strip()[:40] for heading in header if heading.strip()]
    return f"The columns are: {', '.join(headings[:40]) or 'none'}."


def _named_columns(options: SourceOptions) -> dict[str, str]:
    named = dict(options.columns) | ({"grade": options.grade_from} if options.grade_from else {})
    allowed = (*COLUMNS, *(f"{eye}_{name}" for eye in Eye for name in _OF_ONE_EYE))
    for name in named.keys() - allowed:
        raise CaselightError(f"caselight has no column '{name}'. It has: {', '.join(allowed)}.")
    return named


def _places(plain: list[str], named: dict[str, str], columns: Sequence[str]) -> dict[str, int]:
    wanted = {name: plain_heading(heading) for name, heading in named.items()}
    places = {name: plain.index(text) for name, text in wanted.items() if text and text in plain}
    for name in columns:
        found = [text for text in _PLAIN[name] if text in plain and text not in wanted.values()]
        if found and name not in named:
            places[name] = plain.index(found[0])
    return places


def _side(heading: str) -> tuple[Eye | None, str]:
    """Returns (LEFT, "fundus") for "Left-Fundus", "fundus OS" or "LeftEyeFundus"."""
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading).casefold())
    for eye, side_words in _SIDE_WORDS.items():
        if len(words) > 1 and (words[0] in side_words or words[-1] in side_words):
            return eye, "".join(word for word in words if word not in (*side_words, "eye"))
    return None, ""
