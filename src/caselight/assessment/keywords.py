"""What the doctor has said of a site in keywords and ticks, read into findings."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Self

from caselight.domain.decisions import FindingStatus
from caselight.domain.protocol import Protocol
from caselight.domain.record import Record
from caselight.domain.scale import Scale
from caselight.domain.terms import Terms
from caselight.findings.mention import Claim, Mention, Statement
from caselight.findings.reader import reader_of
from caselight.findings.relations import opposes
from caselight.text.demographics import ages_in, sexes_in, without_demographics
from caselight.text.sides import Side, opens_with_side, sides_in, with_side, without_sides
from caselight.text.words import words

_MOST_COMPARED = 100
_COMPARED = re.compile(r"\b(?:than|compared|as in|same as)\b", re.IGNORECASE)
_THIS_EYE = re.compile("this eye|本眼", re.IGNORECASE)
_BY_WEIGHT = ("absent", "history", "suspected", "present")
_IN_WORDS = {"absent": "no {}", "suspected": "suspected {}", "history": "history of {}"}


@dataclass(frozen=True)
class Said:
    typed: tuple[Statement, ...]
    """The keywords as they were read, each held to the record."""
    ticked: tuple[Statement, ...]
    """The ticks that add to those."""
    terms: Terms
    notes: tuple[str, ...] = ()
    """Where a keyword was at odds with the record."""

    @property
    def statements(self) -> tuple[Statement, ...]:
        return (*self.typed, *self.ticked)

    @cached_property
    def mentions(self) -> list[Mention]:
        return [mention for statement in self.statements for mention in statement.mentions]

    @cached_property
    def understood(self) -> list[Mention]:
        return [mention for mention in self.mentions if mention.is_understood]

    @cached_property
    def findings(self) -> dict[str, FindingStatus]:
        """Returns each finding's status. A tick wins over a keyword."""
        return statuses_of(self.typed) | statuses_of(self.ticked)

    @property
    def is_ungradable(self) -> bool:
        return any(mention.ungradable for mention in self.mentions)

    def knowing(self, is_known: Callable[[Mention], bool]) -> Self:
        """Returns it with more understood, as a library without a protocol learns to."""
        typed = (
            replace(
                statement,
                mentions=tuple(
                    replace(m, unknown=()) if is_known(m) else m for m in statement.mentions
                ),
            )
            for statement in self.typed
        )
        return replace(self, typed=tuple(typed))

    def claim(self, scale: Scale) -> Claim | None:
        """Returns the grades that the keywords leave open. Of two at odds, the worse holds."""
        claims = [each.claims[scale.key] for each in self.understood if scale.key in each.claims]
        if not claims:
            return None
        named = [claim.grades for claim in claims if claim.named]
        if not scale.ordered and (diagnoses := frozenset[str]().union(*named) - scale.healthy):
            return Claim(diagnoses, named=True)  # a patient may have two, but not two degrees
        if shared := frozenset.intersection(*(claim.grades for claim in claims)):
            return Claim(shared, bool(named))
        return max(claims, key=lambda c: min(scale.severity(grade, {}) for grade in c.grades))

    def contradictions(self, scales: Sequence[Scale]) -> Iterator[str]:
        for first, second in combinations(self.understood[:_MOST_COMPARED], 2):
            keys = (
                s.key for s in scales if s.ordered and s.key in first.claims.keys() & second.claims
            )
            differ = any(
                first.claims[key].grades.isdisjoint(second.claims[key].grades) for key in keys
            )
            if differ or opposes(first, second, self.terms):
                yield f"'{first.alone}' and '{second.alone}' contradict each other."


def read_keywords(
    keywords: Sequence[str],
    ticks: Mapping[str, FindingStatus],
    record: Record,
    protocol: Protocol,
    site: str | None = None,
) -> Said:
    statements = reader_of(protocol).keywords(tuple(keywords), site) if keywords else ()
    typed, notes = [], []
    for statement, side in zip(statements, _sides(statements), strict=True):
        held, faults = _held_to_record(statement, side, record)
        notes += [f"The keyword '{statement.text}' {fault}" for fault in faults]
        if held and words(held.text):
            typed.append(held)
    known = statuses_of(typed)
    ticked = (_tick(n, status, protocol) for n, status in ticks.items() if known.get(n) != status)
    return Said(tuple(typed), tuple(ticked), protocol.terms, tuple(notes))


def statuses_of(statements: Sequence[Statement]) -> dict[str, FindingStatus]:
    """Returns the findings that are beyond doubt. "No large drusen" leaves drusen open."""
    found = [
        (name, status)
        for statement in statements
        for mention in statement.mentions
        if mention.is_understood and (status := mention.finding_status)
        for name in mention.findings
        if mention.status != "absent" or mention.is_whole
    ]
    weightiest = dict(sorted(found, key=lambda pair: _BY_WEIGHT.index(pair[1])))
    return {name: weightiest[name] for name, _ in found}


def in_words(finding: str, status: FindingStatus) -> str:
    return _IN_WORDS.get(status, "{}").format(finding)


def _tick(name: str, status: FindingStatus, protocol: Protocol) -> Statement:
    wording = protocol.terms.kind(name).wording if status == "present" else None
    text = wording.rstrip(".") if wording else in_words(name, status)
    read = reader_of(protocol).sentence(in_words(name, status))
    claims = read[0].claims if len(read) == 1 else {}
    mention = Mention(name, text, status, (name,), terms=frozenset([name]), claims=claims)
    return Statement(text, (mention,))


def _sides(statements: Sequence[Statement]) -> Iterator[set[Side] | None]:
    """Yields, where a line speaks of each eye in turn, the eye that each statement is of."""
    named = [_sides_in(statement.text) for statement in statements]
    is_by_eye = {Side.LEFT} in named and {Side.RIGHT} in named
    has_this_eye = any(_THIS_EYE.search(statement.text) for statement in statements)
    heading = set[Side]()
    for statement, own in zip(statements, named, strict=True):
        if own:
            heading = own if opens_with_side(statement.text) else set()
        if own and not is_by_eye and has_this_eye:
            yield set()  # beside "this eye", a side is likely to be the other's
        else:
            yield (own or heading) if is_by_eye else None


def _sides_in(text: str) -> set[Side]:
    """Returns the sides that a text is of, and not one that it is only compared with."""
    return sides_in(_COMPARED.split(text)[0])


def _held_to_record(
    statement: Statement, side: set[Side] | None, record: Record
) -> tuple[Statement | None, list[str]]:
    """Returns the statement in the record's terms. Where they differ, it counts for nothing."""
    text, faults = statement.text, []
    is_ours = not statement.is_plan and any(m.status != "other" for m in statement.mentions)
    if record.eye and is_ours:
        own, named = Side(record.eye), _sides_in(text) - {Side.BOTH}
        if side and side.isdisjoint({own, Side.BOTH}):
            return None, ["is of the other eye, and was left out."]
        if side == set():
            faults.append("may be of either eye. Check it.")
        elif named and own not in named:
            faults.append(
                f"names the {named.pop()} side, but the record says {own} eye. "
                "Check which eye this is."
            )
            if "(" not in text:  # an aside, as in "NVD (left eye clear)", needs its side
                text = without_sides(text)
        elif len(named) > 1:
            faults.append("names both eyes. Check what is true of this one.")
        elif named and named == sides_in(text):
            text = without_sides(text) if opens_with_side(text) else with_side(text, record.eye)
    wrong_age = is_ours and record.age is not None and ages_in(text) - {record.age}
    wrong_sex = is_ours and record.sex is not None and sexes_in(text) - {record.sex}
    if wrong_age:
        faults.append(f"gives another age than the record, which says {record.age}.")
    if wrong_sex:
        faults.append(f"gives another sex than the record, which says {record.sex}.")
    if wrong_age or wrong_sex:
        text = re.sub(r"^patient$", "", without_demographics(text))
    mentions = (replace(each, ambiguous=True) if faults else each for each in statement.mentions)
    return replace(statement, text=text, mentions=tuple(mentions)), faults
