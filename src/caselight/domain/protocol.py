"""What a library follows: its sites, scales, findings and outcome rules, and its documents."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal, TypeVar

from pydantic import Field

from caselight.domain.errors import InvalidValueError
from caselight.domain.record import Eye
from caselight.domain.scale import MAIN, Scale
from caselight.domain.tables import Name, Table
from caselight.domain.terms import FindingKind, Terms

WHOLE = "examination"
"""The one site of a library that has neither eyes nor organs."""

MOST_DAYS = 3660
"""How far ahead an outcome can be due."""

Days = Annotated[int, Field(ge=0, le=MOST_DAYS, strict=True)]
Section = Literal["impression", "outcome", "sites", "coverage"]
Condition = dict[str, list[str]]
"""By a scale's slot, the grades of which a site must have one."""
_Value = TypeVar("_Value")


class Code(Table):
    system: Name
    code: Name
    display: Name


class SiteKind(Table):
    name: Name
    title: Name
    aliases: tuple[Name, ...] = ()
    expected: bool = False
    """Whether a routine outcome without an image of it is asked about."""
    normal: str | None = None
    """The sentence for an organ that the doctor calls normal."""
    code: Code | None = None


class OutcomeKind(Table):
    name: Name
    title: Name
    routine: bool = False
    referral: bool = False
    plain: str = ""
    """What the patient is told. {when} stands for the due date."""


class Consequence(Table):
    outcome: Name
    within_days: Days | None = None
    source: str = ""


class Rule(Consequence):
    grades: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """A site must have one of these grades on each scale named."""
    findings: tuple[Name, ...] = ()
    """A site must have one of these, if any are named."""


class ReportLayout(Table):
    title: Name
    sections: tuple[Section, ...]
    images_of_each_site: Annotated[int, Field(ge=0, le=100)] = 2


class Letter(Table):
    title: Name
    body: str


class Letters(Table):
    patient: Letter
    doctor: Letter


@dataclass(frozen=True)
class Protocol:
    """A protocol as one library uses it: with one of any rival scales, and with its own besides."""

    name: str | None
    """A built-in protocol's name."""
    title: str
    sites: tuple[SiteKind, ...]
    scales: tuple[Scale, ...]
    """The main scale first."""
    findings: tuple[FindingKind, ...]
    """Those that the page offers to tick. Keywords can name any of the `terms`."""
    terms: Terms
    outcomes: tuple[OutcomeKind, ...]
    """The least urgent first."""
    rules: tuple[Rule, ...]
    otherwise: Consequence | None
    when_ungradable: Consequence | None
    ungradable_words: tuple[str, ...]
    report: ReportLayout
    letters: Letters
    paired: bool | None = None
    """Whether every image is of a left or a right eye. None until anything has said."""

    @property
    def scale(self) -> Scale | None:
        return self.scales[0] if self.scales else None

    @property
    def is_plain(self) -> bool:
        """Tells whether the library follows no protocol, so that its words are all its own."""
        return not self.sites and not self.findings and not any(s.wording for s in self.scales)

    @cached_property
    def organs(self) -> tuple[str, ...]:
        return () if self.paired else tuple(site.name for site in self.sites)

    def scale_named(self, key: str) -> Scale:
        """Returns a scale by its name in this library. "grade" names the main one."""
        for scale in self.scales:
            if key in (scale.key, self.slot(scale)):
                return scale
        has = ", ".join(scale.key for scale in self.scales) or "none, so its images get no grade"
        raise InvalidValueError(f"This library has no scale '{key}'. It has {has}.")

    def slot(self, scale: Scale) -> str:
        """Returns the key that a grade is stored under. The main scale may get another name."""
        return MAIN if scale.key == self.scales[0].key else scale.key

    def on_main_scale(self, by_scale: Mapping[str, _Value]) -> _Value | None:
        return by_scale.get(self.scale.key) if self.scale else None

    def site_of(self, eye: Eye | None, organ: str | None = None) -> str | None:
        """Returns the name of an image's site. It is None for an eye that is not known."""
        if self.organs:
            return organ if organ in self.organs else self.organs[0]
        return eye.value if eye else None if self.paired else WHOLE

    def site(self, name: str) -> SiteKind:
        title = f"{name.capitalize()} eye" if name in tuple(Eye) else name.capitalize()
        return next((s for s in self.sites if s.name == name), SiteKind(name=name, title=title))

    def find_organ(self, text: str) -> str | None:
        wanted = text.strip().casefold()
        spellings = ((s.name, map(str.casefold, (s.name, s.title, *s.aliases))) for s in self.sites)
        return next((name for name, known in spellings if self.organs and wanted in known), None)

    def scales_at(self, site: str) -> tuple[Scale, ...]:
        return tuple(s for s in self.scales if s.organ not in self.organs or s.organ == site)

    def findings_at(self, site: str) -> tuple[FindingKind, ...]:
        return tuple(each for each in self.findings if site in (each.sites or (site,)))

    def can_have(self, site: str | None, finding: str) -> bool:
        """Tells whether a finding may lie in a site. One of another organ's does not."""
        if site not in self.organs:
            return True
        homes = {*self.terms.homes(finding), *self.terms.kind(finding).sites}
        return site in homes or homes.isdisjoint(self.organs)

    def means_ungradable(self, text: str) -> bool:
        return text.strip(" .").casefold() in map(str.casefold, self.ungradable_words)

    def has_outcome(self, name: str) -> bool:
        return any(outcome.name == name for outcome in self.outcomes)

    def outcome(self, name: str) -> OutcomeKind:
        for outcome in self.outcomes:
            if outcome.name == name:
                return outcome
        known = ", ".join(outcome.name for outcome in self.outcomes)
        raise InvalidValueError(f"There is no outcome '{name}'. Choose from {known}.")

    def urgency(self, outcome: str, within_days: int | None) -> tuple[int, float]:
        """Returns a key that sorts outcomes from the least urgent to the most."""
        days = float("inf") if within_days is None else within_days
        return self.outcomes.index(self.outcome(outcome)), -days

    def rules_met(
        self, grades: Mapping[str, str | None], findings: Collection[str] = ()
    ) -> list[Rule]:
        """Returns the rules that a site meets, given its grades by scale and its findings."""
        findings = {wider for name in findings for wider in self.terms.lineage(name)}
        return [
            rule
            for rule in self.rules
            if all(grades.get(key) in wanted for key, wanted in rule.grades.items())
            and (not rule.findings or any(name in findings for name in rule.findings))
        ]

    @cached_property
    def referral_conditions(self) -> list[Condition]:
        """Each way in which grades call for a referral: on one scale, or on several at once."""
        alone = [
            {self.slot(scale): sorted(grades)}
            for scale in self.scales
            if (grades := [g for g in scale.grades if self.needs_referral({scale.key: g})])
        ]
        return alone + [
            {self.slot(self.scale_named(key)): sorted(g) for key, g in rule.grades.items()}
            for rule in self.rules
            if len(rule.grades) > 1 and not rule.findings and self.outcome(rule.outcome).referral
        ]

    def needs_referral(self, grades: Mapping[str, str | None]) -> bool | None:
        """Tells whether these grades, by scale, call for a referral. None means it cannot be told.

        Without rules, every grade of the main scale does but the healthy ones.
        """
        if not (main := self.scale):
            return None
        grade = grades.get(main.key)
        if self.otherwise is None:
            return grade not in main.healthy if grade and main.healthy else None
        if any(self.outcome(rule.outcome).referral for rule in self.rules_met(grades)):
            return True
        return False if grade else None
