"""A text as words and punctuation marks, in any script."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cache

from caselight.text.scoring import is_letter, is_unspaced

SENTENCE_ENDS = frozenset(".!?。！？।؟")

# Over a text's shape, where "a" is any letter and "0" any digit. "T1-weighted" and "0.5" are whole.
_WORD = re.compile(r"[a0]+(?:(?:[-'’/]|(?<=0)[.,:](?=0))[a0]+)*|\S")


@dataclass(frozen=True, slots=True)
class Word:
    """A word or mark as it stood in a text."""

    spelling: str
    joins_previous: bool = False
    joins_next: bool = False


def split_words(text: str) -> list[Word]:
    """Returns a text's words. Only marks and unspaced scripts can join their neighbours."""
    text = f" {unicodedata.normalize('NFC', text)} "
    shape = "".join(map(_shape, text))
    words = []
    for match in _WORD.finditer(shape):
        start, end = match.span()
        can_join = shape[start] not in "a0"
        joins = (can_join and shape[start - 1] != " ", can_join and shape[end] != " ")
        words.append(Word(text[start:end], *joins))
    return words


def join_words(words: list[Word]) -> str:
    """Returns prose, spaced as the words ask, with a capital at the start of each sentence."""
    pieces = []
    previous = None
    for word in words:
        if previous and not (previous.joins_next or word.joins_previous):
            pieces.append(" ")
        starts_sentence = previous is None or previous.spelling in SENTENCE_ENDS
        needs_capital = starts_sentence and word.spelling.islower()
        pieces.append(word.spelling.capitalize() if needs_capital else word.spelling)
        previous = word
    return "".join(pieces)


@cache
def _shape(character: str) -> str:
    if character.isspace():
        return " "
    if character.isdigit():
        return "0"
    return "a" if is_letter(character) and not is_unspaced(character) else character
