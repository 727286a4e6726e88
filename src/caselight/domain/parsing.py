"""What people type, to the values of a record. A blank gives None; nothing is guessed."""

import datetime
import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress

from caselight.domain.errors import InvalidValueError
from caselight.domain.record import Eye, Record, Sex

DATE_ORDERS = ("dmy", "mdy")
_OLDEST_AGE = 130
_EARLIEST_YEAR = 1880

_BLANKS = {"", "-", "--", "?", "na", "n/a", "#n/a", "nan", "nat", "null", "unknown", "—", "–"}
_NO_PATIENT = re.compile(
    r"anon(ymous|ymi[sz]ed)?|unk(nown)?|unidentified|none|null|no(patient)?id|not(known|available)|"
)
_BOTH_EYES = {"ou", "both", "b", "be", "bilateral", "ao", "双眼"}
_EYES = {
    **dict.fromkeys(("left", "l", "le", "lt", "os", "oi", "izquierdo", "左", "左眼"), Eye.LEFT),
    **dict.fromkeys(("right", "r", "re", "rt", "od", "derecho", "右", "右眼"), Eye.RIGHT),
}
_SEXES = {
    **dict.fromkeys(("female", "f", "w", "woman", "femenino", "mujer", "女"), Sex.FEMALE),
    **dict.fromkeys(("male", "m", "man", "masculino", "hombre", "男"), Sex.MALE),
    **dict.fromkeys(("other", "o", "x", "d", "diverse"), Sex.OTHER),
}
_UNITS_IN_A_YEAR = {
    **dict.fromkeys(("", "y", "yo", "y/o", "yr", "yrs", "year", "years", "años", "岁"), 1),
    **dict.fromkeys(("m", "mo", "month", "months"), 12),
    **dict.fromkeys(("w", "week", "weeks"), 52),
    **dict.fromkeys(("d", "day", "days"), 365),
}
_CLOCK = re.compile(r",?(?:t| +)\d{1,2}:\d\d[\d:.]* ?(?:[ap]m)? ?(?:z|utc|[+-]\d\d:?\d\d)?$")
_YEAR_FIRST = re.compile(r"(\d{4})[-/. 年]+(\d{1,2})[-/. 月]+(\d{1,2})日?|(\d{4})(\d\d)(\d\d)")
_YEAR_LAST = re.compile(r"(\d{1,2})[-/. ]+(\d{1,2})[-/. ]+(\d{4}|\d\d)")
_NAMED_MONTH = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y")


def is_blank(text: str | None) -> bool:
    """Tells whether a cell is empty, or holds one of the usual marks for "not known"."""
    return _plain(text) in _BLANKS


def means_both_eyes(text: str | None) -> bool:
    return _eye_word(text) in _BOTH_EYES


def parse_patient(text: str | None) -> str | None:
    """Returns the ID, or None for a placeholder, which would make one patient of strangers."""
    if text is None or is_blank(text) or _NO_PATIENT.fullmatch(re.sub(r"[\W_]", "", _plain(text))):
        return None
    if re.fullmatch(r"\d[.,]\d+E\+\d+", text.strip()):
        raise InvalidValueError(
            f"Patient '{text}' is an id that a spreadsheet has rounded, so it may stand for "
            "several people. Format the column as text and export it again."
        )
    return text.strip()


def parse_eye(text: str | None) -> Eye | None:
    """Returns the eye, or None for "both", which does not tell which one an image shows."""
    if is_blank(text) or means_both_eyes(text):
        return None
    if (eye := _EYES.get(_eye_word(text))) is None:
        raise InvalidValueError(f"Eye '{text}' is not understood. Write left or right (OS or OD).")
    return eye


def parse_sex(text: str | None) -> Sex | None:
    if is_blank(text) or _plain(text) == "u":
        return None
    if (sex := _SEXES.get(_plain(text))) is None:
        raise InvalidValueError(f"Sex '{text}' is not understood. Write female, male or other.")
    return sex


def parse_age(text: str | None) -> int | None:
    """Returns whole years, from "45", "45.0", "045Y", "45 years" or "018M"."""
    if is_blank(text):
        return None
    match = re.fullmatch(r"(\d{1,4}(?:[.,]\d+)?(?:e\+0[0-2])?) ?(\S*)(?: old)?", _plain(text))
    if match and match[2] in _UNITS_IN_A_YEAR:
        years = int(float(match[1].replace(",", ".")) / _UNITS_IN_A_YEAR[match[2]])
        if years <= _OLDEST_AGE:
            return years
    raise InvalidValueError(f"Age '{text}' is not understood. Write years, from 0 to 130.")


def parse_date(text: str | None, order: str | None = None) -> datetime.date | None:
    """Returns the date. One that could be either is refused without `order`, "dmy" or "mdy"."""
    if is_blank(text):
        return None
    meanings = _meanings(text)
    days = {day for written, day in meanings.items() if order is None or written in ("", order)}
    if len(days) > 1:
        raise InvalidValueError(
            f"Date '{text}' could be day-first or month-first. Write it as YYYY-MM-DD, or give "
            "--date-order dmy or --date-order mdy."
        )
    if re.fullmatch(r"\d{5}(\.\d+)?", _plain(text)):
        raise InvalidValueError(
            f"Date '{text}' is a spreadsheet's count of days, which starts in 1900 or in 1904. "
            "Format the column as dates, and save it again."
        )
    if not days:
        in_order = f" in the order {order}" if meanings else ""
        raise InvalidValueError(f"Date '{text}' is no date{in_order}. Write it as YYYY-MM-DD.")
    return days.pop()


def parse_birth_date(text: str | None, order: str | None = None) -> datetime.date | None:
    day = parse_date(text, order)
    if day and day.year >= 2000 and str(day.year) not in _plain(text):
        raise InvalidValueError(f"Birth date '{text}' has no century. Write the year in full.")
    return day


def evident_date_order(texts: Iterable[str]) -> str | None:
    """Returns the order that dates such as 25/01/2024 prove, unless others prove the opposite."""
    proofs = {next(iter(found)) for found in map(_meanings, set(texts)) if len(found) == 1} - {""}
    return proofs.pop() if len(proofs) == 1 else None


def typed_record(
    patient: str | None = None,
    date: object = None,
    eye: str | None = None,
    age: int | str | None = None,
    sex: str | None = None,
    date_order: str | None = None,
) -> Record:
    """Returns what a user said of some images, in any usual spelling."""
    if means_both_eyes(eye):
        raise InvalidValueError("An image shows one eye. Give --eye left or --eye right.")
    return Record(
        patient=parse_patient(patient),
        date=parse_date(None if date is None else str(date), date_order and date_order.lower()),
        eye=parse_eye(eye),
        age=parse_age(None if age is None else str(age)),
        sex=parse_sex(sex),
    )


def age_on(day: datetime.date, birth_date: datetime.date) -> int | None:
    years = day.year - birth_date.year - ((day.month, day.day) < (birth_date.month, birth_date.day))
    return years if 0 <= years <= _OLDEST_AGE else None


def _plain(text: str | None) -> str:
    return " ".join(unicodedata.normalize("NFKC", text or "").casefold().split())


def _eye_word(text: str | None) -> str:
    return _plain(text).replace(".", "").removesuffix(" eyes").removesuffix(" eye")


def _meanings(text: str | None) -> dict[str, datetime.date]:
    """Returns every day that the text can mean, by the order that it needs ("" for any)."""
    plain = _CLOCK.sub("", _plain(text)[:60])
    meanings = {}
    if match := _YEAR_FIRST.fullmatch(plain):
        with suppress(ValueError):
            year, month, day = map(int, filter(None, match.groups()))
            meanings[""] = datetime.date(year, month, day)
    elif match := _YEAR_LAST.fullmatch(plain):
        first, second, year = map(int, match.groups())
        if len(match[3]) == 2:
            year = _latest_year_ending_in(year)
        for order, month, day in (("dmy", second, first), ("mdy", first, second)):
            with suppress(ValueError):
                meanings[order] = datetime.date(year, month, day)
    else:
        words = re.sub(r"(?:(?<=\d)(?:st|nd|rd|th))?[-/,. ]+", " ", plain)
        for pattern in _NAMED_MONTH:
            with suppress(ValueError):
                found = datetime.datetime.strptime(words, pattern).date()
                year = _latest_year_ending_in(found.year % 100) if "%y" in pattern else found.year
                meanings[""] = found.replace(year=year)
    return {order: day for order, day in meanings.items() if day.year >= _EARLIEST_YEAR}


def _latest_year_ending_in(two_digits: int) -> int:
    this_year = datetime.date.today().year
    return this_year - (this_year - two_digits) % 100
