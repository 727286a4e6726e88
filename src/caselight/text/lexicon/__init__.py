"""Short lists of words, for telling names from the rest."""

import re
import unicodedata
from functools import cache, lru_cache
from importlib.resources import files

from caselight.text.words import FILLER

_CLINICAL_ENDING = re.compile(r"...(?:pathy|itis|osis|ation|usion|asia|osity|ular|ated|..oma)s?$")


@lru_cache(maxsize=50_000)
def plain(word: str) -> str:
    """Returns one spelling for "Müller", "MULLER" and "muller"."""
    letters = unicodedata.normalize("NFKD", word.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def is_ordinary(word: str) -> bool:
    """Tells whether a word is an everyday or clinical one that needs no capital."""
    word = plain(word)
    if _CLINICAL_ENDING.search(word):
        return True
    return word in FILLER or not _listed("ordinary").isdisjoint([word, word.removesuffix("s")])


def is_known(word: str) -> bool:
    return is_ordinary(word) or not _listed("proper").isdisjoint(
        [plain(word), plain(word).removesuffix("s")]
    )


def is_name(word: str) -> bool:
    return plain(word) in _listed("names")


@cache
def _listed(name: str) -> frozenset[str]:
    lines = (files(__name__) / f"{name}.txt").read_text("utf-8").splitlines()
    return frozenset(plain(w) for line in lines if not line.startswith("#") for w in line.split())
