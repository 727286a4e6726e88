"""Finding a patient's ID and name in free text, so that `erase` can take them out."""

import re
from collections.abc import Collection
from itertools import groupby

from caselight.domain.identity import Identity
from caselight.domain.names import name_words

ERASED = "[erased]"
_SHORTEST_PLAIN_ID = 4  # a shorter one, such as 7, is as likely to be a count
_WORD = re.compile(r"([^\W_]+)")


class Mentions:
    def __init__(self, person: Collection[Identity]) -> None:
        self.ids = {each.patient for each in person if each.patient}
        self._names = {words for each in person if (words := name_words(each.name))}
        # Chinese has no spaces, so such a name is looked for as it stands.
        unspaced = (re.sub(r"[\W_]", "", each.name or "") for each in person)
        self._literals = {name for name in unspaced if re.fullmatch("[\u3040-\ud7af]{2,}", name)}

    def found_in(self, text: str, loosely: bool = False) -> bool:
        return self.redact(text, loosely) != text

    def redact(self, text: str, loosely: bool = False) -> str:
        """`loosely` takes any one word of the name, and the shortest ID, for the patient's."""
        for literal in self._literals:
            text = text.replace(literal, ERASED)
        for patient in self.ids:
            is_plain = loosely or len(patient) >= _SHORTEST_PLAIN_ID
            before = r"(?<![A-Za-z0-9])" if is_plain else r"(?:(?<=\bID )|(?<=patient )|(?<='))"
            text = re.sub(rf"(?i){before}{re.escape(patient)}(?![A-Za-z0-9])", ERASED, text)
        for words in self._names:
            text = _without_name(text, set(words), 1 if loosely else min(2, len(set(words))))
        return text


def _without_name(text: str, name: set[str], fewest_words: int) -> str:
    """Replaces each run of the name's words, in any order and spelling of accents."""
    pieces = _WORD.split(text)  # the words are at the odd places
    plain = {at: "".join(name_words(pieces[at])) for at in range(1, len(pieces), 2)}
    for is_name, run in groupby(plain, lambda at: plain[at] in name):
        places = list(run)
        if is_name and len({plain[at] for at in places}) >= fewest_words:
            pieces[places[0] : places[-1] + 1] = [ERASED] + [""] * (places[-1] - places[0])
    return "".join(pieces)
