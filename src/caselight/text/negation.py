"""What a text affirms and what it denies."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from caselight.text.sentences import all_clauses
from caselight.text.words import terms

_NO_DENIAL = re.compile(
    r"\bnot only\b|\bno (?:significant |interval )?(?:change|increase|decrease)\b"
    r"|\b(?:cannot|can not|not) (?:be )?(?:excluded?|ruled? out)\b|无法|不排除|不除外",
    re.I,
)
_TURN = re.compile(
    r"\b(?:but|however|although|though|except|apart from|other than|yet|whereas|while"
    r"|and (?=there|the|a |an |no ))|(?<=\w) (?=with )|但",
    re.I,
)
_BEFORE = re.compile(
    r"\b(?:no|without|w/o|neither|nor|nil|never|negative for|free (?:of|from)|absence of|lack of"
    r"|absent|denies|sin|sem|não|sans|pas d[e']|aucune?|kein\w*|ohne|senza|nessun\w?|geen"
    r"|без|нет)(?![\w-])"
    r"|未见|未发现|未及|没有|不伴|否认|无|未",
    re.I,
)
_AFTER = re.compile(
    r"(?:\b(?:absent|none|nil|negative|no|excluded|ruled out|resolved|ausentes?|нет|yok)"
    r"|[(（][-−][)）]|阴性|未见|无|不可见|なし|없음)\W*$"
    r"|\b(?:is|are|was|were) absent\b|(?<!red)-free\b",
    re.I,
)
_NOT = re.compile(r"\b(?:not|cannot|nicht|не)\b|n't\b|不能|不可|不", re.I)
_LIST = re.compile(r"[,/、或及和与]|\b(?:or|nor|and|ni|oder)\b", re.I)


@dataclass(frozen=True, slots=True)
class Finding:
    terms: tuple[str, ...]
    denied: bool

    def within(self, other: "Finding") -> bool:
        return set(self.terms) <= set(other.terms)

    def says(self, other: "Finding") -> bool:
        """Tells whether this covers the other. A denial with detail says less than one without."""
        fits = other.within(self) and (not self.denied or self.within(other))
        return fits and self.denied == other.denied

    def opposes(self, other: "Finding") -> bool:
        """Tells whether one denies the other, as "no haemorrhage" does "dot haemorrhages"."""
        if self.denied == other.denied:
            return False
        return self.within(other) if self.denied else other.within(self)


@lru_cache(maxsize=20_000)
def findings(text: str) -> tuple[Finding, ...]:
    """Returns each stretch of a text that is affirmed, and each item that is denied."""
    found = (
        Finding(tuple(terms(stretch)), denied)
        for clause in all_clauses(text)
        for part in _TURN.split(_NO_DENIAL.sub(" ", clause))
        for stretch, denied in _stretches(part)
    )
    return tuple(finding for finding in found if finding.terms)


def is_affirmed(keyword: str) -> bool:
    """Tells whether a keyword opens with something that is there: "drusen without fluid" does."""
    return bool(findings(keyword)) and not findings(keyword)[0].denied


def is_negation(word: str) -> bool:
    """Tells whether a word can deny a finding, or begins a phrase that does."""
    forms = word, f"{word} of", f"{word} for", f"{word} de"
    patterns = _BEFORE, _AFTER, _NOT
    return word.casefold() == "non" or any(p.fullmatch(form) for p in patterns for form in forms)


def topics(text: str) -> set[str]:
    """Returns the terms of all its findings, affirmed or denied."""
    return {term for finding in findings(text) for term in finding.terms}


def _stretches(clause: str) -> Iterator[tuple[str, bool]]:
    """Returns the pieces of one clause, each with whether it is denied."""
    if (after := _AFTER.search(clause)) and terms(clause[: after.start()]):
        denied = _BEFORE.sub(",", clause[: after.start()])
    elif before := _BEFORE.search(clause):
        yield clause[: before.start()], False
        denied = _BEFORE.sub(",", clause[before.end() :])
    elif negator := _NOT.search(clause):
        # "The macula is not clear" denies the pair, and says nothing of what else is clear.
        subjects, predicate = clause[: negator.start()], clause[negator.end() :]
        yield from ((f"{subject}, {predicate}", True) for subject in _LIST.split(subjects))
        return
    else:
        yield clause, False
        return
    yield from ((item, True) for item in _LIST.split(denied))


def is_denied(clause: str, start: int, end: int) -> bool:
    """Tells whether the words at `clause[start:end]` fall under a negation."""
    marked = f"{clause[:start]} xmarkx {clause[end:]}"
    return any(finding.denied for finding in findings(marked) if "xmarkx" in finding.terms)


def contradicts(text: str, statements: Iterable[str]) -> bool:
    """Tells whether `text` affirms what keywords or a reference deny, or the reverse."""
    given = [finding for statement in statements for finding in findings(statement)]
    # Keywords may be at odds with each other. A text that repeats both has added no fault.
    return any(
        finding.opposes(other)
        for finding in findings(text)
        for other in given
        if not any(own.opposes(other) and own.within(finding) for own in given)
    )


def reflects(text: str, keyword: str) -> bool:
    """Tells whether `text` says all that the keyword says, denials included."""
    written = findings(text)
    return all(any(finding.says(wanted) for finding in written) for wanted in findings(keyword))
