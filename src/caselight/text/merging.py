"""Two people's versions of one text, put together sentence by sentence. No sentence is altered."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import pairwise
from typing import Literal, NamedTuple

from caselight.text.sentences import is_dependent, sentences

Choice = Literal["mine", "both"]
_MOST_SENTENCES = 300  # comparing them takes quadratic time
_IS_CLOSED = re.compile(r"(?:[.!?।؟]\s+|[。！？]\s*|\n[^\S\n]*)\Z")
_REFERS_BACK = re.compile(
    r"(?i)\b(?:its?|this|these|those|they|them|their|both|either|neither|same|former|latter"
    r"|(?:an)?other|otherwise|elsewhere|also|too|however|above)\b|^\W*(?:and|or|nor|that)\b|[其该此这它]"
)


class _Hunk(NamedTuple):
    """The sentences that one person put in place of a range of the old ones."""

    start: int
    end: int
    is_mine: bool
    new: list[str]


def statements(text: str) -> list[str]:
    """Returns its sentences and lines exactly as they were typed."""
    return _bare(_pieces(text))


def merged_text(base: str, mine: str, theirs: str, choice: Choice | None = None) -> str | None:
    """Returns `base` with the changes of both, or None where they cannot be told apart.

    `choice` says what to do with a sentence that both have changed.
    """
    old, ours, others = _pieces(base), _pieces(mine), _pieces(theirs)
    if max(map(len, (old, ours, others))) > _MOST_SENTENCES:
        return None
    spaced = {piece.strip(): piece for piece in (*old, *others, *ours)}
    old, ours, others = _bare(old), _bare(ours), _bare(others)
    if len(old) > 1 and any(
        set(old).isdisjoint(side) for side in (ours, old if choice else others)
    ):
        return None  # one of them began afresh, so the other's changes have no place
    result: list[str] = []
    done = 0
    for cluster in _clusters([*_hunks(old, ours, True), *_hunks(old, others, False)]):
        start, end = cluster[0].start, max(hunk.end for hunk in cluster)
        if (settled := _settled(old, start, end, cluster, choice)) is None:
            return None
        result += [*old[done:start], *settled]
        done = end
    result += old[done:]
    text = "".join([*(_closed(spaced[s]) for s in result[:-1]), *(spaced[s] for s in result[-1:])])
    is_sound = statements(text) == result and (choice or _is_faithful(old, ours, others, result))
    return text if is_sound else None


def _pieces(text: str) -> list[str]:
    """Returns the sentences, each with the space that follows it."""
    cuts, at = [0], 0
    for sentence in sentences(text)[:-1]:
        for word in sentence.split():
            at = text.index(word, at) + len(word)
        while text[at].isspace():
            at += 1
        cuts.append(at)
    return [text[start:end] for start, end in pairwise([*cuts, len(text)]) if text.strip()]


def _bare(pieces: Sequence[str]) -> list[str]:
    return [piece.strip() for piece in pieces]


def _closed(piece: str) -> str:
    """An unfinished "No" must not run on into another person's "haemorrhage"."""
    return next(each for each in (piece, f"{piece} ", f"{piece}\n") if _IS_CLOSED.search(each))


def _hunks(old: list[str], new: list[str], is_mine: bool) -> Iterator[_Hunk]:
    for kind, start, end, first, last in SequenceMatcher(None, old, new, False).get_opcodes():
        if kind != "equal":
            yield _Hunk(start, end, is_mine, new[first:last])


def _clusters(hunks: list[_Hunk]) -> list[list[_Hunk]]:
    """Groups those that overlap, and those that add at one place."""
    found: list[list[_Hunk]] = []
    for hunk in sorted(hunks):
        if found and any(hunk.start < each.end or hunk[:2] == each[:2] for each in found[-1]):
            found[-1].append(hunk)
        else:
            found.append([hunk])
    return found


def _settled(
    old: list[str], start: int, end: int, cluster: list[_Hunk], choice: Choice | None
) -> list[str] | None:
    def version(is_mine: bool) -> list[str]:
        pieces, done = [], start
        for hunk in (each for each in cluster if each.is_mine == is_mine):
            pieces += [*old[done : hunk.start], *hunk.new]
            done = hunk.end
        return pieces + old[done:end]

    mine, theirs = version(True), version(False)
    if len(cluster) == 1 or mine == theirs:
        return cluster[0].new if len(cluster) == 1 else mine
    if start == end or choice == "both":
        return theirs + [each for each in mine if each not in theirs]
    return mine if choice else None


def _is_faithful(old: list[str], mine: list[str], theirs: list[str], result: list[str]) -> bool:
    """Tells whether nothing struck out is back, and each sentence still follows what it needs."""
    struck = set(old) - (set(mine) & set(theirs))
    if struck & set(result) or Counter(result) - (Counter(mine) | Counter(theirs)):
        return False
    known = {*pairwise(["", *mine]), *pairwise(["", *theirs])}
    if any(_leans(after) for _, after in set(pairwise(["", *result])) - known):
        return False
    headed = {*_under_headings(mine), *_under_headings(theirs)}
    return headed.issuperset(_under_headings(result))


def _leans(sentence: str) -> bool:
    return bool(_REFERS_BACK.search(sentence)) or is_dependent(sentence.lower())


def _under_headings(pieces: list[str]) -> Iterator[tuple[str, str]]:
    """Gives each sentence with the last line before it that ends in a colon, as "Not seen:"."""
    heading = ""
    for piece in pieces:
        if piece.endswith((":", "：")):
            heading = piece
        else:
            yield heading, piece
