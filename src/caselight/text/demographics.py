"""Age, sex and skin colour in a text."""

import re

from caselight.domain.record import Record, Sex
from caselight.text.sentences import mend

_NUMBER = (
    r"(?:\d{1,3}|(?:twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety)(?:[- ][a-z]{3,5})?"
    r"|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|[a-z]{3,5}teen)"
)
_AGE = (
    rf"(?<![\w.]){_NUMBER}[- ]*(?:(?:years?|yrs?|months?|weeks?|days?)[- ]*(?:old|of age)\b"
    r"|y/?o\b|y\.o\.?|(?:years?|yrs?|y)(?=,? (?:fe)?male\b))"
    r"|\baged?:? \d{1,3}(?: years)?\b|(?:年龄[:：]?)?\d{1,3} ?[岁歳]"
)
AGE = re.compile(_AGE, re.I)
_FEMALE = r"female|woman|lady|girl"
_MALE = r"male|man|gentleman|boy"
_SEXES = {
    Sex.FEMALE: re.compile(rf"\b(?:{_FEMALE}|she|her|mrs|ms)\b(?<!\bMS)|女", re.I),
    Sex.MALE: re.compile(rf"\b(?:{_MALE}|he|his|him)\b(?<!\bHE)|男", re.I),
}
_ORIGIN = r"caucasian|african[- ]american|afro-caribbean|hispanic|latin[oa]|(?:south |east )?asian"
_COLOUR = rf"(?:{_ORIGIN}|white|black|brown|african|indian|chinese|arab|\w+-skinned)"
_STAGE = r"(?:young|elderly|older|old|middle-aged|adult|teenage)"
_NOUN = rf"(?:(?:{_FEMALE}|{_MALE})(?: patient)?|patient|child|infant|[WB][MF])\b"
_SKIN = re.compile(rf"\b(?:{_COLOUR} (?={_NOUN})|(?:{_ORIGIN}|\w+-skinned)\b)", re.I)
_TRAITS = rf"(?:(?:{_STAGE}|{_COLOUR}),? ){{0,6}}"
_PERSON = re.compile(
    rf"(?:{_AGE})(?:,? ?{_TRAITS}{_NOUN}| (?:{_COLOUR}|[MF])\b(?! \w+ (?:spot|lesion)))?"
    rf"|\b(?:sex: ?)?{_TRAITS}{_NOUN}(?:,? \(?(?:{_AGE})\)?)?|\b(?:{_ORIGIN})\b",
    re.I,
)
_CHINESE_PERSON = re.compile(
    r"(?:患者)?(?:性别[:：]?)?(?:[男女]性?|(?:年龄[:：]?)?\d{1,3} ?[岁歳])(?:患者)?"
)
PATIENT = "patient"
"""Stands for a person's age, sex and skin colour in the text that drafters learn from."""


def ages_in(text: str) -> set[int]:
    """Ages in whole years, where they are written in digits."""
    return {
        0 if re.search("month|week|day", found[0], re.I) else int(digits[0])
        for found in AGE.finditer(text)
        if (digits := re.search(r"\d+", found[0]))
    }


def sexes_in(text: str) -> set[Sex]:
    return {sex for sex, mention in _SEXES.items() if mention.search(text)}


def has_skin_colour(text: str) -> bool:
    return bool(_SKIN.search(text))


def contradicts_age(text: str, record: Record, keywords: tuple[str, ...] = ()) -> bool:
    """Tells whether a text gives an age that the record does not, or failing that the keywords."""
    given = ages_in(", ".join(keywords)) if record.age is None else {record.age}
    return bool(ages_in(text) - given)


def contradicts_sex(text: str, record: Record, keywords: tuple[str, ...] = ()) -> bool:
    given = sexes_in(", ".join(keywords)) if record.sex is None else {record.sex}
    return bool(sexes_in(text) - given)


def without_demographics(text: str) -> str:
    """Turns "a 43-year-old white female with drusen" into "a patient with drusen"."""
    plain = _PERSON.sub(PATIENT, _CHINESE_PERSON.sub("", text))
    plain = re.sub(rf"{PATIENT}(?:,? {PATIENT})+", PATIENT, plain)
    plain = re.sub(r"\b(?:[Hh]is|[Hh]er)(?= \w)", "the", plain)
    return text if plain.casefold() == text.casefold() else mend(plain)


def person(record: Record, nouns: tuple[str, str] = ("female", "male")) -> str | None:
    """Returns the record's age and sex in words, such as "43-year-old female"."""
    noun = {Sex.FEMALE: nouns[0], Sex.MALE: nouns[1]}.get(record.sex or Sex.OTHER)
    if record.age is None:
        return noun and (f"{noun} {PATIENT}" if noun.endswith("male") else noun)
    return f"{record.age}-year-old {noun or PATIENT}"


def chinese_person(record: Record) -> str | None:
    sex = {Sex.FEMALE: "女", Sex.MALE: "男"}.get(record.sex or Sex.OTHER)
    age = None if record.age is None else f"{record.age}岁"
    return "，".join(part for part in (sex, age) if part) or None
