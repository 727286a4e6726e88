"""A line of keywords, cut where that cannot change its meaning."""

import re
from collections.abc import Sequence
from functools import cache

from caselight.domain.errors import InvalidValueError
from caselight.domain.parsing import is_blank
from caselight.domain.terms import Terms
from caselight.findings.vocabulary import Vocabulary
from caselight.text.words import tidy

MOST_KEYWORDS = 40
LONGEST_KEYWORD = 400
_END = re.compile(r"[;；|\r\n]")
_COMMA = re.compile(r"((?:[，、]|(?<!\d),|,(?!\d))(?![^(（]{0,200}[)）]))")


def parse_keywords(text: str | None) -> tuple[str, ...]:
    """Returns the keywords in their order. "No MAs, exudates or drusen" stays one."""
    if text is None or is_blank(text):
        return ()
    keywords: list[str] = []
    for line in _END.split(text):
        pieces, reach = ["", *_COMMA.split(line)], set[str]()
        for mark, piece in zip(pieces[::2], pieces[1::2], strict=True):
            own = _reaches(piece) if len(pieces) > 2 else []
            if "line" in reach or (reach and not any(own[:1])):
                keywords[-1] += mark + piece
            else:
                keywords.append(piece)
                reach = set()
            reach.update(filter(None, own))
    tidied = [keyword for each in keywords if (keyword := " ".join(each.split()).rstrip(",，、 "))]
    repeats = zip(["", *tidied], tidied, strict=False)
    return tuple(each for before, each in repeats if each.casefold() != before.casefold())


def check_limits(keywords: Sequence[str]) -> None:
    if len(keywords) > MOST_KEYWORDS:
        raise InvalidValueError(
            f"There are {len(keywords)} keywords, and a draft takes {MOST_KEYWORDS} at most. "
            "Keep the main findings."
        )
    for keyword in keywords:
        if len(keyword) > LONGEST_KEYWORD:
            raise InvalidValueError(
                f"The keyword '{keyword[:30]}…' has {len(keyword)} characters, and the limit is "
                f"{LONGEST_KEYWORD}. Give short phrases, with commas between them."
            )


def _reaches(piece: str) -> list[str | None]:
    """Returns for each token how far it reaches, if it is a cue that may reach past a comma."""
    meanings = (token.meaning for token in _general().scan(tidy(piece)))
    return [
        each.cues.reach
        if each.cues and each.cues.reach != "item" and each.direction != "after"
        else None
        for each in meanings
    ]


@cache
def _general() -> Vocabulary:
    return Vocabulary(Terms(), (), ())
