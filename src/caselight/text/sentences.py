"""Text to sentences and clauses, and back to prose."""

import re
from collections.abc import Iterable, Sequence

from caselight.text.lexicon import is_ordinary
from caselight.text.words import UNSPACED, has_words, is_unspaced, terms, words

_STOPS = ".!?。！？।؟"
_BREAK = re.compile(
    r"(?=[\s•A-Z]|(?<=[。！？]))"  # this only passes over most places quickly
    r"(?:(?<=[.!?।؟])\s+|(?<=[。！？])|(?<=[a-z]{3}\.)(?=[A-Z][a-z])|(?:(?<!\s)\s*)?[\n•]\s*)"
)
_ABBREVIATION = re.compile(
    r"(?:\b(?:[Dd]r[sa]?|[Mm]rs?|[Mm]s|(?i:sra?|prof|st|vs|approx|e\.g|i\.e|fig|pt|rt|lt|y\.o))"
    # An initial, as in "K. Obuya", but not a grade, as in "grade B."
    r"|\b(?<![-/>])(?<![<>] )(?<!(?i:rade|type|lass|tage|itis) )"
    r"(?<!LA )(?<!eles )(?<!ller )(?<!: )[A-Z])\.$"
)
_LONGEST_ABBREVIATION = len("approx.")
_BULLET = re.compile(r"^(?:[-–*·>]+\s*|\d{1,2}[.)](?:\s+|$))")
LONGEST_SENTENCE = 800
"""A longer one is not learnt from, and no rule looks further back or ahead."""
_NOT_IN_BRACKETS = rf"(?![^()（）]{{0,{LONGEST_SENTENCE}}}+[)）])"
_COMMA = re.compile(rf"((?:[,;،](?!\d)|[，；]){_NOT_IN_BRACKETS}\s*)")
_SEMICOLON = re.compile(f";{_NOT_IN_BRACKETS}")
_OR = re.compile(r"\bn?or\b")
_VERB = re.compile(
    r"\b(?:is|are|was|were|has|have|can|cannot|may|appears?|shows?|looks?|remains?|seen|noted"
    r"|present|visible|demonstrates?|reveals?|exhibits?|presents|displays?)\b",
    re.I,
)
_DEPENDENT = re.compile(
    r"(?:with|without|which|that|where|while|whereas|but|yet|though|although|as|due|likely|possibly"
    r"|probably|consistent|compatible|suggestive|indicative|in keeping|most|especially|such"
    r"|[a-z]{2,}(?<!thicken)(?<!swell)(?<!scarr)(?<!bleed)(?<!cupp)(?<!blurr)ing)\b"
    r"|但|且|而|即|其|这|提示|考虑|说明|表明|符合"
)
_LEAD_IN = re.compile(r"(?:In|On|At|Against|Within|Based|After|Given|Although|Though|Despite)\b")
_CAPITALISED = re.compile(r"\b[A-Z][a-z]+\b")
_DENIAL = re.compile(r"\b(?:no|not|without|nor|neither|negative for|free of|absence of)\b", re.I)
_DANGLING = re.compile(
    r"\b(?:an?|the|of|in|on|at|to|for|from|by|with|within|and|or|but|is|are|was|were|that|which"
    r"|shows?|demonstrates?|reveals?|consistent|compatible|associated|keeping|mixed|only|there)\W*$"
)
_SHOWS = re.compile(
    r".{2,}?\b(?:show(?:s|ing)?|demonstrat(?:es?|ing)|reveal(?:s|ing)?|depicts?|confirms?)\b"
)
_JOINER = re.compile(r"^(?:and|also|additionally|however|furthermore|moreover)\b,? *", re.I)


def sentences(text: str) -> list[str]:
    """Sentences, lines and bullet points, each with its own full stop if it had one."""
    found: list[str] = []
    for piece in _BREAK.split(text):
        piece = _BULLET.sub("", piece.strip())
        if found and _ABBREVIATION.search(found[-1], len(found[-1]) - _LONGEST_ABBREVIATION):
            found[-1] += f" {piece}"
        elif has_words(piece):
            found.append(piece)
    return found


def clauses(sentence: str) -> list[str]:
    """Returns a sentence's statements, without their closing marks. A list stays whole.

    Otherwise "no haemorrhage, exudates or drusen" would yield "exudates or drusen".
    """
    found: list[str] = []
    for mark, piece in _between_commas(sentence):
        if (
            found
            and mark.startswith((",", "،"))
            and _continues(found[-1][:LONGEST_SENTENCE], piece)
        ):
            found[-1] += f"{mark}{piece}"
        elif has_words(piece):
            found.append(piece.strip())
    return found


def _between_commas(sentence: str) -> Iterable[tuple[str, str]]:
    """Gives each piece, after the mark that stands before it."""
    cut = ["", *_COMMA.split(sentence.strip().rstrip(_STOPS + " "))]
    return zip(cut[::2], cut[1::2], strict=True)


def whole_clauses(sentence: str) -> list[str]:
    """Returns the clauses that could be left out, or stand alone, and still leave good prose.

    Among clauses with verbs, a piece without one is the rest of a list, and stays where it is.
    """
    if len(parts := _SEMICOLON.split(sentence)) > 1:
        return [clause for part in parts for clause in whole_clauses(part)]
    pieces = [piece for _, piece in _between_commas(sentence) if has_words(piece)]
    if is_unspaced(sentence) or not any(has_verb(p) and not is_dependent(p) for p in pieces):
        return clauses(sentence)
    found, is_open = [pieces[0]], not has_verb(pieces[0])
    for piece in pieces[1:]:
        is_listed = _OR.search(piece) and _DENIAL.search(found[-1], 0, LONGEST_SENTENCE)
        stands = (has_verb(piece) or is_dependent(piece) or _DENIAL.match(piece)) and not is_listed
        if stands and not is_open:
            found.append(piece)
        else:
            found[-1] += f", {piece}"
        is_open = not stands
    return found


def chains(sentence: str) -> list[list[str]]:
    """Returns each main clause with those that depend on it."""
    found: list[list[str]] = []
    for clause in whole_clauses(sentence):
        if found and is_dependent(clause):
            found[-1].append(clause)
        else:
            found.append([clause])
    return found


def joined(parts: Sequence[str]) -> str:
    return ("，" if is_unspaced("".join(parts)) else ", ").join(parts)


def all_clauses(text: str) -> list[str]:
    return [clause for sentence in sentences(text) for clause in clauses(sentence)]


def _continues(before: str, piece: str) -> bool:
    if is_unspaced(piece) or is_dependent(piece) or _DENIAL.match(piece):
        return False
    if len(words(without_joiner(piece))) == 1 or _OR.match(piece):
        return True
    if _DENIAL.search(before) and (not has_verb(piece) or _OR.search(piece)):
        return True
    is_open = piece.startswith("and ") if "," in before else _LEAD_IN.match(before)
    return bool(is_open and not has_verb(before)) or len(words(before)) == 1


def is_dependent(clause: str) -> bool:
    """Tells whether a clause leans on the one before it, as "with blurred edges" does."""
    return bool(_DEPENDENT.match(clause))


def has_verb(clause: str) -> bool:
    return bool(_VERB.search(clause))


def subject(clause: str) -> str:
    """Returns the words before the verb, or the whole clause where there are none to speak of."""
    before = _VERB.split(clause)[0]
    return before if terms(before) else clause


def lead_in(clause: str) -> str:
    """Returns the words that only say where something is seen: "Axial CT shows"."""
    found = _SHOWS.match(clause)
    return found[0] if found else ""


def is_finished(clause: str) -> bool:
    """Returns False for a clause that breaks off, as "a mass in the" does."""
    return not _DANGLING.search(clause)


def without_joiner(clause: str) -> str:
    """Returns a clause that can open a sentence: no "and" or "however" before it."""
    return _JOINER.sub("", clause)


def mend(text: str) -> str:
    """Closes the gaps that taking words out has left."""
    text = re.sub(r"[(（]\s*[)）]", "", text)
    text = re.sub(r"\s+", " ", text)
    text = re.sub(r" (?=[,.;:](?:\s|$))", "", text)
    text = re.sub(r"(?<![,;:，、])[,;:，、]+(?=[,.;，。](?!\d))", "", text)
    text = re.sub(r"(^A|\ba) (?=[aeio][a-z]{2}|ul)(?!one|eu|and)", r"\1n ", text)
    text = re.sub(r"\b([Aa])n (?=[b-df-gj-np-tv-z][a-z]{2})", r"\1 ", text)
    return re.sub(r"^[\s,.;:，：、]+|^[-–] ", "", text).strip(" ,;:，；：、")


def as_sentence(parts: Iterable[str]) -> str:
    """Clauses as one sentence, with a capital and the full stop of its script."""
    kept = [part.strip() for part in parts]
    unspaced = is_unspaced("".join(kept))
    text = joined(kept).rstrip(" ,;:，；：")
    first = text.split(" ")[0]
    if first.islower():  # "pH" and "mmHg" keep their case
        text = text[0].upper() + text[1:]
    if text.endswith(tuple(_STOPS)):
        return text
    return text + ("。" if re.search("[\u3040-\u9fff]", text) and unspaced else ".")


def as_text(parts: Iterable[str]) -> str:
    """Sentences as a paragraph."""
    return re.sub(rf"(?<=[。！？]) (?=[{UNSPACED}\d])", "", " ".join(parts))


def in_mid_sentence(phrase: str) -> str:
    """Drops initial capitals, unless one of them may be needed, as in "Barrett's"."""
    if all(map(is_ordinary, _CAPITALISED.findall(phrase))):
        return _CAPITALISED.sub(lambda word: word[0].lower(), phrase)
    return phrase


def listed(items: list[str]) -> str:
    if is_unspaced("".join(items)):
        return "、".join(items)
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
