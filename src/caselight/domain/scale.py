"""The grades that a library uses."""

import re
import tomllib
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from importlib.resources import files
from typing import Any

from caselight.domain.errors import InvalidValueError

_ROMAN = ("i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")  # X is "cannot be assessed"
_LABEL = re.compile(
    r"^(?:(?:grade|grado|stage|level|class|la|sm|los angeles|savary miller)(?: |(?=\d)))+"
)
_HEALTHY = re.compile(
    r"(?:none|normal|absent|no|negative|healthy|false|0|r0|m0|non ?referable|正常|无)"
    r"|no (?!view|image|photo|grad|result|data|read|valid|label).+"
)
_SEVERITIES = ("trace", "minimal", "mild", "moderate", "severe", "very severe", "proliferative")
_SCALE_FILES = files("caselight.domain") / "scales"


@dataclass(frozen=True)
class Scale:
    grades: tuple[str, ...]
    """Mildest first, if the scale is ordered."""
    ordered: bool = False
    name: str | None = None
    """A built-in scale's name. Only such a scale knows its disease and the fields below."""
    title: str | None = None
    disease: str | None = None
    organ: str | None = None
    paired: bool = False
    refer_from: str | None = None
    wording: Mapping[str, str] = field(default_factory=dict)
    """One factual sentence for each grade."""
    aliases: Mapping[str, list[str]] = field(default_factory=dict)
    codes: Mapping[str, Any] = field(default_factory=dict)
    """Standard codes as {"system", "code", "display"}, under "site" and "grades"."""
    open: bool = False
    """Whether the grades were gathered from the cases rather than stated by the user."""

    def parse(self, text: str, where: str = "") -> str:
        """Returns the grade that a person meant by `text`, such as "II" for "Grade 2"."""
        if (grade := self.find(text)) is None:
            place = f" in {where}" if where else ""
            title = f"the {self.title} scale" if self.title else "this library's scale"
            raise InvalidValueError(
                f"Grade '{text}'{place} is not on {title} ({', '.join(self.grades)}). "
                "Correct it, or use a library with another scale."
            )
        return grade

    def find(self, text: str) -> str | None:
        if text in self.grades:
            return text
        wanted = _plain(text)
        for grade in self.grades:
            if any(wanted == _plain(name) for name in (grade, *self.aliases.get(grade, ()))):
                return grade
        return None

    @cached_property
    def healthy(self) -> frozenset[str]:
        """Returns the grades whose name or wording says that there is no disease to speak of."""
        worded = {grade for grade, text in self.wording.items() if means_healthy(text)}
        return frozenset(worded.union(filter(means_healthy, self.grades)))

    def keeps_order_of(self, earlier: "Scale") -> bool:
        """Tells whether an earlier scale's grades rank alike here, so that its model holds."""
        shared = tuple(grade for grade in self.grades if grade in earlier.grades)
        kept = tuple(grade for grade in earlier.grades if grade in shared)
        return self.ordered == earlier.ordered and (shared == kept or not self.ordered)

    def rank(self, grade: str) -> int:
        return self.grades.index(grade)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Scale":
        return cls(**{**stored, "grades": tuple(stored["grades"])})


def means_healthy(grade: str) -> bool:
    return bool(_HEALTHY.fullmatch(_plain(grade)))


def is_paired(scale: Scale | None, stated: bool | None) -> bool | None:
    """Tells whether every image is of a left or a right eye. A scale's own organ settles it."""
    return scale.paired if scale and scale.organ else stated


def built_in_names() -> list[str]:
    return sorted(path.name.removesuffix(".toml") for path in _SCALE_FILES.iterdir())


def named_scale(text: str) -> Scale:
    """Returns a built-in scale by its name, or an order written as "a,b,c"."""
    if "," in text:
        grades = tuple(grade.strip() for grade in text.split(",") if grade.strip())
        if len({_plain(grade) for grade in grades}) != len(grades) or len(grades) < 2:
            raise InvalidValueError(f"The scale '{text}' needs two or more grades, each once.")
        return Scale(grades, ordered=True)
    name = re.sub(r"[\s_]+", "-", text.strip().casefold())
    if name not in built_in_names():
        raise InvalidValueError(
            f"There is no built-in scale '{text}'. Choose from {', '.join(built_in_names())}, "
            "or list the grades in order, as in --scale none,mild,severe."
        )
    stored = tomllib.loads((_SCALE_FILES / f"{name}.toml").read_text("utf-8"))
    return Scale.from_json({**stored, "name": name})


def inferred_scale(grades: Iterable[str]) -> Scale:
    """Returns a scale of the grades seen, ordered where they plainly are. It assumes no disease."""
    spellings: dict[str, str] = {}
    for grade in grades:
        spellings.setdefault(_plain(grade), grade.strip())
    scale = Scale(tuple(sorted(spellings.values(), key=_natural)), open=True)
    if len(spellings) < 2:
        return scale
    for place_of in (_severity_place, _number_place, _letter_place):
        places = {
            grade: -1.0 if means_healthy(plain) else place_of(plain)
            for plain, grade in spellings.items()
        }
        known = {grade: place for grade, place in places.items() if place is not None}
        if len(set(known.values())) == len(places):
            return replace(scale, grades=tuple(sorted(known, key=known.__getitem__)), ordered=True)
    return scale


def _plain(text: str) -> str:
    """Returns one spelling for "Grade II", "grade 2", "2.0" and "ii"."""
    plain = unicodedata.normalize("NFKC", text).casefold()
    plain = _LABEL.sub("", re.sub(r"(?:[\s_]|(?<=\w)-)+", " ", plain).strip())
    if plain in _ROMAN:
        return str(_ROMAN.index(plain) + 1)
    return re.sub(r"^(\d+)[.,]0+$", r"\1", plain)


def _natural(text: str) -> list[str]:
    return [part.zfill(12) if part.isdigit() else part for part in re.split(r"(\d+)", _plain(text))]


def _severity_place(plain: str) -> float | None:
    return _SEVERITIES.index(plain) if plain in _SEVERITIES else None


def _number_place(plain: str) -> float | None:
    return float(plain) if re.fullmatch(r"\d{1,2}(\.\d+)?", plain) else None


def _letter_place(plain: str) -> float | None:
    return "abcde".index(plain) if len(plain) == 1 and plain in "abcde" else None
