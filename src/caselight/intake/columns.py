"""A table's headings, to the columns that caselight knows."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from caselight.domain.errors import CaselightError
from caselight.domain.protocol import Protocol
from caselight.domain.record import Eye
from caselight.domain.scale import MAIN, Scale
from caselight.intake.entry import DETAIL, GRADE_ON
from caselight.intake.options import SourceOptions

HEADER_WITHIN = 50
"""Rows of title and notes that may stand above the header."""
MOST_DETAILS = 50
LONGEST_HEADING = 60
WHY_LEFT_OUT = ("where", "cause")
"""The last columns of a table of what was left out, which are not about the cases."""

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
    "organ": "organ, site, location, anatomical site, anatomical location, anatomy, body part, "
    "landmark, region, 部位",
    "series": "series, series id",
}
COLUMNS = tuple(_HEADINGS)
_OF_ONE_EYE = ("image", "keywords", "grade", "report")
_SIDE_WORDS = {Eye.RIGHT: ("right", "od", "re", "r"), Eye.LEFT: ("left", "os", "le", "l", "oi")}
_Known = Mapping[str, Sequence[str]]
"""For each column, its plain headings."""


@dataclass(frozen=True)
class Layout:
    """Where one image's cells are in a row. A row with both eyes has two layouts."""

    places: dict[str, int]
    eye: Eye | None = None
    by_eye: dict[Eye, dict[str, int]] = field(default_factory=dict)
    """Where a row has one image but both eyes' grades, the places that depend on its eye."""


def plain_heading(heading: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", heading).casefold())


_PLAIN = {name: list(map(plain_heading, text.split(","))) for name, text in _HEADINGS.items()}


def is_grade(column: str) -> bool:
    return column == MAIN or column.startswith(GRADE_ON)


def is_of_one_eye(column: str) -> bool:
    return column in _OF_ONE_EYE or is_grade(column)


def scale_named_by(heading: str, scales: Iterable[Scale]) -> Scale | None:
    return next((s for s in scales if plain_heading(heading) in _scale_headings(s)), None)


def known_headings(row: Sequence[str], options: SourceOptions) -> int:
    known = {heading for headings in _known(options.protocol).values() for heading in headings}
    known |= {plain_heading(heading) for heading in options.columns.values()}
    return sum(not known.isdisjoint(map(plain_heading, (cell, _side(cell)[1]))) for cell in row)


def find_header(rows: Sequence[Sequence[str]], options: SourceOptions) -> int:
    start = range(min(len(rows), HEADER_WITHIN))
    return max(start, key=lambda at: (known_headings(rows[at], options), any(rows[at])), default=0)


def find_layouts(
    header: Sequence[str], body: Sequence[Sequence[str]], options: SourceOptions
) -> list[Layout]:
    """Returns where each image's cells are in a row. It is empty if no column names an image."""
    named, known = _named_columns(options), _known(options.protocol)
    plain = [plain_heading(heading) for heading in header]
    # A "site" or "location" is as often the clinic's, so it must name some organ to be one.
    known["organ"] = [
        text
        for text in known["organ"]
        if text in plain and any(map(options.find_organ, _values(body, plain.index(text))))
    ]
    of_eyes = {eye: _places_of_eye(header, eye, named, known) for eye in _SIDE_WORDS}
    # An unsided grade is the patient's, and may be the other eye's alone.
    shared = _places(plain, named, known, [n for n in known if not is_of_one_eye(n)])
    shared = {n: at for n, at in shared.items() if n in known and not is_of_one_eye(n)}
    layouts = [
        Layout({n: at for n, at in (shared | own).items() if n != "eye"}, eye)
        for eye, own in of_eyes.items()
        if "image" in own and "image" not in named
    ] or [_single_layout(_places(plain, named, known, known), of_eyes, known)]
    if "image" not in layouts[0].places:
        return []
    _check_named(header, named, layouts)
    for at in _used(layouts):
        if plain.count(plain[at]) > 1:
            raise CaselightError(f"Two columns are headed '{header[at]}'. Rename one.")
    if options.answers:
        _place_details(header, layouts)
    return layouts


def rival_of_grade(meanings: Mapping[str, str]) -> str | None:
    """Returns a heading such as "Grade" that lost to another column, which holds the main grade."""
    lost = (
        h for h, meaning in meanings.items() if meaning == "detail" and MAIN in meanings.values()
    )
    return next((heading for heading in lost if plain_heading(heading) == MAIN), None)


def list_headings(header: Sequence[str]) -> str:
    headings = [heading.strip()[:40] for heading in header if heading.strip()]
    return f"The columns are: {', '.join(headings[:40]) or 'none'}."


def _known(protocol: Protocol | None) -> dict[str, list[str]]:
    """Returns the columns of a library. A scale's own headings come before any general one."""
    known = dict(_PLAIN)
    for scale, column in _scale_columns(protocol):
        own = _scale_headings(scale)
        known = {name: [h for h in headings if h not in own] for name, headings in known.items()}
        known[column] = own + known.get(column, [])
    return known


def _scale_columns(protocol: Protocol | None) -> list[tuple[Scale, str]]:
    # A scale from --also-grade keeps its own column, even while the library has no other.
    return [
        (s, MAIN if at == 0 and (s.name or s.key == MAIN) else GRADE_ON + s.key)
        for at, s in enumerate(protocol.scales if protocol else ())
    ]


def _scale_headings(scale: Scale) -> list[str]:
    names = (plain_heading(name) for name in (scale.key, scale.name) if name and name != MAIN)
    headings = (h for name in names if name for h in (f"grade{name}", name, f"{name}grade"))
    return [heading for heading in headings if heading not in COLUMNS]


def _named_columns(options: SourceOptions) -> dict[str, str]:
    """Returns the user's heading for each column that they named."""
    names = {s.key: column for s, column in _scale_columns(options.protocol)}
    names = dict(zip(COLUMNS, COLUMNS, strict=True)) | names
    names |= {f"{e}_{n}": f"{e}_{c}" for e in Eye for n, c in names.items() if is_of_one_eye(c)}
    by_plain_name = {plain_heading(name): column for name, column in names.items()}
    named = {}
    for name, heading in options.columns.items():
        if plain_heading(name) not in by_plain_name:
            raise CaselightError(f"caselight has no column '{name}'. It has: {', '.join(names)}.")
        named[by_plain_name[plain_heading(name)]] = heading
    if not (options.protocol and options.protocol.organs):
        named.pop("organ", None)
    return named | ({MAIN: options.grade_from} if options.grade_from else {})


def _check_named(header: Sequence[str], named: Mapping[str, str], layouts: list[Layout]) -> None:
    for column, heading in named.items():
        among = (header[at] for at in _used(layouts)) if is_grade(column) else header
        if plain_heading(heading) not in {
            plain_heading(t) for h in among for t in (h, _side(h)[1])
        }:
            raise CaselightError(f"There is no column '{heading}'. {list_headings(header)}")


def _places(
    plain: list[str], named: Mapping[str, str], known: _Known, columns: Iterable[str]
) -> dict[str, int]:
    wanted = {name: plain_heading(heading) for name, heading in named.items()}
    places = {name: plain.index(text) for name, text in wanted.items() if text and text in plain}
    for name in columns:
        found = [text for text in known[name] if text in plain and text not in wanted.values()]
        if found and name not in named:
            places[name] = plain.index(found[0])
    return places


def _places_of_eye(
    header: Sequence[str], eye: Eye, named: Mapping[str, str], known: _Known
) -> dict[str, int]:
    """Returns the columns with this eye's side, and those that the user named for both eyes."""
    columns, sides = list(filter(is_of_one_eye, known)), list(map(_side, header))
    plain = list(map(plain_heading, header))
    sided = [plain_heading(rest) if side is eye else "" for side, rest in sides]
    not_others = [
        p if side in (None, eye) else "" for p, (side, _) in zip(plain, sides, strict=True)
    ]
    for_both = {name: named[name] for name in columns if name in named}
    own = {name: named[f"{eye}_{name}"] for name in columns if f"{eye}_{name}" in named}
    return (
        _places(not_others, for_both, known, ())
        | _places(sided, for_both, known, columns)
        | _places(plain, own, known, ())
    )


def _single_layout(
    places: dict[str, int], of_eyes: dict[Eye, dict[str, int]], known: _Known
) -> Layout:
    places = {name: at for name, at in places.items() if name in known}
    sided = of_eyes[Eye.RIGHT].keys() & of_eyes[Eye.LEFT].keys() - places.keys()
    grades = [name for name in sided if is_grade(name) and "eye" in places]
    return Layout(
        places, by_eye={e: {n: own[n] for n in grades} for e, own in of_eyes.items() if grades}
    )


def _place_details(header: Sequence[str], layouts: list[Layout]) -> None:
    """Gives the other columns their places. In a row with both eyes, a sided one is that eye's."""
    ours = WHY_LEFT_OUT if set(WHY_LEFT_OUT) <= set(header) else ()
    used = _used(layouts)
    others = [at for at, h in enumerate(header) if h.strip() and at not in used and h not in ours]
    for at in others[:MOST_DETAILS]:
        heading = " ".join(header[at].split()).removeprefix(DETAIL)
        side, rest = _side(heading)
        for layout in layouts:
            if layout.eye is None or side in (None, layout.eye):
                name = DETAIL + (rest if layout.eye and rest else heading)[:LONGEST_HEADING]
                layout.places[f"{name} ({at + 1})" if name in layout.places else name] = at


def _used(layouts: list[Layout]) -> set[int]:
    places = (each for layout in layouts for each in (layout.places, *layout.by_eye.values()))
    return {at for each in places for at in each.values()}


def _values(body: Sequence[Sequence[str]], at: int) -> set[str]:
    return {cells[at] for cells in body if at < len(cells)}


def _side(heading: str) -> tuple[Eye | None, str]:
    """Returns (LEFT, "Fundus") for "Left-Fundus", "Fundus OS" or "LeftEyeFundus"."""
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading))
    for eye, side_words in _SIDE_WORDS.items():
        if len(words) > 1 and {words[0].casefold(), words[-1].casefold()} & set(side_words):
            return eye, " ".join(w for w in words if w.casefold() not in (*side_words, "eye"))
    return None, ""
