"""A specialty's terms: its findings, the structures that they belong to, and its shorthand."""

import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache
from importlib.resources import files
from typing import TypeVar

from pydantic import Field

from caselight.domain.tables import Name, Table

EYE_TERMS = "eye"
"""The terms of a library of eyes whose protocol names none."""
_FOLDER = files("caselight.domain") / "protocols" / "terms"


class Structure(Table):
    name: Name
    terms: tuple[Name, ...] = ()
    part_of: Name | None = None
    whole: bool = False
    """Whether to call it normal is to call the examination normal."""


class FindingKind(Table):
    name: Name
    terms: tuple[Name, ...] = ()
    structure: Name | None = None
    kind_of: Name | None = None
    """The wider finding. It lends its structure, and what it implies."""
    when: tuple[Name, ...] = ()
    """Words or structures, any of which turns the wider finding into this one."""
    sites: tuple[Name, ...] = ()
    """Where it can be ticked. Empty stands for anywhere."""
    implies: dict[str, str] = Field(default_factory=dict)
    """By scale, the least grade."""
    states: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """By scale, the grades of which it is a name, as NPDR is of three."""
    explains: tuple[Name, ...] = ()
    """The findings that it can cause. Beside it they propose no grade."""
    lasting: bool = False
    """Whether it is still there when it is called old or treated, as a scar is."""
    procedure: bool = False
    incidental: bool = False
    """Whether a routine outcome needs no question beside it."""
    no_all_clear: bool = False
    """Whether no healthy grade is written beside it, as beside a poor view."""
    wording: str | None = None
    plain: str | None = None


class Words(Table):
    """Lists with spaces between the words, and hyphens within a phrase."""

    descriptors: str = ""
    """How much or of what kind. None of them can make a finding past, doubted or another's."""
    places: str = ""
    healthy: str = ""
    """What is said of a sound structure, such as "sharp"."""
    others: str = ""
    """Tests, drugs and whatever else is no finding."""
    fillers: str = ""
    """What says nothing here, as the side does, which is dealt with apart."""
    plans: str = ""
    """What a plan begins with."""


class TermTables(Table):
    words: Words = Words()
    shorthand: dict[Name, Name] = Field(default_factory=dict)
    structures: tuple[Structure, ...] = ()
    findings: tuple[FindingKind, ...] = ()


_Entry = TypeVar("_Entry", Structure, FindingKind)


@dataclass(frozen=True)
class Terms:
    """A specialty's built-in terms with a protocol's own over them. They load on first use."""

    specialty: str | None = None
    own: TermTables = field(default_factory=TermTables)
    scale_keys: Mapping[str, str] = field(default_factory=dict)
    """Each scale's name in the library, by its name and by its standard."""

    @cached_property
    def tables(self) -> tuple[TermTables, ...]:
        return (built_in_terms(self.specialty), self.own) if self.specialty else (self.own,)

    @cached_property
    def structures(self) -> dict[str, Structure]:
        return _merged(each for table in self.tables for each in table.structures)

    @cached_property
    def findings(self) -> dict[str, FindingKind]:
        return _merged(each for table in self.tables for each in table.findings)

    def spelt_out(self, word: str) -> str:
        """Returns "diabetic retinopathy" for "dr", and a word that is no shorthand as it is."""
        return self._shorthand.get(word.casefold(), word)

    def kind(self, name: str) -> FindingKind:
        """Returns a finding. One that the terms lack, as a scale's disease may be, is bare."""
        return self.findings.get(name) or _bare_kind(name)

    def lineage(self, finding: str) -> list[str]:
        """Returns a finding and those that it is a kind of, the narrowest first."""
        return _upwards(finding, self._wider)

    def around(self, structure: str) -> list[str]:
        """Returns a structure and those that it is part of, the smallest first."""
        return _upwards(structure, self._larger)

    def structure_of(self, finding: str) -> str | None:
        return next(filter(None, (self.kind(n).structure for n in self.lineage(finding))), None)

    def homes(self, finding: str) -> list[str]:
        """Returns the structure in which a finding lies, and those that it is part of."""
        structure = self.structure_of(finding)
        return self.around(structure) if structure else []

    def implies(self, finding: str) -> dict[str, str]:
        """Returns the least grade on each of the library's scales."""
        kinds = map(self.kind, self.lineage(finding))
        implied = next((kind.implies for kind in kinds if "implies" in kind.model_fields_set), {})
        by_name = {key: implied[key] for key in self.scale_keys.values() if key in implied}
        standards = ((on, key) for on, key in self.scale_keys.items() if on != key)
        return by_name | {key: implied[on] for on, key in standards if on in implied}

    def states(self, finding: str, scale: str) -> tuple[str, ...]:
        stated = (pair for name in self.lineage(finding) for pair in self.kind(name).states.items())
        return next((grades for on, grades in stated if self.scale_keys.get(on) == scale), ())

    @cached_property
    def _shorthand(self) -> dict[str, str]:
        return {
            k.casefold(): words for table in self.tables for k, words in table.shorthand.items()
        }

    @cached_property
    def _wider(self) -> dict[str, str | None]:
        return {name: each.kind_of for name, each in self.findings.items()}

    @cached_property
    def _larger(self) -> dict[str, str | None]:
        return {name: each.part_of for name, each in self.structures.items()}


def specialties() -> list[str]:
    return sorted(path.name.removesuffix(".toml") for path in _FOLDER.iterdir())


@cache
def built_in_terms(specialty: str) -> TermTables:
    text = (_FOLDER / f"{specialty}.toml").read_text("utf-8")
    return TermTables.model_validate(tomllib.loads(text))


@lru_cache(maxsize=4096)
def _bare_kind(name: str) -> FindingKind:
    return FindingKind.model_construct(name=name)  # which inspects a signature for each default


def _merged(entries: Iterable[_Entry]) -> dict[str, _Entry]:
    """Returns them by name. A later one adds its terms to an earlier one, and replaces the rest."""
    merged: dict[str, _Entry] = {}
    for entry in entries:
        if earlier := merged.get(entry.name):
            given = {key: getattr(entry, key) for key in entry.model_fields_set}
            entry = earlier.model_copy(update=given | {"terms": earlier.terms + entry.terms})
        merged[entry.name] = entry
    return merged


def _upwards(name: str, above: Mapping[str, str | None]) -> list[str]:
    names = [name]
    while (parent := above.get(names[-1])) and parent not in names:
        names.append(parent)
    return names
