"""Comparing people's names, which are written in any order, letter case and spelling."""

import re
import unicodedata
from collections.abc import Callable
from difflib import SequenceMatcher
from functools import lru_cache

_Words = tuple[str, ...]
_MOST_WORDS = 8
_LEAST_LIKENESS = 0.75  # of two spellings of one word, such as Jon and John
_NO_NAME = re.compile(
    r"mrs?|ms|miss|dr|prof|herr|frau|sra?|anon(ym\w*)?|unknown|none|null|noname|patient|x{3,}"
)
_BETWEEN_IDEOGRAPHS = re.compile(r"(?<=[\u3040-\u9fff])[\W_]+(?=[\u3040-\u9fff])")


@lru_cache(maxsize=2**17)
def name_words(name: str | None) -> _Words:
    """Returns a name's words without accents, titles or placeholders such as "Anonymous"."""
    letters = unicodedata.normalize("NFKD", (name or "").casefold())
    plain = "".join(each for each in letters if not unicodedata.combining(each))
    words = re.findall(r"[^\W_]+", _BETWEEN_IDEOGRAPHS.sub("", re.sub("['’]", "", plain)))
    kept = [word for word in words if not _NO_NAME.fullmatch(word)][:_MOST_WORDS]
    return tuple(re.sub("(?<=[aou])e", "", word) for word in kept)  # Mueller is Müller


def is_same_name(first: str | None, second: str | None) -> bool:
    """Tells whether two names have the same words, as "Wang, Xiaoming" and "Xiao Ming Wang" do."""
    ours, theirs = name_words(first), name_words(second)
    turns = {"".join(ours[at:] + ours[:at]) for at in range(len(ours))}
    return bool(ours) and ("".join(theirs) in turns or sorted(ours) == sorted(theirs))


def names_agree(first: str | None, second: str | None) -> bool:
    """Tells whether one name is the other, perhaps with initials or with words left out."""
    return is_same_name(first, second) or _pair_up(first, second, _is_short_for)


def names_resemble(first: str | None, second: str | None) -> bool:
    """Tells whether two names agree, but for slips in spelling. A family name alone is too few."""
    sizes = len(name_words(first)), len(name_words(second))
    enough = min(sizes) > 1 or sizes == (1, 1)
    return is_same_name(first, second) or (enough and _pair_up(first, second, _is_spelling_of))


def search_keys(name: str | None) -> set[str]:
    """Returns keys that resembling names mostly share, so that not all pairs need comparing."""
    words = name_words(name)
    numbers = " ".join(sorted(word for word in words if not word.isalpha()))
    outlines = [_outline(word) for word in words]
    pairs = {
        f"{outline} {other[0]} {numbers}"
        for at, outline in enumerate(outlines)
        for other in outlines[:at] + outlines[at + 1 :] or [" "]
    }
    return pairs | {"".join(sorted("".join(words)))} if words else set()


def _outline(word: str) -> str:
    """Returns a word's first letter and its consonants, which most misspellings keep."""
    sounds = word.replace("ph", "f").translate(str.maketrans("cqz", "kks"))
    return re.sub(r"(.)\1+", r"\1", sounds[0] + re.sub("[aeiouyh]", "", sounds[1:]))


def _pair_up(first: str | None, second: str | None, match: Callable[[str, str], bool]) -> bool:
    """Tells whether each word of the shorter name matches its own word of the longer."""
    shorter, longer = sorted((name_words(first), name_words(second)), key=len)
    unused = list(longer)
    for word in sorted(shorter, key=lambda word: (word not in longer, -len(word))):
        partner = word if word in unused else next((w for w in unused if match(word, w)), None)
        if partner is None:
            return False
        unused.remove(partner)
    return True


def _is_short_for(word: str, other: str) -> bool:
    is_initial = word == other[0] or other == word[0]
    return is_initial and word.isalpha() and other.isalpha()


def _is_spelling_of(word: str, other: str) -> bool:
    if not (word.isalpha() and other.isalpha()):
        return False
    likeness = SequenceMatcher(None, word, other).ratio()
    return _is_short_for(word, other) or likeness >= _LEAST_LIKENESS
