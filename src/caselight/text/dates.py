"""Dates in a text, however they are written."""

import datetime
import re

# Beginning with January: English, Spanish, Portuguese, French, German, Italian and Russian.
_MONTHS = (
    "jan(?:uary?)?|enero|janeiro|janvier|jänner|gennaio|январ[ья]",
    "feb(?:ruary?)?|febrero|fevereiro|février|febbraio|феврал[ья]",
    "mar(?:ch)?|marzo|março|mars|märz|марта?",
    "apr(?:il)?|abril|avril|aprile|апрел[ья]",
    "may|mayo|maio?|maggio|ма[йя]",
    "june?|junio?|junho|juin|giugno|июн[ья]",
    "july?|julio?|julho|juillet|luglio|июл[ья]",
    "aug(?:ust)?|agosto|août|августа?",
    "sep(?:t|tember)?|septiembre|setembro|se[pt]tembre|сентябр[ья]",
    "oct(?:ober)?|octubre|outubro|o[ct]tobre|oktober|октябр[ья]",
    "nov(?:ember)?|noviembre|novembr[eo]|ноябр[ья]",
    "dec(?:ember)?|dicie?mbre|dezembro|décembre|dezember|декабр[ья]",
)
_YEAR, _MONTH, _DAY = r"(?:19|20)\d\d", r"(?:0[1-9]|1[0-2])", r"\d\d?(?:st|nd|rd|th|er)?"
_MONTH_NAME = rf"(?<![a-z])(?:{'|'.join(_MONTHS)})(?![a-z])\.?"
_MARK = r" ?[-/.] ?"
_FORMS = (
    rf"{_YEAR}{_MARK}\d\d?{_MARK}\d\d?(?:T\d[\d:]*)?",
    rf"\d\d?{_MARK}\d\d?{_MARK}{_YEAR}|\d\d \d\d {_YEAR}",
    r"\d\d?(?P<mark>[-/]|\. ?)\d\d?(?P=mark)\d\d",  # one mark throughout: 0.5-0.75 is no date
    rf"{_YEAR}{_MONTH}[0-3]\d(?:T?\d{{4,6}})?|[0-3]\d[0-3]\d{_YEAR}",
    rf"{_YEAR}[-/.]{_MONTH}|(?:{_MONTH}[-/.]|[1-9]/){_YEAR}",
    r"0[1-9]/\d\d|[0-3]\d/0[1-9]",  # no visual acuity has a leading zero
    r"\d{2,4} ?[年년] ?\d\d? ?[月월](?: ?\d\d? ?[日号일]?)?|\d\d? ?[月월] ?\d\d? ?[日号일]",
    rf"{_DAY}(?: of | de |[-./ ]*){_MONTH_NAME}(?:(?: de |[-,/ ]*)(?:{_YEAR}|\d\d))?",
    rf"{_MONTH_NAME}(?: de |[- ]*)(?:(?:{_DAY}, *|{_DAY} +)?{_YEAR}|{_DAY})",
)
# Only a digit marks a date's edge: to `\b`, Chinese characters and the T before a time are a word.
DATE = re.compile(rf"(?<!\d)(?:{'|'.join(_FORMS)})(?!\d)", re.IGNORECASE)


def is_day(written: str, day: datetime.date) -> bool:
    """Tells whether a match of `DATE` gives the day, with its parts in any order."""
    if written in (f"{day:%Y%m%d}", f"{day:%d%m%Y}", f"{day:%m%d%Y}"):
        return True
    numbers = [int(digits) for digits in re.findall(r"\d+", written)]
    if re.search(_MONTHS[day.month - 1], written, re.IGNORECASE):
        numbers.append(day.month)
    return any(
        sorted(numbers) == sorted([y, day.month, day.day]) for y in (day.year, day.year % 100)
    )
