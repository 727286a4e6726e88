"""What a heading says by its words alone: a side, and the columns that it may be."""

import re
import tomllib
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any

from caselight.domain.languages import plain, words_for
from caselight.domain.protocol import Protocol
from caselight.domain.protocol_file import built_in_protocols
from caselight.domain.record import Eye
from caselight.domain.scale import MAIN, Scale
from caselight.intake.entry import COLUMNS, DETAIL, GRADE_ON

LONGEST_HEADING = 60
Words = tuple[str, ...]
_OTHER = {Eye.RIGHT: Eye.LEFT, Eye.LEFT: Eye.RIGHT}
_ORGAN = {"eye", "auge", "ojo", "olho", "oeil", "occhio"}


class Strength(IntEnum):
    POSSIBLE = 0
    VAGUE = 1
    PLAIN = 2
    SCALE = 3
    """It names one of the library's scales."""
    STANDARD = 4
    """It names that scale's standard."""


@dataclass(frozen=True)
class Claim:
    strength: Strength
    rank: int = 0
    """Of two that are as strong, the lower is the more usual."""
    needs_values: bool = False
    """Whether it counts only where the column's values fit."""


@dataclass(frozen=True)
class Heading:
    text: str
    side: Eye | None
    words: Words
    """Without those of its side."""
    spelt: str
    """As it is written, without its side."""


def plain_heading(heading: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", heading).casefold())


def vocabulary(name: str) -> list[str]:
    return list(_file()[name])


def is_grade(column: str) -> bool:
    return column == MAIN or column.startswith(GRADE_ON)


def scale_columns(protocol: Protocol | None) -> dict[str, Scale]:
    # A scale from --also-grade keeps its own column, even while the library has no other.
    return {
        MAIN if at == 0 and (scale.name or scale.key == MAIN) else GRADE_ON + scale.key: scale
        for at, scale in enumerate(protocol.scales if protocol else ())
    }


def scale_named_by(heading: str, scales: Iterable[Scale]) -> Scale | None:
    return next((s for s in scales if plain_heading(heading) in _scale_headings(s)), None)


def read_headings(texts: Sequence[str]) -> list[Heading]:
    """Returns each heading with its side, which the others decide: "R grade" needs an "L grade"."""
    written = [_written_words(text) for text in texts]
    words = [tuple(map(plain, each)) for each in written]
    whole = {"".join(each) for each in words}
    used = {side for each in words for word in each if len(word) > 1 and (side := _side_of(word))}
    headings = []
    for text, spelt, own in zip(texts, written, words, strict=True):
        side, at = next(_sides(own, whole, used), (None, None))
        if side and at is None:  # run together, as in "RR" and "LR"
            spelt = [_without_side(own[0], side, whole)]
        elif side:
            spelt = [w for n, w in enumerate(spelt) if n != at and own[n] not in _ORGAN]
        headings.append(Heading(text, side, tuple(map(plain, spelt)), " ".join(spelt)))
    return headings


def claims(heading: Heading, protocol: Protocol | None) -> dict[str, Claim]:
    """Returns the columns that a heading may be."""
    if heading.text.startswith(DETAIL) or not (heading.words or heading.side):
        return {}
    found = dict(_general_claims("".join(heading.words)))
    if protocol and protocol.organs and "eye" in found and found["eye"].needs_values:
        del found["eye"]  # a patient's position, or a lesion's side
    scales = scale_columns(protocol)
    of_scales = {
        column: claim
        for column, scale in scales.items()
        if protocol and (claim := _scale_claim(heading.words, scale, protocol))
    }
    if of_scales:
        return of_scales
    if MAIN not in found and (claim := _worded_grade(heading.words, scales.get(MAIN))):
        found[MAIN] = claim
    return found


def _scale_claim(words: Words, scale: Scale, protocol: Protocol) -> Claim | None:
    standard = _words(scale.name or "")
    if "".join(words) in _scale_headings(scale):
        is_standard = "".join(standard) in "".join(words) and standard
        return Claim(Strength.STANDARD if is_standard else Strength.SCALE)
    if not (scale.name or scale.disease) or scale.find("".join(words)):
        return None  # a scale that was gathered from a column has only that heading
    names = _words(scale.key), _words(scale.disease or "")[-1:], _words(scale.letter)
    about = {
        *standard,
        *_words(f"{scale.key} {scale.letter} {scale.title or ''} {scale.disease or ''}"),
    }
    said = [w for word in words for w in _words(protocol.terms.spelt_out(word))]
    if _beside_a_grade(set(said) - about - set(words).intersection(about)):
        if standard and set(standard) <= set(said):
            return Claim(Strength.STANDARD, 1, needs_values=True)
        if any(name and set(name) <= set(said) for name in names):
            return Claim(Strength.SCALE, 1, needs_values=True)
    return None


def _worded_grade(words: Words, scale: Scale | None) -> Claim | None:
    """Gives the claim of "Final grade" and, where the scale has no known disease, "DR level"."""
    if set(words).isdisjoint(vocabulary("grade_words")):
        return None
    if _beside_a_grade(set(words)):
        return Claim(Strength.PLAIN, len(words) + 100, needs_values=True)
    known = () if scale and scale.name else (each.protocol() for each in built_in_protocols())
    is_of_a_disease = any(each.scale and _scale_claim(words, each.scale, each) for each in known)
    return Claim(Strength.POSSIBLE, needs_values=True) if is_of_a_disease else None


def _beside_a_grade(words: set[str]) -> bool:
    silent = {*vocabulary("grade_words"), *vocabulary("neutral_words")}
    return all(word in silent or word.isdigit() for word in words)


def _scale_headings(scale: Scale) -> list[str]:
    names = (plain_heading(name) for name in (scale.key, scale.name) if name and name != MAIN)
    headings = (h for name in names if name for h in (f"grade{name}", name, f"{name}grade"))
    return [heading for heading in headings if heading not in COLUMNS]


@lru_cache(maxsize=4096)
def _general_claims(letters: str) -> dict[str, Claim]:
    found: dict[str, Claim] = {}
    for column, strength, pattern in _patterns():
        if column not in found and (match := pattern.fullmatch(letters)):
            rank = int((match.lastgroup or "_0")[1:])
            found[column] = Claim(strength, rank, needs_values=strength is Strength.POSSIBLE)
    return found


@cache
def _patterns() -> list[tuple[str, Strength, re.Pattern[str]]]:
    def pattern(forms: list[str]) -> str:
        return "|".join(f"(?P<_{rank}>{form.replace(' ', '')})" for rank, form in enumerate(forms))

    return [
        (column, Strength[strength.upper()], re.compile(pattern(forms)))
        for column, lists in _file()["columns"].items()
        for strength, forms in lists.items()
    ]


def _sides(words: Words, whole: set[str], used: set[Eye]) -> Iterator[tuple[Eye, int | None]]:
    """Gives each side that a heading may have, with the place of its word, the surest first.

    `whole` has all the table's headings, and `used` the sides that it writes with several letters.
    """
    found = [(eye, at) for at, word in enumerate(words) if (eye := _side_of(word))]
    if len({eye for eye, at in found if len(words[at]) > 1}) > 1:
        return  # "OD/OS" is about both
    yield from ((eye, at) for eye, at in found if words[at] not in _file()["side_codes"][eye])
    rests = {at: ("".join(words[:at]), "".join(words[at + 1 :])) for _, at in found}
    for eye, at in found:
        is_letter = len("".join(words)) == 1  # a lone R is a side only beside a lone L
        twins = (each for each in _side_words(_OTHER[eye]) if len(each) == 1 or not is_letter)
        if any(twin.join(rests[at]) in whole for twin in twins):
            yield eye, at
    for eye, at in found:
        is_image = "image" in _general_claims("".join(rests[at])) and any(rests[at])
        if len(words[at]) > 1 and (_OTHER[eye] in used or is_image):
            yield eye, at
    if len(words) == 1 and not found:
        yield from ((eye, None) for eye in _OTHER if _without_side(words[0], eye, whole))


def _without_side(word: str, eye: Eye, whole: set[str]) -> str:
    """Returns the rest of a word that starts or ends with this side, if it has a twin."""
    others = _side_words(_OTHER[eye])
    for own in _side_words(eye):
        if word.startswith(own) and any(other + word[len(own) :] in whole for other in others):
            return word[len(own) :]
        if word.endswith(own) and any(word[: -len(own)] + other in whole for other in others):
            return word[: -len(own)]
    return ""


def _side_of(word: str) -> Eye | None:
    return next((eye for eye in _OTHER if word in _side_words(eye)), None)


@cache
def _side_words(eye: Eye) -> list[str]:
    """Returns the words and codes for a side, the longest first."""
    words = {*words_for("eye", eye), *_file()["side_codes"][eye]}
    return sorted(words, key=lambda word: (-len(word), word))


@lru_cache(maxsize=4096)
def _words(text: str) -> Words:
    return tuple(map(plain, _written_words(text)))


def _written_words(text: str) -> list[str]:
    """Returns the words of "Left-Fundus", "LeftEyeFundus" or "grade2"."""
    composed = unicodedata.normalize("NFKC", text[: 4 * LONGEST_HEADING])
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", composed))


@cache
def _file() -> dict[str, Any]:
    return tomllib.loads((files("caselight.intake") / "headings.toml").read_text("utf-8"))
