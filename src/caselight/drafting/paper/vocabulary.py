"""The paper's text preparation: words to numbers, and numbers back to prose."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Self

from caselight.drafting.paper.words import SENTENCE_ENDS, Word, join_words, split_words
from caselight.text.scoring import is_unspaced, scoring_words

PAD, START, END, UNKNOWN = range(4)
FIRST_WORD = 4

_SHORTEST_LOOP, _LONGEST_LOOP = 3, 12
_SHARE_THAT_MAY_REPEAT = 0.1


@dataclass(frozen=True)
class Vocabulary:
    """The words of reports and keywords that were seen more than once."""

    words: tuple[Word, ...]
    """Each word as it is usually written. Word `i` has the number `FIRST_WORD + i`."""
    rarity: tuple[float, ...]
    """Each word's inverse document frequency."""
    letters_only: bool
    loop_length: int
    """The length of a run of words that a real report seldom has twice."""

    @classmethod
    def learn(cls, reports: Sequence[str], keywords: Sequence[str], letters_only: bool) -> Self:
        texts = [_split(text, letters_only) for text in (*reports, *keywords)]
        lowered = [[word.spelling.lower() for word in text] for text in texts]
        counts = Counter(key for keys in lowered for key in keys)
        holders = Counter(key for keys in lowered for key in set(keys))
        kept = sorted(key for key, count in counts.items() if count > 1)
        usual = _usual_forms(texts[: len(reports)])
        return cls(
            tuple(usual.get(key, Word(key)) for key in kept),
            tuple(math.log(len(texts) / holders[key]) for key in kept),
            letters_only,
            _loop_length(lowered[: len(reports)]),
        )

    def __len__(self) -> int:
        return FIRST_WORD + len(self.words)

    def encode(self, text: str) -> list[int]:
        words = _split(text, self.letters_only)
        return [self._numbers.get(word.spelling.lower(), UNKNOWN) for word in words]

    def prose(self, numbers: Sequence[int]) -> str:
        """Returns the text. One that was cut before its END stops at its last whole sentence."""
        words = [self.words[number - FIRST_WORD] for number in numbers if number >= FIRST_WORD]
        ends = [place for place, word in enumerate(words) if word.spelling in SENTENCE_ENDS]
        if ends and END not in numbers:
            words = words[: ends[-1] + 1]
        text = join_words(words).rstrip(",;:，；：、 ")
        if not text or text[-1] in SENTENCE_ENDS:
            return text
        return text + ("。" if is_unspaced(text[-1]) else ".")

    @cached_property
    def sentence_ends(self) -> list[int]:
        return sorted(self._numbers[mark] for mark in SENTENCE_ENDS & self._numbers.keys())

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {word.spelling.lower(): i for i, word in enumerate(self.words, FIRST_WORD)}

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        words = tuple(Word(**word) for word in stored["words"])
        return cls(words, tuple(stored["rarity"]), stored["letters_only"], stored["loop_length"])


def _split(text: str, letters_only: bool) -> list[Word]:
    if letters_only:
        return [split_words(word)[0] for word in scoring_words(text)]
    return split_words(text)


def _usual_forms(reports: Sequence[list[Word]]) -> dict[str, Word]:
    """Returns each word's commonest spelling and spacing, so that "CT" keeps its capitals."""
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    joins_previous: Counter[str] = Counter()
    joins_next: Counter[str] = Counter()
    for report in reports:
        for place, word in enumerate(report):
            key, spelling = word.spelling.lower(), word.spelling
            starts_sentence = place == 0 or report[place - 1].spelling in SENTENCE_ENDS
            if starts_sentence and spelling[1:].islower():
                spelling = key
            spellings[key][spelling] += 1
            # The ends of a report say nothing about spacing, and get no vote.
            if place > 0:
                joins_previous[key] += 1 if word.joins_previous else -1
            if place < len(report) - 1:
                joins_next[key] += 1 if word.joins_next else -1
    return {
        key: Word(seen.most_common(1)[0][0], joins_previous[key] > 0, joins_next[key] > 0)
        for key, seen in spellings.items()
    }


def _loop_length(reports: Sequence[list[str]]) -> int:
    def repeats(report: list[str], length: int) -> bool:
        runs = [tuple(report[i : i + length]) for i in range(len(report) - length + 1)]
        return len(set(runs)) < len(runs)

    for length in range(_SHORTEST_LOOP, _LONGEST_LOOP):
        repeating = sum(repeats(report, length) for report in reports)
        if repeating <= _SHARE_THAT_MAY_REPEAT * len(reports):
            return length
    return _LONGEST_LOOP
