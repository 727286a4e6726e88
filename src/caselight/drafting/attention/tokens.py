"""Text as numbers. A keyword's unknown words get numbers of their own, so they can be copied."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

from caselight.drafting.base import Example
from caselight.drafting.sharing import shared_by_several
from caselight.text.sentences import as_sentence, as_text, clauses, in_mid_sentence, sentences
from caselight.text.words import UNSPACED, WORD

PAD, START, END, UNKNOWN, COMMA, STOP = range(6)
FIRST_WORD = 6
KEYWORD = -1
"""The number that stands in a path for a whole keyword."""
MOST_KEYWORD_WORDS = 30
MOST_WORDS = 90


@dataclass(frozen=True)
class Source:
    """The words of one example's keywords."""

    numbers: list[int]
    extra: list[str]
    """The words that the vocabulary lacks. They are numbered on from its end."""

    @property
    def keywords(self) -> list[list[int]]:
        """The numbers of each keyword that is there in full."""
        commas = [index for index, number in enumerate(self.numbers) if number == COMMA]
        spans = (self.numbers[start + 1 : end] for start, end in pairwise([-1, *commas]))
        return [span for span in spans if span]


@dataclass(frozen=True)
class Vocabulary:
    """The words that several patients share, each in its usual spelling."""

    spellings: list[str]
    joints: dict[str, str]
    """The mark, such as a hyphen, that usually stands for the space in a pair of words."""

    @classmethod
    def learn(cls, examples: Sequence[Example]) -> Self:
        texts = [" ".join([example.report or "", *example.keywords]) for example in examples]
        seen: dict[str, Counter[str]] = defaultdict(Counter)
        between: dict[str, Counter[str]] = defaultdict(Counter)
        for sentence in (sentence for text in texts for sentence in sentences(text)):
            found = list(WORD.finditer(sentence))
            for before, word in zip([None, *found], found, strict=False):
                opens = before is None and word[0].istitle()
                seen[word[0].casefold()][word[0].lower() if opens else word[0]] += 1
                if before:
                    pair = f"{before[0]} {word[0]}".casefold()
                    between[pair][sentence[before.end() : word.start()]] += 1
        shared = shared_by_several([WORD.findall(text.casefold()) for text in texts], examples)
        known = set(shared) & seen.keys()
        usual = {pair: gaps.most_common(1)[0][0] for pair, gaps in between.items()}
        return cls(
            [seen[word].most_common(1)[0][0] for word in sorted(known)],
            {
                p: gap
                for p, gap in usual.items()
                if gap in "-/'’、" and gap and known >= {*p.split()}
            },
        )

    def __len__(self) -> int:
        return FIRST_WORD + len(self.spellings)

    def source(self, keywords: Sequence[str]) -> Source:
        numbers: list[int] = []
        extra: list[str] = []
        for keyword in keywords:
            for word in WORD.findall(in_mid_sentence(keyword)):
                if self._number(word, extra) == UNKNOWN:
                    extra.append(word)
                numbers.append(self._number(word, extra))
            numbers.append(COMMA)
        return Source(numbers[:MOST_KEYWORD_WORDS], extra[:MOST_KEYWORD_WORDS])

    def target(self, report: str, source: Source) -> list[int]:
        numbers = [START]
        for sentence in sentences(report):
            for clause in clauses(sentence):
                numbers += [*(self._number(w, source.extra) for w in WORD.findall(clause)), COMMA]
            numbers[-1] = STOP
        return [*numbers, END][:MOST_WORDS]

    def prose(self, path: Sequence[int], keywords: Sequence[str]) -> str:
        """Returns a path's finished sentences, with each KEYWORD as the next of the `keywords`."""
        unsaid = list(keywords)
        finished: list[str] = []
        parts: list[str] = []
        clause: list[str] = []
        for number in path:
            if number == KEYWORD:
                clause.append(in_mid_sentence(unsaid.pop(0)))
            elif number >= FIRST_WORD:
                clause.append(self.spellings[number - FIRST_WORD])
            elif clause and number in (COMMA, STOP):
                parts.append(self._joined(clause))
                clause = []
            if parts and number == STOP:
                finished.append(as_sentence(parts))
                parts = []
        return as_text(finished)

    def _joined(self, clause: list[str]) -> str:
        text = clause[0]
        for before, word in pairwise(clause):
            text += self.joints.get(f"{before} {word}".casefold(), " ") + word
        return re.sub(rf"(?<=[{UNSPACED}\d]) (?=[{UNSPACED}])|(?<=[{UNSPACED}]) (?=\d)", "", text)

    def _number(self, word: str, extra: list[str]) -> int:
        key = word.casefold()
        copies = [other.casefold() for other in extra]
        return self.numbers.get(key, len(self) + copies.index(key) if key in copies else UNKNOWN)

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {word.casefold(): n for n, word in enumerate(self.spellings, FIRST_WORD)}
