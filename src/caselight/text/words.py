"""Words in any script."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby, pairwise

UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"
"""Scripts that put no space between words. Each of their characters counts as a word."""

# Python's \w leaves out combining marks, without which Hindi or Arabic words fall apart.
_MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
LETTERS = rf"(?:[^\W_{UNSPACED}]++|[{_MARKS}])++"
"""A run of letters or digits in a script that puts spaces between words."""
WORD = re.compile(rf"[{UNSPACED}]|{LETTERS}")
_UNSPACED = re.compile(f"[{UNSPACED}]")
_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1f\x7f\u00ad\u200b\u2060\ufeff]")
_SUFFIX = re.compile(r"(?<=\w{4})(?:ation|ative|ated|ate|ion|ive|ing|ous|ed|ic|al|ar|us|a|e|y)$")
_INFLECTED_STEM = 7
"""In other languages, endings are simply cut off after so many letters."""
_SYNONYMS = {
    "bleed": "hemorrhag",
    "heme": "hemorrhag",
    "disk": "disc",
    "main": "major",
    "vascul": "vessel",
}

_FILLER_TEXT = """
a an the of in on at to for from by with within into over as and or but is are was were be been
being has have there this that these those it its which also any some s can may seen see noted
present presence visible evident evidence sign signs found identified detected observed appear
appears show shows showing shown demonstrate demonstrates demonstrating reveal reveals revealing
obvious significant definite apparent suggest suggests suggesting suggestive indicate indicates
indicating indicative consistent finding findings impression diagnosis conclusion patient
"""
FILLER = frozenset(_FILLER_TEXT.split())
"""Words that say nothing of what was found."""
_UNSPACED_FILLER = re.compile("可见|明显|存在|提示|考虑|发现|患者|[的了有见呈为]")


def lower_case(text: str) -> str:
    """Returns it as `re.I` sees it, to which the Turkish İ and ı are a plain i."""
    return text.replace("İ", "i").replace("ı", "i").casefold()


def tidy(text: str) -> str:
    """Returns the same text, with one code for each letter and digit, and nothing invisible."""
    text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text))
    if not unicodedata.is_normalized("NFKC", text):
        text = re.sub(r"\w+", lambda word: unicodedata.normalize("NFKC", word[0]), text)
    return re.sub(r"[^\S\n]+", " ", re.sub("[\u2010\u2011]", "-", text)).strip()


def words(text: str) -> list[str]:
    """Returns lower-case words and numbers, without punctuation."""
    return WORD.findall(text.casefold())


def has_words(text: str) -> bool:
    return bool(WORD.search(text))


def has_unspaced(text: str) -> bool:
    return bool(_UNSPACED.search(text))


def is_unspaced(text: str) -> bool:
    """Tells whether most of the words are in a script such as Chinese."""
    return not text.isascii() and 2 * len(_UNSPACED.findall(text)) > len(WORD.findall(text))


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    """Returns one form for "haemorrhages", "hemorrhage" and "hemorrhagic"."""
    if not word.isascii():
        return word[:_INFLECTED_STEM].removesuffix("s")
    word = re.sub("[ao]e(?=.{3})", "e", word).replace("our", "or")
    word = re.sub(r"(?<=\w{3})ies$", "y", word)
    word = re.sub(r"(?<=\w\w[^sui])s$", "", word)
    word = _SUFFIX.sub("", word)
    return _SYNONYMS.get(word, word)


def terms(text: str) -> list[str]:
    """Returns a text's stems without filler, or in unspaced scripts its pairs of characters."""
    text = re.sub(r"\bnon[- ](?=\w)", "non", text.casefold())
    found: list[str] = []
    for stretch in re.split("[,，、。；：]", _UNSPACED_FILLER.sub(",", text)):
        for unspaced, group in groupby(words(stretch), lambda word: bool(_UNSPACED.match(word))):
            run = list(group)
            if unspaced:
                found += ["".join(pair) for pair in pairwise(run)] or run
            else:
                found += [stem(word) for word in run if word not in FILLER]
    return found


def runs(sequence: Sequence[str], longest: int) -> list[str]:
    """Returns every run of one to `longest` neighbouring words, joined by spaces."""
    found, latest = list(sequence), sequence
    for extra in range(1, longest):
        latest = [f"{run} {word}" for run, word in zip(latest, sequence[extra:], strict=False)]
        found += latest
    return found
