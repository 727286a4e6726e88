"""How a site's keywords were understood, and the keywords that would say otherwise.

Words lean on their neighbours: in "no MAs or drusen" one denial serves two. So each change is
read back, and is offered only if every other chip comes out as it was.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from caselight.assessment.keywords import read_keywords
from caselight.assessment.sites import Site
from caselight.domain.protocol import Protocol
from caselight.findings.keywords import LONGEST_KEYWORD, MOST_KEYWORDS
from caselight.findings.mention import Mention, Statement, Status
from caselight.findings.reader import reader_of
from caselight.text.words import is_unspaced, words

Keywords = tuple[str, ...]
# The time to read each change back grows with the product of the two.
_MOST_CHIPS, _MOST_CHARACTERS = 60, 2000
_TWO_READINGS = "can be read in two ways"
_AFFIRMED = ("present", "procedure")
_IN_ENGLISH = {"absent": "no {}", "suspected": "possible {}", "normal": "{} normal"}
_IN_CHINESE = {"absent": "未见{}", "suspected": "疑似{}", "normal": "{}正常"}


@dataclass(frozen=True)
class Chip:
    """Each list is all of the site's keywords, or None where no such list was found."""

    text: str
    """Its words, written out, with those that give its status."""
    status: Status
    findings: tuple[str, ...]
    doubt: str | None
    """Why it sets nothing yet."""
    typed: Keywords
    """The keywords that it was read from."""
    opposite: str | None = None
    """Its text once it is flipped."""
    flipped: Keywords | None = None
    """With this one absent if it is present or a procedure, and otherwise present."""
    confirmed: Keywords | None = None
    """With this one beyond doubt, if it can be read in two ways."""
    removed: Keywords | None = None


@dataclass(frozen=True)
class _Read:
    chip: Chip
    statement: Statement
    mention: Mention

    @property
    def meaning(self) -> tuple[object, ...]:
        return self.chip.text, self.chip.status, self.chip.findings, self.chip.doubt


def chips_of(site: Site, protocol: Protocol) -> list[Chip]:
    """Returns a chip for each thing that the keywords speak of, or none if there are too many."""
    if sum(map(len, site.notes.keywords)) > _MOST_CHARACTERS:
        return []
    editor = _Editor(site, protocol)
    return [editor.chip(each) for each in editor.all] if len(editor.all) <= _MOST_CHIPS else []


class _Editor:
    def __init__(self, site: Site, protocol: Protocol) -> None:
        self._site, self._protocol, self._reader = site, protocol, reader_of(protocol)
        self._keywords = site.notes.keywords
        self.all = list(self._read(self._keywords))

    def chip(self, own: _Read) -> Chip:
        flipped, opposite = self._changed(own, self._opposite(own))
        is_open = own.chip.doubt == _TWO_READINGS and not self._is_ambiguous_alone(own)
        return replace(
            own.chip,
            opposite=opposite,
            flipped=flipped,
            confirmed=self._changed(own, own.chip.text)[0] if is_open else None,
            removed=self._changed(own, "")[0],
        )

    def _read(self, keywords: Keywords) -> Iterator[_Read]:
        name = self._site.name
        held = list(read_keywords(keywords, {}, self._site.record, self._protocol, name).typed)
        for statement in self._reader.keywords(keywords, name):
            kept = held.pop(0) if held and _are_one(statement, held[0]) else None
            typed = tuple(keywords[at] for at in statement.keywords)
            for mention in statement.mentions[:1] if statement.is_plan else statement.mentions:
                text = statement.text if statement.is_plan else self._alone(mention)
                doubt = self._doubt(mention, statement, kept)
                chip = Chip(text or "…", mention.status, mention.findings, doubt, typed)
                yield _Read(chip, statement, mention)

    def _doubt(self, mention: Mention, statement: Statement, kept: Statement | None) -> str | None:
        """`kept` is the statement as the record lets it stand."""
        if kept is None:
            return "left out: not of this patient or eye" if words(statement.text) else "left out"
        if kept.mentions != statement.mentions:
            return "check its eye, age or sex against the record"
        mentions = statement.mentions if statement.is_plan else (mention,)
        if any(each.ambiguous for each in mentions):
            return _TWO_READINGS
        unknown = [word for each in mentions for word in each.unknown]
        is_marked = unknown and not self._protocol.is_plain
        return f"not understood: {', '.join(unknown)}" if is_marked else None

    def _one(self, text: str) -> Mention | None:
        mentions = self._reader.sentence(text, self._site.name)
        return mentions[0] if len(mentions) == 1 else None

    def _is_ambiguous_alone(self, read: _Read) -> bool:
        return (alone := self._one(read.chip.text)) is None or alone.ambiguous

    def _alone(self, mention: Mention) -> str:
        """Returns words that mean the same with nothing around them, if there are any."""
        texts = [_tidied(mention.alone), _in_words(mention, mention.status)]
        if mention.status == "present":
            texts.reverse()  # in "PDR s/p PRP" the cue is no part of what is present
        seats = filter(None, map(self._protocol.terms.structure_of, mention.findings))
        texts += [f"{text} in the {seat}" for seat in seats for text in texts]
        for text in texts:
            read = self._one(text)
            if read and (read.status, _subject(read)) == (mention.status, _subject(mention)):
                return text
        return texts[0]

    def _opposite(self, own: _Read) -> str | None:
        if not (mention := self._one(own.chip.text)) or mention.status in ("normal", "planned"):
            return None
        if mention.ungradable or (mention.only_grades and not mention.findings):
            return None
        wanted = ("absent",) if own.chip.status in _AFFIRMED else _AFFIRMED
        read = self._one(text := _in_words(mention, wanted[0]))
        is_sound = read and read.status in wanted and not read.ambiguous
        return text if is_sound and read and _subject(read) == _subject(mention) else None

    def _changed(self, own: _Read, text: str | None) -> tuple[Keywords | None, str | None]:
        """Returns the keywords with `text` for one chip, and that chip's text as it is read."""
        if text is None:
            return None, None
        others = Counter(each.meaning for each in self.all if each is not own)
        wanted = self._one(text)
        for keywords in self._rewritings(own, text):
            if _excess(keywords) > _excess(self._keywords):
                continue
            now = list(self._read(keywords))
            more = Counter(each.meaning for each in now) - others
            if len(now) != others.total() + bool(text) or more.total() != bool(text):
                continue
            if not wanted:
                return keywords, None
            new = next(each for each in now if each.meaning in more)
            if new.mention == wanted and new.chip.doubt != _TWO_READINGS:
                return keywords, new.chip.text
        return None, None

    def _rewritings(self, own: _Read, text: str) -> Iterator[Keywords]:
        """Yields lists to try, first those that keep most of what was typed."""
        for start, end in dict.fromkeys([self._span(own), (0, len(self._keywords))]):
            near = [each for each in self.all if start <= each.statement.keywords[0] < end]
            before, after = self._keywords[:start], self._keywords[end:]
            pieces = self._pieces(near, own, text)
            stopped = [*map(_stopped, (*before[-1:], *pieces))]
            # The store keeps a repeated keyword once.
            yield tuple(dict.fromkeys([*before, *pieces, *after]))
            yield tuple(dict.fromkeys([*before[:-1], *stopped, *after]))
            yield tuple(dict.fromkeys([*before, *filter(None, ["; ".join(pieces)]), *after]))

    def _span(self, own: _Read) -> tuple[int, int]:
        """Returns the range of the keywords that cannot be parted from a chip's."""
        start, end = own.statement.keywords[0], own.statement.keywords[-1] + 1
        for each in (*reversed(self.all), *self.all):
            first, last = each.statement.keywords[0], each.statement.keywords[-1] + 1
            if first < end and start < last:
                start, end = min(start, first), max(end, last)
        return start, end

    def _pieces(self, near: Sequence[_Read], own: _Read, text: str) -> list[str]:
        pieces: list[str] = []
        head, last = None, None
        for each in near:
            if each.statement is not own.statement:
                pieces += [each.statement.text] * (each.statement is not last)
            elif each is own:
                head = len(pieces) if text == own.chip.text else head
                pieces += [text] * bool(text)
            elif head is not None and each.mention.ambiguous and not self._is_ambiguous_alone(each):
                # It stays in its list, so that its doubt is not settled unasked.
                pieces[head] += f"{'，' if is_unspaced(pieces[head]) else ', '}{each.mention.text}"
            else:
                head = len(pieces)
                pieces.append(each.chip.text)
            last = each.statement
        return pieces


def _are_one(statement: Statement, held: Statement) -> bool:
    own, other = ([mention.alone for mention in each.mentions] for each in (statement, held))
    return (statement.keywords, own) == (held.keywords, other)


def _subject(mention: Mention) -> tuple[object, ...]:
    return mention.findings, mention.details, mention.unknown


def _in_words(mention: Mention, status: str) -> str:
    """Returns "antrum: no erythema" for "antrum: erythema"."""
    text = _tidied(mention.text)
    heading = found[0] if (found := re.match(r".*(?:: |：)", text)) else ""
    form = (_IN_CHINESE if is_unspaced(text) else _IN_ENGLISH).get(status, "{}")
    return heading + form.format(text.removeprefix(heading))


def _tidied(text: str) -> str:
    """Returns it without the brackets or the verb that its line has left on it."""
    if text.count("(") != text.count(")") or re.fullmatch(r"\([^()]*\)", text):
        text = re.sub(r"\(\s*|\s*\)", "", text) or text
    return re.sub(r"(?i) (?:is|are|was|were)$", "", text)


def _stopped(keyword: str) -> str:
    return keyword.rstrip(".。") + ("。" if is_unspaced(keyword) else ".")


def _excess(keywords: Keywords) -> int:
    too_long = sum(len(keyword) > LONGEST_KEYWORD for keyword in keywords)
    return max(len(keywords) - MOST_KEYWORDS, 0) + too_long
