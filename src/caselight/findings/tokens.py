"""A text cut into words, numbers and marks, each with one spelling to look it up by."""

import re
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache

from caselight.findings.language import Cues, Direction
from caselight.text.words import LETTERS, UNSPACED


class Role(StrEnum):
    FINDING = "finding"
    STRUCTURE = "structure"
    GRADE = "grade"
    SCALE = "scale"
    UNGRADABLE = "ungradable"
    DESCRIPTOR = "descriptors"
    PLACE = "places"
    HEALTHY = "healthy"
    OTHER = "others"
    NUMBER = "number"
    UNKNOWN = "unknown"
    CUE = "cue"
    # The rest are the keys of [grammar] in language.toml.
    DATE = "date"
    NORMAL = "normal"
    ABNORMAL = "abnormal"
    NOT = "not"
    LABEL = "label"
    FILLER = "filler"
    AND = "and"
    OR = "or"
    SLASH = "slash"
    WITH = "with"
    BUT = "but"
    AT = "at"
    COMMA = "comma"
    STOP = "stop"
    KEYWORD = "keyword"
    """Stands between two keywords."""


@dataclass(frozen=True, slots=True)
class Meaning:
    role: Role
    name: str = ""
    """A finding's, structure's, grade's or scale's."""
    cues: Cues | None = None
    direction: Direction = "before"


@dataclass(slots=True, eq=False)
class Token:
    text: str
    gap: str
    """What stands between it and the token before: nothing, a space or a hyphen."""
    key: str
    meaning: Meaning = Meaning(Role.UNKNOWN)
    negated: bool = False
    """Whether it is a quality under "not"."""
    is_short: bool = False
    """Whether it was typed as shorthand."""
    typed: str | None = None
    """What is shown of it, with its gap, where shorthand is read but not written out."""

    @property
    def as_shown(self) -> str:
        return self.gap + self.text if self.typed is None else self.typed

    @property
    def role(self) -> Role:
        return self.meaning.role

    def extend(self, later: "Token") -> None:
        """Takes in the next word of its phrase."""
        if self.typed is not None or later.typed is not None:
            self.typed = self.as_shown + later.as_shown
        self.text += later.gap + later.text
        self.key += f" {later.key}"


_PREFIX = r"(?:(?:non|pre|sub|intra)[- ]|(?:epi|peri|para|extra|juxta|micro|macro|neo)-)"
_TOKEN = re.compile(
    rf"\([-+]\)|\+/-|\+{{2,}}|[-=]+>|\?+|[{UNSPACED}]|(?i:\d+(?:st|nd|rd|th)\b|[a-z]+(?=\d+\.\d))"
    r"|(?:(?<![\w.)])\.)?\d+(?:[.:/,]\d+)*(?:\+(?![^\W\d]))?"
    rf"|(?i:{_PREFIX})?{LETTERS}(?:['’]{LETTERS})*|\n|\S"
)
_SAME_MARKS = str.maketrans("−–—（）？＋：", "---()?+:")
_SPELLINGS = {
    re.compile(r"['’]s$|['’\- ](?=\w)"): "",
    re.compile(r"ies$(?<=\w{6})"): "y",
    re.compile(r"es$(?:(?<=ches|sses|shes)|(?<=xes))|s$(?<=\w\w[^sui]s)"): "",
    re.compile(r"[ao]e(?=\w\w)"): "e",
    re.compile(r"is(?<=\w{5})(?=ation|e$|ed$|ing$)"): "iz",
    re.compile(r"our(?<=\w{5})"): "or",
    re.compile(r"re$(?<=[tb]re)"): "er",
    re.compile(r"^disk"): "disc",
    re.compile(r"^gray"): "grey",
}


def tokens_of(text: str) -> list[Token]:
    tokens: list[Token] = []
    end, plain = 0, text.translate(_SAME_MARKS)
    for found in _TOKEN.finditer(plain):
        (start, stop), word = found.span(), found[0]
        if word == "-" and plain[start - 1 : start].isalnum() and plain[stop : stop + 1].isalnum():
            continue  # it only joins two words
        tokens.append(Token(text[start:stop], text[end:start], fold(word)))
        end = stop
    return tokens


@lru_cache(maxsize=50_000)
def fold(word: str) -> str:
    """Returns one spelling for either number, and for British and American English."""
    word = "?" if word.startswith("?") else word.casefold()
    if len(word) > 3 and word[0].isalpha():
        for spelling, plain in _SPELLINGS.items():
            word = spelling.sub(plain, word)
    return word


def text_of(tokens: list[Token]) -> str:
    if not tokens:
        return ""
    text = "".join([token.as_shown for token in tokens])
    return " ".join(text.removeprefix(tokens[0].gap).split())
