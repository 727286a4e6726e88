"""What each word and phrase means in one library, and what its shorthand stands for."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Generic, TypeVar, get_args

from caselight.domain.scale import Scale
from caselight.domain.terms import Terms, Words
from caselight.findings.language import Cues, Direction, language
from caselight.findings.signs import with_signs
from caselight.findings.tokens import Meaning, Role, Token, tokens_of
from caselight.text.words import is_unspaced

_Value = TypeVar("_Value")
_PLAN = Cues(kind="plan")
_GRADE_CODE = re.compile(r"[A-Za-z]\d\w?")
_CAPITALS = re.compile(r"[A-Z][A-Z\d-]+s?")
_ROMAN = re.compile(r"(?:i{1,3}|iv|vi{0,3}|ix|x)[a-cps]?")
_INFLECTIONS = (("ed", ""), ("ed", "e"), ("ing", ""), ("ing", "e"))
_LONGEST_CODE = 2  # such as U for ungradable, which within a phrase could be anything
_MOSTLY_KNOWN = 0.5


class Phrases(Generic[_Value]):
    """A table of phrases, in which the longest that fits wins."""

    def __init__(self) -> None:
        self.entries: dict[tuple[str, ...], _Value] = {}
        self._beginnings: set[tuple[str, ...]] = set()

    def add(self, keys: Sequence[str], value: _Value) -> None:
        if keys:
            self.entries[tuple(keys)] = value
        for end in range(1, len(keys)):
            self._beginnings.add(tuple(keys[:end]))

    def split(
        self, keys: tuple[str, ...], is_kept_whole: Callable[[_Value], bool] = lambda _: False
    ) -> Iterator[tuple[slice, _Value | None]]:
        """Yields each phrase in turn, and each key that is in none.

        A phrase gives way where its second word begins a longer one that `is_kept_whole`.
        """
        start = 0
        while start < len(keys):
            end = self._end(keys, start)
            if end > start + 1 and (later := self._end(keys, start + 1)) > end:
                is_cut = not is_kept_whole(self.entries[keys[start:end]])
                if is_cut and is_kept_whole(self.entries[keys[start + 1 : later]]):
                    end = start + 1
            yield slice(start, end), self.entries.get(keys[start:end])
            start = end

    def _end(self, keys: tuple[str, ...], start: int) -> int:
        end = reach = start + 1
        while reach < len(keys) and keys[start:reach] in self._beginnings:
            reach += 1
            if keys[start:reach] in self.entries:
                end = reach
        return end


class Vocabulary:
    """The language's words, the protocol's over those, and the scales' over all."""

    def __init__(self, terms: Terms, scales: Sequence[Scale], ungradable: Sequence[str]) -> None:
        self._meanings: Phrases[Meaning] = Phrases()
        self._shorthand: Phrases[tuple[str, str]] = Phrases()
        self._capitals: dict[str, str] = {}
        codes = [g for scale in scales for g in scale.grades if _GRADE_CODE.fullmatch(g)]
        code = "|".join(map(re.escape, sorted(codes, key=len, reverse=True))) or "(?!)"
        self._code = re.compile(code, re.IGNORECASE)
        self._run_of_codes = re.compile(rf"(?:{code}){{2,}}", re.IGNORECASE)
        self._add_language()
        self._everyday = frozenset(self._meanings.entries)
        self._add_terms(terms)
        for word in (word for word in ungradable if len(word) > _LONGEST_CODE):
            self._add(word, Meaning(Role.UNGRADABLE, "ungradable"))
        for scale in scales:
            self._add_scale(scale)
        self._unlisted = lru_cache(maxsize=10_000)(self._guess)

    def scan(self, text: str, is_chinese: bool = False) -> list[Token]:
        """Returns one token for each term. Shorthand is written out, except in Chinese."""
        tokens = self._scan(text, True, is_chinese)
        words = [token for token in tokens if token.text[0].isalpha()]
        if sum(word.role is not Role.UNKNOWN for word in words) >= _MOSTLY_KNOWN * len(words):
            return tokens
        return self._scan(text, False, is_chinese)  # in another language, "la" is no Los Angeles

    def meaning(self, phrase: str) -> Meaning | None:
        return self._meanings.entries.get(tuple(self.keys(phrase)))

    def keys(self, phrase: str) -> list[str]:
        return [token.key for token in self._written_out(phrase, any_case=False)]

    def _scan(self, text: str, any_case: bool, is_chinese: bool) -> list[Token]:
        pieces, tokens = self._written_out(text, any_case, is_chinese), list[Token]()
        keys = tuple(piece.key for piece in pieces)
        for span, meaning in self._meanings.split(keys, lambda each: each.role is Role.FINDING):
            first = pieces[span.start]
            if first.gap == " " and tokens and is_unspaced(tokens[-1].text[-1] + first.text[0]):
                tokens.append(Token("，", "", ",", Meaning(Role.COMMA)))  # as Chinese is typed
                first.gap = ""
            for piece in pieces[span.start + 1 : span.stop]:
                first.extend(piece)
            first.text = self._capitals.get(first.text, first.text)
            first.meaning = meaning or self._unlisted(first.key)
            tokens.append(first)
        return with_signs(tokens, is_chinese)

    def _guess(self, key: str) -> Meaning:
        if any(map(str.isdigit, key)) or _ROMAN.fullmatch(key):
            return Meaning(Role.NUMBER)
        if len(key) == 1 and not is_unspaced(key):
            return Meaning(Role.NUMBER if key.isalpha() else Role.UNKNOWN)
        if key.startswith("non") and (key[3:],) in self._meanings.entries:
            return Meaning(Role.DESCRIPTOR)
        for ending, base in _INFLECTIONS:  # "cleared" is not "clear", but a verb stays a verb
            verb = self._meanings.entries.get((key.removesuffix(ending) + base,))
            if key.endswith(ending) and verb and verb.role is Role.OTHER:
                return verb
        root = self._meanings.entries.get((key.removesuffix("ly"),))
        is_adverb = root and root.role in (Role.DESCRIPTOR, Role.PLACE, Role.HEALTHY, Role.OTHER)
        return root if root and is_adverb else Meaning(Role.UNKNOWN)

    def _written_out(self, text: str, any_case: bool, is_chinese: bool = False) -> list[Token]:
        typed, written = tokens_of(text), list[Token]()
        spelt = tuple(token.text.casefold() for token in typed)
        for span, entry in self._shorthand.split(spelt):
            first, following = typed[span.start], typed[span.stop : span.stop + 1]
            words = entry and self._stands_for(entry, typed[span], following, any_case)
            if not words and self._run_of_codes.fullmatch(first.text):
                words = " ".join(self._code.findall(first.text))
            if not words:
                written += typed[span]
                continue
            pieces = tokens_of(words)
            pieces[0].gap, pieces[0].is_short = first.gap, True
            if is_chinese and not is_unspaced(words):
                for piece in pieces:
                    piece.typed = first.gap + _as_typed(typed[span]) if piece is pieces[0] else ""
            elif not is_unspaced(words):
                for token in (pieces[0], *following):
                    token.gap = token.gap or " " * _needs_space(token, written, pieces)
            written += pieces
        return written

    def _stands_for(
        self, entry: tuple[str, str], typed: list[Token], following: list[Token], any_case: bool
    ) -> str | None:
        """Returns a shorthand's words, unless its letter case leaves it an everyday word."""
        (short, words), own = entry, _as_typed(typed)
        is_safe = any_case and tuple(token.key for token in typed) not in self._everyday
        if own.istitle() and any(token.text.istitle() for token in following):
            is_safe = False  # as in "Dr Lee"
        return words if is_safe or short in (own, own.removesuffix("s"), own.lower()) else None

    def _add(self, phrase: str, meaning: Meaning) -> None:
        self._meanings.add(self.keys(phrase), meaning)
        self._capitals[phrase.lower()] = phrase

    def _add_list(self, words: str, meaning: Meaning) -> None:
        for keys in _keys_of_each(words):
            self._meanings.add(keys, meaning)

    def _add_words(self, words: Words) -> None:
        for role in (Role.OTHER, Role.DESCRIPTOR, Role.PLACE, Role.HEALTHY):
            self._add_list(listed := getattr(words, role), Meaning(role))
            self._capitals |= {word.lower(): word for word in listed.split() if len(word) > 1}
        self._add_list(words.fillers, Meaning(Role.FILLER))
        self._add_list(words.plans, Meaning(Role.CUE, cues=_PLAN))

    def _add_shorthand(self, short: str, words: str) -> None:
        keys = [token.text.casefold() for token in tokens_of(short)]
        plural = (*keys[:-1], f"{keys[-1]}s")
        is_word = short.casefold().endswith("s")
        if (
            short.isupper()
            and len(short) > _LONGEST_CODE
            and not is_word
            and plural not in self._shorthand.entries
        ):
            self._shorthand.add(plural, (short, words))
        self._shorthand.add(keys, (short, words))

    def _add_language(self) -> None:
        general = language()
        self._add_words(general.words)
        for role, words in general.grammar.items():
            self._add_list(words, Meaning(Role(role)))
        for cues in general.cues:
            for direction in get_args(Direction):
                self._add_list(getattr(cues, direction), Meaning(Role.CUE, "", cues, direction))
        for short, words in general.shorthand.items():
            self._add_shorthand(short, words)

    def _add_terms(self, terms: Terms) -> None:
        for kind in terms.findings.values():
            for term in filter(_CAPITALS.fullmatch, kind.terms):
                self._add_shorthand(term, kind.name)
        for table in terms.tables:
            self._add_words(table.words)
            for short, words in table.shorthand.items():
                self._add_shorthand(short, words)
        for role, entries in ((Role.STRUCTURE, terms.structures), (Role.FINDING, terms.findings)):
            for name, entry in entries.items():
                for term in entry.terms:
                    self._add(term, Meaning(role, name))
            for name in entries:  # a name wins over another's term
                self._add(name, Meaning(role, name))

    def _add_scale(self, scale: Scale) -> None:
        diagnoses = () if scale.ordered else set(scale.grades) - scale.healthy
        for name in filter(None, (scale.disease, *diagnoses)):
            if len(name) > _LONGEST_CODE and self.meaning(name) is None:
                self._add(name, Meaning(Role.FINDING, name))
        if scale.disease and scale.title and scale.title != scale.disease:
            self._add(scale.title.partition(" (")[0], Meaning(Role.SCALE, scale.key))
        for grade in filter(_GRADE_CODE.fullmatch, scale.grades):
            self._add(grade, Meaning(Role.GRADE, grade))


@lru_cache(maxsize=256)
def _keys_of_each(words: str) -> list[list[str]]:
    """Returns the keys of each entry in a list. Every vocabulary has the language's lists."""
    entries: list[list[str]] = []
    for token in tokens_of("\t".join(["", *words.split()])):
        if "\t" in token.gap:
            entries.append([])
        entries[-1].append(token.key)
    return entries


def _as_typed(tokens: list[Token]) -> str:
    return tokens[0].text + "".join(token.gap + token.text for token in tokens[1:])


def _needs_space(token: Token, written: list[Token], pieces: list[Token]) -> bool:
    """Tells whether written-out words would run into a neighbour, as in "1DD" and "w/VH"."""
    before = written[-1:] if token is pieces[0] else pieces[-1:]
    touching = before[0].text[-1] + token.text[0] if before else ""
    return touching.isalnum() and touching.isascii()
