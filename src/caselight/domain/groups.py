"""Which records may be one person's, and which are surely so."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from caselight.domain.identity import Identity, differences, id_key, is_same_person
from caselight.domain.links import first_linked
from caselight.domain.names import is_same_name, names_resemble, search_keys, spellings

_MOST_IDS = 5
"""A name and birth date that stand under more IDs than this are an anonymiser's placeholders."""
_MOST_COMPARED = 200  # keeps the time linear where thousands share an ID or a name
_MOST_NAMED = 4
_PLURALS = {"issuer": "issuers", "name": "names", "birth_date": "birth dates", "sex": "sexes"}

_Link = tuple[int, int]


@dataclass(frozen=True)
class IdentityDoubt:
    """One ID that may be two people's, or one person who may stand under two IDs or names."""

    kind: Literal["shared_id", "same_person"]
    identities: list[Identity]
    message: str


def patient_groups(
    identities: Sequence[Identity], pictures: Sequence[Hashable] = ()
) -> NDArray[np.intp]:
    """Returns a number for each row. Rows with one number may be one person's.

    They stay in one fold, and count as one patient where wording is shared. Rows are linked by
    look-alike IDs; by a resembling name with the same birth date; by a resembling name alone
    where one has no ID; and by the same picture. A group is numbered after its first row.
    """
    named = {each: row for row, each in reversed(list(enumerate(identities))) if each.name}
    links = [
        *_equal([each.patient and id_key(each.patient) for each in identities]),
        *_equal([each if search_keys(each.name) else None for each in identities] if named else ()),
        *_equal(pictures),
        *((named[first], named[second]) for first, second in _namesakes(named)),
    ]
    return np.array(first_linked(len(identities), links), np.intp)


def related(identities: Iterable[Identity]) -> list[list[Identity]]:
    """Returns the distinct identities, in a list for each of their `patient_groups`."""
    distinct = list(dict.fromkeys(identities))
    groups = defaultdict(list)
    for identity, group in zip(distinct, patient_groups(distinct).tolist(), strict=True):
        groups[group].append(identity)
    return list(groups.values())


def people(identities: Iterable[Identity]) -> list[list[Identity]]:
    """Returns the distinct identities, in a list for each person whom they surely stand for."""
    found: list[list[Identity]] = []
    for group in related(identities):
        if len(group) == 1:
            found.append(group)
            continue
        first, bridges = len(found), _bridges(group)
        for identity in sorted(group, key=lambda i: (i.count(None), i.name not in bridges)):
            known = found[max(first, len(found) - _MOST_COMPARED) :]
            if person := next((each for each in known if _fits(identity, each, bridges)), None):
                person.append(identity)
            else:
                found.append([identity])
    return found


def likely_people(identities: Iterable[Identity]) -> list[list[Identity]]:
    """Returns `people`, joined where they may be one person and nothing shows them to be two."""

    def may_be_one(first: Identity, second: Identity) -> bool:
        return not differences(first, second) or names_resemble(first.name, second.name)

    found: list[list[Identity]] = []
    for group in related(identities):
        first = len(found)
        for person in people(group) if len(group) > 1 else [group]:
            for other in found[max(first, len(found) - _MOST_COMPARED) :]:
                if all(may_be_one(*pair) for pair in product(person, other[:_MOST_COMPARED])):
                    other += person
                    break
            else:
                found.append(person)
    return found


def surely_of(
    wanted: Identity, known: Collection[Identity], given: Sequence[Identity] = ()
) -> list[Identity] | None:
    """Returns `wanted`, those `given` as theirs, and the known identities that are surely theirs.

    One that could as well be someone else's is left out. None means that `wanted` itself could
    be either of two people.
    """
    person, bridges = [wanted], _bridges([wanted, *known])

    def is_new_and_sure(each: Identity) -> bool:
        if each in person or not _fits(each, person, bridges):
            return False
        rivals = (other for other in known if is_same_person(each, other))
        return not any(_clash(rival, own, bridges) for rival in rivals for own in person)

    while new := [each for each in given if each not in person] or [
        *filter(is_new_and_sure, known)
    ]:
        if any(_clash(*pair, bridges) for pair in combinations(new, 2)):
            return None
        person += dict.fromkeys(new)
    return person


def _fits(identity: Identity, person: Collection[Identity], bridges: Collection[str]) -> bool:
    """Tells whether an identity is one of a person's, and contradicts none of the others."""
    is_same = any(is_same_person(identity, each) for each in person)
    return is_same and not any(_clash(identity, each, bridges) for each in person)


def _bridges(identities: Iterable[Identity]) -> set[str]:
    """Returns the names that have several spellings. Müller makes one of Muller and Mueller."""
    return {each.name for each in identities if each.name and len(spellings(each.name)) > 1}


def _clash(first: Identity, second: Identity, bridges: Collection[str]) -> bool:
    if (fields := differences(first, second)) != ["name"]:
        return bool(fields)
    return not any(is_same_name(first.name, n) and is_same_name(n, second.name) for n in bridges)


def identity_doubts(identities: Iterable[Identity]) -> Iterator[IdentityDoubt]:
    for group in (group for group in related(identities) if len(group) > 1):
        pairs = list(combinations(group[:_MOST_COMPARED], 2))
        clashes: dict[str, set[str]] = defaultdict(set)
        aliases: dict[Identity, None] = {}
        for first, second in pairs:
            fields = differences(first, second)
            if first.patient and first.patient == second.patient:
                clashes[first.patient].update(fields)
            elif len(fields) < 2 and (first.patient or second.patient or first.name != second.name):
                aliases |= dict.fromkeys((first, second))
        for patient, clash in clashes.items():
            if clash:
                sharing = [each for each in group if each.patient == patient]
                what = ", ".join(plural for field, plural in _PLURALS.items() if field in clash)
                yield IdentityDoubt(
                    "shared_id",
                    sharing,
                    f"The ID {patient} has different {what}, so it may be two people's: "
                    f"{listed(sharing)}. They share no visit or history, and are erased apart.",
                )
        if aliases:
            yield IdentityDoubt(
                "same_person",
                list(aliases),
                f"These may be one person: {listed(list(aliases))}. They count as one for privacy "
                "and in folds.",
            )


def listed(identities: Sequence[Identity]) -> str:
    more = len(identities) - _MOST_NAMED
    return ", ".join(map(str, identities[:_MOST_NAMED])) + (f" and {more} more" if more > 0 else "")


def _equal(keys: Iterable[Hashable]) -> Iterator[_Link]:
    first_rows: dict[Hashable, int] = {}
    for row, key in enumerate(keys):
        if key is not None and (first := first_rows.setdefault(key, row)) != row:
            yield first, row


def _namesakes(identities: Iterable[Identity]) -> Iterator[tuple[Identity, Identity]]:
    blocks = defaultdict(list)
    for identity in identities:
        for key in search_keys(identity.name):
            blocks[key].append(identity)
    for block in blocks.values():
        by_birth = defaultdict(list)
        for identity in block:
            by_birth[identity.birth_date].append(identity)
        for birth_date, born in by_birth.items():
            ids = {id_key(each.patient) for each in born if each.patient}
            if birth_date and len(ids) <= _MOST_IDS:
                yield from filter(_resemble, combinations(born[:_MOST_COMPARED], 2))
        for identity in (each for each in block if each.patient is None):
            others = by_birth[None] if identity.birth_date else block
            pairs = ((identity, other) for other in others[:_MOST_COMPARED] if other != identity)
            alike = list(filter(_resemble, pairs))
            if len({other.patient for _, other in alike} - {None}) <= _MOST_IDS:
                yield from alike


def _resemble(pair: tuple[Identity, Identity]) -> bool:
    return names_resemble(pair[0].name, pair[1].name)
