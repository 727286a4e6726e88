"""Keywords or prose to statements. It is the one place where words are given a meaning."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from itertools import groupby, islice

from caselight.domain.protocol import Protocol
from caselight.domain.scale import Scale
from caselight.domain.terms import Terms
from caselight.findings.context import choices, is_unclear, spread_cues, status_of
from caselight.findings.grades import GradeReader
from caselight.findings.mention import Claim, Mention, Statement, Status
from caselight.findings.parts import MARKS, NAMED, QUALIFIERS, SIGNS, Part, kind_of, parts_of
from caselight.findings.tokens import Meaning, Role, Token, text_of
from caselight.findings.vocabulary import Vocabulary
from caselight.findings.writing import alone, sentences_of, written
from caselight.text.sentences import sentences
from caselight.text.words import has_unspaced, is_unspaced, stem, terms, tidy

_NAMES = (*NAMED, Role.STRUCTURE)
_WORDS = (*QUALIFIERS, Role.OTHER, Role.UNKNOWN, Role.ABNORMAL)
_UNKNOWN = (Role.UNKNOWN,)
_OWN_TERM = (Role.FINDING, *QUALIFIERS)
_CODE = re.compile(r"[a-pr-wyz]\d")  # "x4" and "q6" are counts


class FindingReader:
    def __init__(
        self,
        terms: Terms,
        scales: Sequence[Scale],
        ungradable: Sequence[str],
        organs: Sequence[str],
    ) -> None:
        self.terms, self.scales, self._organs = terms, tuple(scales), organs
        self._ungradable = tuple(ungradable)
        self._ungradable_keys = {word.casefold() for word in ungradable}
        self._headings = {scale.key: _heading(scale.key) for scale in scales}
        self.keywords = lru_cache(maxsize=4096)(self._keywords)
        self._sentences = lru_cache(maxsize=50_000)(self._sentence)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        """It takes as long to build as an image to read, and a grade alone needs none."""
        return Vocabulary(self.terms, self.scales, self._ungradable)

    def sentence(self, text: str, site: str | None = None) -> tuple[Mention, ...]:
        is_a_place = self._organs or site in self.terms.structures  # both eyes read alike
        return self._sentences(text, site if is_a_place else None)

    def prose(self, text: str, site: str | None = None) -> list[Mention]:
        return [mention for each in sentences(text) for mention in self.sentence(each, site)]

    def is_name_of_a_grade(self, finding: str) -> bool:
        return any(scale.is_named_by(finding) for scale in self._grades)

    def is_graded(self, finding: str) -> bool:
        """Tells whether a scale measures it, which a clinic's own list of diagnoses does not."""
        pairs = zip(self.scales, self._grades, strict=True)
        return any(r.is_named_by(finding) for scale, r in pairs if scale.ordered or scale.wording)

    @cached_property
    def terms_of_grades(self) -> set[str]:
        """Returns the terms with which grades are stated."""
        names = (n for s in self.scales for g in s.grades for n in (g, s.diagnosis(g)))
        stating = {term for name in names for each in self.sentence(name) for term in each.terms}
        return stating | set(filter(self.is_name_of_a_grade, self.terms.findings))

    @cached_property
    def _grades(self) -> list[GradeReader]:
        read = partial(self._sentence, graded=False)
        return [GradeReader(scale, self.terms, self.vocabulary, read) for scale in self.scales]

    @cached_property
    def _narrower(self) -> dict[str | None, list[tuple[str, str]]]:
        narrower: dict[str | None, list[tuple[str, str]]] = defaultdict(list)
        for kind in self.terms.findings.values():
            narrower[kind.kind_of] += [(kind.name, self._sign(word)) for word in kind.when]
        return narrower

    def _sentence(
        self, text: str, site: str | None = None, *, graded: bool = True
    ) -> tuple[Mention, ...]:
        statements = self._keywords((text,), site, graded=graded)
        return tuple(mention for each in statements for mention in each.mentions)

    def _keywords(
        self, keywords: tuple[str, ...], site: str | None = None, *, graded: bool = True
    ) -> tuple[Statement, ...]:
        """Returns what keywords say, in their order. An organ's name is the place of its own."""
        site = site or next(iter(self._organs), None)
        tokens: list[Token] = []
        is_chinese = any(map(has_unspaced, keywords))
        for at, keyword in enumerate(keywords):
            own = self.vocabulary.scan(tidy(keyword), is_chinese)
            if at:
                tokens.append(Token("，" if is_chinese else ", ", "", ",", _BETWEEN))
            tokens += own
        parts = parts_of(tokens)
        spread_cues(parts)
        places = self._places(parts, site)
        mentions = map(partial(self._mention, graded=graded), parts, choices(parts), places)
        return tuple(
            Statement(
                written(group),
                tuple(islice(mentions, len(group))),
                tuple(range(group[0].keyword, group[-1].last_keyword + 1)),
                any(part.opens_plan for part in group),
            )
            for group in sentences_of(parts, self.terms)
        )

    def _places(self, parts: list[Part], site: str | None) -> Iterator[str | None]:
        """Yields where each part lies if it does not say: in the organ just named, or the site."""
        named = seat = None
        for part in parts:
            if part.link is Role.STOP:
                named = None
            yield (seat if part.link not in MARKS else None) or named or site
            if self._organs:
                structures, found = (_names(part.tokens, r) for r in (Role.STRUCTURE, Role.FINDING))
                seat = next(filter(None, (*structures, *map(self.terms.structure_of, found))), None)
                if structures:
                    named = structures[0] if found and not part.all_cues else None

    def _mention(self, part: Part, is_choice: bool, site: str | None, graded: bool) -> Mention:
        tokens = part.tokens
        own = [token for token in tokens if not token.meaning.cues]
        structures = _names(tokens, Role.STRUCTURE)
        found = _names(tokens, Role.FINDING)
        findings = tuple(
            dict.fromkeys(n for name in found for n in self._narrowest(name, tokens, site))
        )
        kinds = [self.terms.kind(name) for name in findings]
        seen = [name for name in found if not self.terms.kind(name).procedure]
        is_lasting = any(
            self.terms.kind(n).lasting for f in findings for n in self.terms.lineage(f)
        )
        status = status_of(part, is_choice, is_lasting or any(t.key == "today" for t in tokens))
        qualifiers, unknown = _runs(tokens, (*QUALIFIERS, Role.STRUCTURE)), _runs(tokens, _UNKNOWN)
        details = set(_terms(token for token in tokens if token.role in QUALIFIERS))
        if part.has(Role.NORMAL) and not part.normal:  # as in "upper limit of normal"
            details.add("normal")
        if part.has(Role.NOT):
            details.add("not")
        others = _terms(token for token in tokens if token.role not in _OWN_TERM)
        pairs = _unspaced_terms(_runs([t for t in tokens if t.role is not Role.FINDING], _UNKNOWN))
        said = frozenset([*findings, *details, *others, *pairs])
        if status == "absent" and not findings:
            status, said = _denied_without_finding(part, said)
        if kinds and status == "present" and all(kind.procedure for kind in kinds):
            status = "procedure"
        cues, text = part.all_cues, text_of(tokens)
        mention = Mention(
            text=(text_of(own) if cues else text).strip(" :：,"),
            alone=alone(part) if part.inherited else text,
            status=status,
            findings=findings,
            structures=structures,
            qualifiers=tuple(map(text_of, qualifiers)),
            terms=said,
            details=frozenset(details),
            unknown=tuple(map(text_of, unknown)),
            ambiguous=part.ambiguous
            or is_unclear(part, seen)
            or (part.is_treated and bool(seen) and not is_lasting),
            ungradable=status == "present" and part.has(Role.UNGRADABLE),
            narrowed=not set(structures) <= {s for n in findings for s in self.terms.homes(n)},
            has_other_subject=part.has(Role.UNKNOWN, Role.OTHER),
            is_sign="unseen" in said or part.has(*SIGNS),
            refers={kind_of(cue) for cue in cues} & {"referral", "denial"} == {"referral"},
        )
        if not (part.inherited or is_choice) and (label := self._label(mention, text, graded)):
            return label
        for scale in self._grades if graded else ():
            mention = scale.with_claim(mention, tokens)
        is_changed = part.cues() or any(token.key == "from" for token in tokens)
        if is_changed and any(c.named and len(c.grades) > 1 for c in mention.claims.values()):
            return replace(mention, ambiguous=True)  # "previously mild, now severe"
        if not (mention.claims or findings or structures or cues) and (codes := _codes(tokens)):
            return replace(mention, unknown=(*mention.unknown, *codes), is_sign=True)
        return mention

    def _label(self, mention: Mention, text: str, graded: bool) -> Mention | None:
        """Reads what a table's cell could hold: "II", "maculopathy: absent", or "U"."""
        if text.casefold() in self._ungradable_keys:
            return replace(mention, status="present", unknown=(), ungradable=True)
        for scale in self.scales if graded else ():
            bare = self._headings[scale.key].sub("", text)
            is_label = bare != text or (scale is self.scales[0] and not mention.findings)
            if is_label and (grade := scale.find(bare)):
                claims = {scale.key: Claim(frozenset([grade]), named=True)}
                if grade in scale.healthy and not mention.is_reassuring:
                    mention = replace(mention, status="absent")
                return replace(mention, unknown=(), claims=claims, only_grades=True)
        return None

    def _narrowest(self, finding: str, tokens: list[Token], site: str | None) -> Iterator[str]:
        """Yields "gastric ulcer" for an ulcer in the antrum, or with no place in the stomach."""
        affirmed = [token for token in tokens if not token.negated]
        words = f" {' '.join([token.key for token in affirmed])} "
        found = []
        for place in _names(affirmed, Role.STRUCTURE) or (site or "",):
            name, signs = finding, self.terms.around(place)
            for _ in self.terms.findings:
                fitting = (
                    n for n, s in self._narrower[name] if s in signs or (s[0] == " " and s in words)
                )
                if (narrower := next(fitting, None)) is None:
                    break
                name = narrower
            found.append(name)
        wider = {each for name in found for each in self.terms.lineage(name)[1:]}
        yield from (name for name in found if name not in wider)

    def _sign(self, word: str) -> str:
        """Returns a structure's name as it is, and any other word's keys between spaces."""
        return (
            word if word in self.terms.structures else f" {' '.join(self.vocabulary.keys(word))} "
        )


_BETWEEN = Meaning(Role.KEYWORD)
_READERS: dict[object, FindingReader] = {}
_MOST_READERS = 16


def reader_of(protocol: Protocol) -> FindingReader:
    """Returns the protocol's reader. It keeps its terms alive, so their id stays theirs."""
    scales = [(s.key, s.name, s.grades, s.ordered, s.disease) for s in protocol.scales]
    if (reader := _READERS.get(key := (id(protocol.terms), *scales))) is None:
        reader = FindingReader(
            protocol.terms, protocol.scales, protocol.ungradable_words, protocol.organs
        )
        if len(_READERS) >= _MOST_READERS:
            _READERS.clear()
        _READERS[key] = reader
    return reader


def _heading(scale: str) -> re.Pattern[str]:
    return re.compile(rf"(?i)^(?:{re.escape(scale)}|分级)[\s:：=]+|\s{re.escape(scale)}$")


def _denied_without_finding(part: Part, said: frozenset[str]) -> tuple[Status, frozenset[str]]:
    """Tells "no abnormality", which is normal, from "macula not seen", which is not."""
    if replace(part, tokens=[token for token in part.tokens if not token.meaning.cues]).is_place:
        return ("present", said | {"unseen"}) if part.has(Role.STRUCTURE) else ("absent", said)
    if part.has(Role.ABNORMAL) and not part.has(Role.UNKNOWN, Role.DESCRIPTOR, Role.OTHER):
        return "normal", said.difference(_terms(t for t in part.tokens if t.role is Role.ABNORMAL))
    return "absent", said


def _codes(tokens: list[Token]) -> list[str]:
    """Returns the codes that no classification is named for. They may be another scale's grades."""
    return [
        token.text
        for before, token in zip([None, *tokens], tokens, strict=False)
        if token.role is Role.NUMBER and (_CODE.match(token.key) or len(tokens) == 1)
        if before is None or before.role is not Role.DESCRIPTOR
    ]


def _names(tokens: list[Token], role: Role) -> tuple[str, ...]:
    return tuple({t.meaning.name: None for t in tokens if t.meaning.role is role})


def _runs(tokens: list[Token], roles: Collection[Role]) -> list[list[Token]]:
    return [list(run) for fits, run in groupby(tokens, lambda t: t.meaning.role in roles) if fits]


def _terms(tokens: Iterable[Token]) -> Iterator[str]:
    for token in tokens:
        if (role := token.role) in _NAMES:
            yield token.meaning.name
        elif role in _WORDS and not (role in _UNKNOWN and is_unspaced(token.text)):
            yield f"{'not ' * token.negated}{stem(token.key.removesuffix('ly'))}"


def _unspaced_terms(runs: list[list[Token]]) -> Iterator[str]:
    """Yields the terms of unknown words in a script that does not show where a word ends."""
    for text in filter(has_unspaced, map(text_of, runs)):
        yield from filter(is_unspaced, terms(text))
