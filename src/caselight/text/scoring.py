"""The words that text metrics compare: letters only, in lower case."""

import unicodedata
from functools import cache

TOKENIZER = "letters-lower-1"
"""Names this rule in a signature. Change it whenever the rule changes."""

_UNSPACED_SCRIPTS = ("CJK", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR")


def scoring_words(text: str) -> list[str]:
    """Runs of letters in any script. In a script without spaces, each character is a word."""
    return "".join(map(_spaced, unicodedata.normalize("NFKC", text).lower())).split()


def is_letter(character: str) -> bool:
    """Marks count too: they are the vowels of many scripts, and `str.isalpha` leaves them out."""
    return unicodedata.category(character)[0] in "LM"


def is_unspaced(character: str) -> bool:
    """Tells whether it is a letter of a script that puts no space between words."""
    return is_letter(character) and unicodedata.name(character, "").startswith(_UNSPACED_SCRIPTS)


@cache
def _spaced(character: str) -> str:
    if is_unspaced(character):
        return f" {character} "
    return character if is_letter(character) else " "
