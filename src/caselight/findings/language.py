"""The words of no specialty: ConText's cues, grammar, and everyday qualifiers."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Literal

from caselight.domain.tables import Table
from caselight.domain.terms import Words

CueKind = Literal[
    "denial",
    "doubt",
    "history",
    "treated",
    "other",
    "purpose",
    "plan",
    "referral",
    "affirmation",
]
Direction = Literal["before", "after", "either", "both"]


class Cues(Table):
    """Words that give a status. `language.toml` explains the keys."""

    kind: CueKind
    reach: Literal["item", "phrase", "list", "line"] = "phrase"
    leans: bool = False
    before: str = ""
    after: str = ""
    either: str = ""
    both: str = ""


class Language(Table):
    cues: tuple[Cues, ...]
    grammar: dict[str, str]
    words: Words
    shorthand: dict[str, str]


def is_negation(word: str) -> bool:
    """Tells whether a word can deny a finding, or begins a phrase such as "free of" that does."""
    lists = [f"{c.before} {c.after} {c.either}" for c in language().cues if c.kind == "denial"]
    denials = " ".join([*lists, language().grammar["not"], "non"]).split()
    return any(f"{word.casefold()}{rest}" in denials for rest in ("", "-of", "-for", "-de"))


@cache
def language() -> Language:
    text = (files(__package__) / "language.toml").read_text("utf-8")
    return Language.model_validate(tomllib.loads(text))
